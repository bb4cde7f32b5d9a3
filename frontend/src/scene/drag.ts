// An atom that the user has picked, and the spring on it. The other half is mdwidget/ui/controls/drag.py.

import type { Send, Vector } from "../transport/protocol";
import type { AtomStyle } from "./appearance";
import { add, at, type Lens } from "./camera";
import { type Layer, ring, zigzag } from "./outlines";
import { nearestImage, type Picture } from "./painter";

/** In ms. The kernel hears of the pointer at most this often, and lets go if it stops hearing. */
const [INTERVAL, HEARTBEAT] = [40, 400];
/** In pixels. A press that moves less is a click, which pulls nothing. */
export const CLICK = 4;

/** What is on the screen. */
export interface Shown {
  lens: Lens;
  style: AtomStyle;
  picture: Picture;
}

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
  anyAtomAt({ lens, style, picture }: Shown, x: number, y: number, slack: number): number | undefined {
    let best = { atom: -1, gap: slack, depth: -Infinity };
    style.radii.forEach((radius, i) => {
      const seen = lens.project(at(picture.positions, i));
      const [away, r] = [Math.hypot(seen.x - x, seen.y - y) / seen.scale, radius * picture.size];
      const gap = Math.max(0, away - r) * seen.scale;
      const depth = seen.depth + Math.sqrt(Math.max(0, r * r - away * away));
      const better = gap < best.gap || (gap === best.gap && depth > best.depth);
      if (seen.scale > 0 && better) best = { atom: style.ids?.[i] ?? i, gap, depth };
    });
    return best.atom < 0 ? undefined : best.atom;
  }

  /** Pick the next free atom, or to begin with the one in the middle of the view. */
  pickNext(shown: Shown, step: 1 | -1): void {
    const { lens, style } = shown;
    const count = style.radii.length;
    let place = this.place(style);
    this.drop();
    if (place < 0) this.picked = this.atomAt(shown, lens.width / 2, lens.height / 2, Infinity);
    for (let tried = 0; this.picked === undefined && tried < count; tried++) {
      place = (place + step + count) % count;
      const atom = style.ids?.[place] ?? place;
      if (!this.fixed.has(atom)) this.picked = atom;
    }
  }

  grab({ style, picture }: Shown, atom: number, press?: [number, number], click = CLICK): void {
    this.drop();
    this.picked = atom;
    const place = this.place(style);
    if (place < 0) return;
    const start = at(picture.positions, place);
    const timer = window.setInterval(() => this.report(), INTERVAL);
    this.hold = { start, to: start, now: start, timer, sent: { to: start, at: -Infinity }, press, click };
  }

  pullTo(lens: Lens, x: number, y: number): void {
    const { hold } = this;
    if (!hold || (hold.press && Math.hypot(x - hold.press[0], y - hold.press[1]) < hold.click)) return;
    hold.press = undefined;
    hold.to = lens.unproject(x, y, hold.to);
    this.onChange();
  }

  pullBy(lens: Lens, right: number, down: number): void {
    if (!this.hold) return;
    const { x, y } = lens.project(this.hold.to);
    this.pullTo(lens, x + right, y + down);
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
    const atom = at(picture.positions, place);
    const seen = lens.project(atom);
    const radius = Math.abs(style.radii[place] * picture.size * seen.scale) + 3;
    let path = ring(seen, radius);
    const { hold } = this;
    if (hold) {
      hold.now = add(hold.now, nearestImage(add(atom, hold.now, -1), picture.images));
      const [start, end] = [lens.project(hold.now), lens.project(hold.to)];
      // A slack spring would only hide the atom.
      if (Math.hypot(end.x - start.x, end.y - start.y) > radius) path += zigzag(start, end) + ring(end, 3);
    }
    layer.add("mdw-halo", path);
    layer.add(hold ? "mdw-spring" : "mdw-picked", path);
  }

  private place({ ids }: AtomStyle): number {
    return this.picked === undefined ? -1 : (ids?.indexOf(this.picked) ?? this.picked);
  }

  private report(): void {
    const { hold } = this;
    if (!hold || hold.to === hold.start) return;
    if (hold.to === hold.sent.to && performance.now() - hold.sent.at < HEARTBEAT) return;
    hold.sent = { to: hold.to, at: performance.now() };
    this.send({ type: "pull", atom: this.picked, start: hold.start, to: hold.to });
  }
}
