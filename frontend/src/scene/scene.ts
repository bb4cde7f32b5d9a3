// The atoms and their surroundings: ties a frame to the camera, the painter and the user's hand.

import "./scene.css";
import { append, fixed, onResize, write } from "../dom";
import { type Atoms, bytes, type Frame, type Send, type Vector } from "../transport/protocol";
import { type Look, lookOf } from "./appearance";
import { at, Camera } from "./camera";
import { Grip, type Shown } from "./drag";
import { aroundAtoms, type Framing, largest, subjectOf } from "./framing";
import { listen } from "./gestures";
import { Legend } from "./legend";
import { addArrows, addBox, addWall, Layer } from "./outlines";
import { type Arrow, Painter, type Picture } from "./painter";
import { BALL_SCALE, type Mode, Vibration } from "./vibration";

/** In ms: the rest between two pictures of a vibration, which leaves a slow machine time for clicks. */
const VIBRATION_REST = 15;
/** Under force arrows, balls shrink to this share of their radius. A full arrow is this many radii long. */
const [SIZE_UNDER_ARROWS, ARROW_LENGTH] = [0.4, 2.2];
/** Of a full arrow, the least that is drawn: among few atoms, and among more than `MANY_ATOMS`. */
const [FAINTEST, FAINTEST_OF_MANY, MANY_ATOMS] = [0.08, 0.7, 4000];
/** Up to this many atoms, a molecule's force arrows are drawn in front of it, as a mode's always are. */
const SMALL_MOLECULE = 60;
const KEYS =
  "Arrow keys turn, plus and minus zoom, Home recentres. N picks an atom, and Enter holds it for the arrow keys.";

function forceArrows({ forces, radii }: Look): Arrow[] {
  const arrows: Arrow[] = [];
  if (!forces) return arrows;
  const full = ARROW_LENGTH * largest(radii);
  const faintest = radii.length > MANY_ATOMS ? FAINTEST_OF_MANY : FAINTEST;
  for (let atom = 0; atom < radii.length; atom++) {
    const force = at(forces, atom);
    const size = Math.hypot(...force);
    if (size < 127 * faintest) continue;
    arrows.push({ atom, direction: force.map((x) => x / size) as Vector, length: (full * size) / 127 });
  }
  return arrows;
}

export class Scene {
  readonly element: HTMLElement;
  /** Holds a vibration still while its successor is being found, which may need this machine's only core. */
  frozen = false;
  private readonly runCamera: Camera;
  /** In open space a minimum gets a camera of its own. */
  private modeCamera?: Camera;
  private readonly clock: HTMLElement;
  private readonly hint: HTMLElement;
  private readonly legend: Legend;
  private readonly layers: { back: Layer; front: Layer; hand: Layer };
  private readonly grip: Grip;
  private readonly openingBox: string;
  private look: Look;
  private subject?: Framing;
  private painter?: Painter;
  private shown?: Shown;
  /** In pixels. Asking the element on every frame would make the browser lay the page out. */
  private size = [0, 0];
  private pending = 0;
  private failed = false;
  /** A normal mode, shown in place of the run. */
  private vibration?: Vibration;
  private animating = false;
  private onScreen = true;

