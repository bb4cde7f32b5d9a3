// An atom that the user has picked, and the spring on it. The other half is mdwidget/ui/controls/drag.py.

import type { Send, Vector } from "../transport/protocol";
import type { AtomStyle } from "./appearance";
import { add, at, type Lens } from "./camera";
import { isVisible, type Picture } from "./depiction";
import { drawnAtomAt } from "./hits";
import { placeOf } from "./layout";
import { type Layer, ring, zigzag } from "./outlines";
import { nearestImage } from "./painter";

/** In ms. The kernel hears of the pointer at most this often, and lets go if it stops hearing. */
const [INTERVAL, HEARTBEAT] = [40, 400];
/** In pixels. A press that moves less is a click, which pulls nothing. */
export const CLICK = 4;
/** In nm: the radius of the ring around an atom that has no ball. */
const ON_CARTOON = 0.06;

/** What is on the screen. */
export interface Shown {
  lens: Lens;
  style: AtomStyle;
  picture: Picture;
}

/** Its points are without the shift that centres a solute, as the kernel wants them. */
interface Hold {
  start: Vector;
  to: Vector;
  /** The atom, followed through the faces of the box. */
  now: Vector;
  timer: number;
  sent: { to: Vector; at: number };
  /** Where the pointer went down, until it has left that spot. */
  press?: [number, number];
  /** In pixels: how far it must go to leave it. */
  click: number;
}

export class Drag {
  /** Its index in the system. */
  picked?: number;
  private hold?: Hold;

  constructor(
    private readonly send: Send,
    private readonly fixed: Set<number>,
    private readonly onChange: () => void,
  ) {}

  get holding(): boolean {
    return this.hold !== undefined;
  }

  /** The foremost free atom at that pixel, or else the nearest within `slack` pixels. */
  atomAt(shown: Shown, x: number, y: number, slack: number): number | undefined {
    const atom = this.anyAtomAt(shown, x, y, slack);
    return atom === undefined || this.fixed.has(atom) ? undefined : atom;
  }

  /** Likewise, but it may be a fixed one. */
  anyAtomAt(shown: Shown, x: number, y: number, slack: number): number | undefined {
    const place = drawnAtomAt(shown, x, y, slack);
    return place === undefined ? undefined : (shown.style.layout.ids?.[place] ?? place);
  }

  /** Pick the next free atom, or to begin with the one in the middle of the view. */
  pickNext(shown: Shown, step: 1 | -1): void {
    const { lens, style, picture } = shown;
    const count = picture.radii.length;
    let place = this.place(style);
    this.drop();
    if (place < 0) this.picked = this.atomAt(shown, lens.width / 2, lens.height / 2, Infinity);
    for (let tried = 0; this.picked === undefined && tried < count; tried++) {
      place = (place + step + count) % count;
      const atom = style.layout.ids?.[place] ?? place;
      if (!this.fixed.has(atom) && isVisible(style, picture, place)) this.picked = atom;
    }
  }

  grab({ style, picture }: Shown, atom: number, press?: [number, number], click = CLICK): void {
    this.drop();
    this.picked = atom;
    const place = this.place(style);
    if (place < 0) return;
    const start = add(at(picture.positions, place), picture.shift, -1);
    const timer = window.setInterval(() => this.report(), INTERVAL);
    this.hold = { start, to: start, now: start, timer, sent: { to: start, at: -Infinity }, press, click };
  }

  pullTo({ lens, picture: { shift } }: Shown, x: number, y: number): void {
    const { hold } = this;
    if (!hold || (hold.press && Math.hypot(x - hold.press[0], y - hold.press[1]) < hold.click)) return;
    hold.press = undefined;
    hold.to = add(lens.unproject(x, y, add(hold.to, shift)), shift, -1);
    this.onChange();
  }

  pullBy(shown: Shown, right: number, down: number): void {
    if (!this.hold) return;
    const { x, y } = shown.lens.project(add(this.hold.to, shown.picture.shift));
    this.pullTo(shown, x + right, y + down);
  }

  drop(): void {
    if (this.hold) {
      clearInterval(this.hold.timer);
      if (this.hold.to !== this.hold.start) this.send({ type: "release" });
    }
    if (this.picked !== undefined) this.onChange();
    this.hold = this.picked = undefined;
  }

  draw({ lens, style, picture }: Shown, layer: Layer): void {
    const place = this.place(style);
    if (place < 0) return;
    const atom = at(picture.places, place);
    const seen = lens.project(atom);
    const radius = Math.abs((picture.radii[place] || ON_CARTOON) * seen.scale) + 3;
    let path = ring(seen, radius);
    const { hold } = this;
    if (hold) {
      hold.now = add(hold.now, nearestImage(add(add(atom, picture.shift, -1), hold.now, -1), picture.images));
      const [start, end] = [hold.now, hold.to].map((point) => lens.project(add(point, picture.shift)));
      // A slack spring would only hide the atom.
      if (Math.hypot(end.x - start.x, end.y - start.y) > radius) path += zigzag(start, end) + ring(end, 3);
    }
    layer.add("mdw-halo", path);
    layer.add(hold ? "mdw-spring" : "mdw-picked", path);
  }

  private place({ layout }: AtomStyle): number {
    return this.picked === undefined ? -1 : placeOf(layout, this.picked);
  }

  private report(): void {
    const { hold } = this;
    if (!hold || hold.to === hold.start) return;
    if (hold.to === hold.sent.to && performance.now() - hold.sent.at < HEARTBEAT) return;
    hold.sent = { to: hold.to, at: performance.now() };
    this.send({ type: "pull", atom: this.picked, start: hold.start, to: hold.to });
  }
}