  /** With a `leader`, it shares that scene's camera, and its atoms cannot be pulled. */
  constructor(
    parent: HTMLElement,
    private readonly atoms: Atoms,
    private frame: Frame,
    private readonly signal: AbortSignal,
    send: Send,
    private readonly leader?: Scene,
  ) {
    const element = append(parent, "mdw-scene");
    this.element = element;
    element.tabIndex = 0;
    element.setAttribute("role", "application");
    element.setAttribute("aria-label", `The atoms. ${KEYS}`);
    const [back, front, hand] = ["back", "front", "hand"].map((name) => new Layer(element, `mdw-${name}`));
    this.layers = { back, front, hand };
    this.clock = append(element, "mdw-clock");
    this.hint = append(element, "mdw-grip-note");
    this.legend = new Legend(element, atoms);
    this.openingBox = leader?.openingBox ?? String(frame.box);
    this.look = lookOf(frame, atoms);
    this.runCamera = leader?.runCamera ?? new Camera();
    this.runCamera.watchers.add(this.repaint);
    this.grip = new Grip(send, new Set(new Uint32Array(bytes(atoms.fixed))), this.repaint);
    const target = {
      element,
      grip: this.grip,
      camera: () => this.camera,
      shown: () => this.shown,
      mayPull: () => this.look.drag && !leader && !this.vibration,
      recentre: () => this.recentre(),
    };
    listen(target, signal);
    onResize(element, signal, () => {
      this.size = [element.offsetWidth, element.offsetHeight];
      this.draw(this.frame);
    });
    const observer = new IntersectionObserver((entries) => {
      this.onScreen = entries[entries.length - 1].isIntersecting;
    });
    observer.observe(element);
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.runCamera.watchers.delete(this.repaint);
      element.remove();
    });
  }

  /** Animate a mode, or with null go back to the run. */
  vibrate(mode: Mode | null): void {
    if (!mode && !this.vibration) return;
    this.grip.drop();
    this.vibration = mode ? new Vibration(mode, this.look.radii, this.frame.box !== null) : undefined;
    if (!mode || this.frame.box) this.modeCamera = undefined;
    else {
      this.modeCamera ??= new Camera(true);
      this.modeCamera.subject = aroundAtoms(mode.rest, largest(this.look.radii));
    }
    this.element.classList.toggle("mdw-vibrating", mode !== null);
    this.draw(this.frame);
    if (!this.animating) this.animate();
  }

  draw(frame: Frame): void {
    const { recentred } = this.look;
    if (frame !== this.frame) this.look = lookOf(frame, this.atoms);
    this.frame = frame;
    if (this.look.recentred !== recentred) this.recentre();
    // The view holds still under the hand, or the atom could never catch up with the pointer.
    if (!this.leader && !(this.grip.holding && this.subject)) {
      this.subject = subjectOf(frame, this.look, this.atoms.dimensions, this.subject);
      this.runCamera.subject = this.subject;
    }
    const readings = [`${fixed(frame.time, 3)} ps`, `${fixed(frame.temperature, 0)} K`];
    if (frame.box && String(frame.box) !== this.openingBox) {
      readings.push(`${frame.box.map((vector) => fixed(Math.hypot(...vector), 2)).join(" × ")} nm`);
    }
    write(this.clock, this.vibration?.mode.caption ?? readings.join(" · "));
    this.element.dataset.step = String(frame.step);
    this.paint();
  }

  private get camera(): Camera {
    return this.modeCamera ?? this.runCamera;
  }

  private recentre(): void {
    const { runCamera, frame, look, atoms } = this;
    const owner = this.leader ?? this;
    owner.subject = runCamera.subject = subjectOf(frame, look, atoms.dimensions);
    this.camera.recentre();
  }

  private readonly repaint = (): void => {
    this.pending ||= requestAnimationFrame(() => this.paint());
  };

  private animate(): void {
    this.animating = this.vibration !== undefined && !this.signal.aborted;
    if (!this.animating) return;
    if (this.onScreen && !this.frozen) this.paint();
    setTimeout(() => requestAnimationFrame(() => this.animate()), VIBRATION_REST);
  }

  private paint(): void {
    cancelAnimationFrame(this.pending);
    this.pending = 0;
    const [width, height] = this.size;
    if (this.failed || this.signal.aborted || !width || !height) return;
    const { camera, vibration, frame, grip } = this;
    // A minimum has none of the run's speeds, forces or energies.
    const look = vibration ? lookOf(frame, this.atoms, true) : this.look;
    camera.flat = look.flat;
    camera.watchers.add(this.repaint);
    const lens = camera.lens(width, height);
    const arrows = vibration?.arrows ?? forceArrows(look);
    const inFront = vibration || (look.bonds.length > 0 && look.radii.length <= SMALL_MOLECULE);
    const picture: Picture = {
      positions: vibration?.positions() ?? frame.positions,
      size: Math.min(look.size, vibration ? BALL_SCALE : look.forces ? SIZE_UNDER_ARROWS : Infinity),
      arrows: inFront ? [] : arrows,
      images: frame.images,
    };
    this.shown = { lens, look, picture };
    this.legend.show(look);
    this.outline(this.shown, inFront ? arrows : []);
    const picked = grip.holding ? "" : `Atom ${grip.picked}: Enter takes hold`;
    write(
      this.hint,
      grip.picked === undefined ? "" : picked || (frame.playing ? "" : "Paused: it pulls once you play"),
    );
    try {
      this.painter ??= new Painter(this.element, this.signal);
      this.painter.paint(lens, look, picture);
    } catch (error) {
      this.failed = true;
      const advice = "The atoms cannot be drawn. Check that WebGL is on in this browser, then reload.";
      append(this.element, "mdw-apology", `${advice} (${error})`);
    }
  }

  private outline(shown: Shown, arrows: Arrow[]): void {
    const { lens, look, picture } = shown;
    const { back, front, hand } = this.layers;
    const { centre, half } = this.camera.subject;
    if (look.outlined && this.frame.box) addBox(lens, this.frame.box, back, front);
    if (look.outlined && !this.modeCamera) {
      for (const wall of look.walls)
        addWall(lens, wall, centre, (lens.flat ? 1 : 0.7) * half[0], back, front);
    }
    addArrows(lens, look, picture, arrows, front);
    this.grip.draw(shown, hand);
    for (const layer of [back, front, hand]) layer.finish();
  }
}
