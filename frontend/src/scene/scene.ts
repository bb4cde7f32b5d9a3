// The atoms and their surroundings: ties a frame to the camera, the painter and the drag.

import { append, fixed, onResize, onVisible, write } from "../dom";
import { type Atoms, bytes, type Frame, type Send, type Vector } from "../transport/protocol";
import { type AtomStyle, styleOf } from "./appearance";
import { add, at, Camera, FACE_ON } from "./camera";
import { Cartoon } from "./cartoon";
import { type Arrow, depict, isVisible, type Picture } from "./depiction";
import { Drag, type Shown } from "./drag";
import { aroundAtoms, type Framing, largest, subjectOf } from "./framing";
import { listen } from "./gestures";
import { drawnPart, placeOf } from "./layout";
import { Legend } from "./legend";
import { Naming, nameOf } from "./naming";
import { addArrows, addBox, addWall, Layer } from "./outlines";
import { nearestImage, Painter } from "./painter";
import { Picking } from "./picking";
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
  "Arrow keys turn, plus and minus zoom, Home recentres. N picks an atom, and Enter holds it for the arrow keys. M measures from it.";

function forceArrows({ forces, layout: { radii } }: AtomStyle): Arrow[] {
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
  /** Behind the atoms, in front of them, and for the drag. */
  private readonly layers: Layer[];
  private readonly drag: Drag;
  private readonly picking: Picking;
  private readonly naming: Naming;
  private readonly cartoon = new Cartoon();
  /** The frames that have come since the last picture, or Infinity if they do not follow on from it. */
  private advance = Infinity;
  private readonly openingBox: string;
  private style: AtomStyle;
  private subject?: Framing;
  private painter?: Painter;
  private shown?: Shown;
  /** In pixels. Asking the element on every frame would make the browser lay the page out. */
  private size = [0, 0];
  private pending = 0;
  private failed = false;
  /** A normal mode, shown in place of the run. */
  private vibration?: Vibration;
  /** Its mode, for all atoms. */
  private mode: Mode | null = null;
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
    this.element = Object.assign(element, {
      tabIndex: 0,
      role: "application",
      ariaLabel: `The atoms. ${KEYS}`,
    });
    this.layers = ["back", "front", "top"].map((name) => new Layer(element, `mdw-${name}`));
    this.clock = append(element, "mdw-clock");
    this.hint = append(element, "mdw-drag-note");
    this.legend = new Legend(element, atoms);
    this.openingBox = leader?.openingBox ?? String(frame.box);
    this.style = styleOf(frame);
    this.runCamera = leader?.runCamera ?? new Camera(this.style.focus?.rotation);
    this.runCamera.watchers.add(this.repaint);
    this.drag = new Drag(send, new Set(new Uint32Array(bytes(atoms.fixed))), this.repaint);
    this.picking = new Picking(element, send);
    append(element, "mdw-pick-tip", "Click atoms to measure");
    this.naming = new Naming(element);
    const target = {
      element,
      drag: this.drag,
      picking: this.picking,
      naming: this.naming,
      camera: () => this.camera,
      shown: () => this.shown,
      mayPull: () => this.style.drag && !leader && !this.vibration,
      mayPick: () => this.picking.allowed && !this.vibration,
      recentre: () => this.recentre(),
    };
    listen(target, signal);
    onResize(element, signal, () => {
      this.size = [element.offsetWidth, element.offsetHeight];
      this.draw(this.frame);
    });
    onVisible(element, signal, (visible) => {
      this.onScreen = visible;
    });
    signal.addEventListener("abort", () => {
      this.runCamera.watchers.delete(this.repaint);
      element.remove();
    });
  }

  /** Animate a mode, or with null go back to the run. */
  vibrate(mode: Mode | null): void {
    if (!mode && !this.vibration) return;
    this.drag.drop();
    this.mode = mode;
    this.prepareVibration();
    this.element.classList.toggle("mdw-vibrating", mode !== null);
    this.draw(this.frame);
    if (!this.animating) this.animate();
  }

  draw(frame: Frame): void {
    const { style: before, frame: last } = this;
    if (frame !== last) {
      this.style = styleOf(frame);
      this.advance += frame.playing && frame.step >= last.step ? 1 : Infinity;
    }
    this.frame = frame;
    const { style } = this;
    this.picking.take(frame);
    if (style.layout.serial !== before.layout.serial || style.style !== before.style) this.prepareVibration();
    if (style.recentred !== before.recentred) this.recentre();
    if (!style.focus !== !before.focus) this.subject = undefined;
    if (this.drag.holding && this.subject) {
      // The view holds still during a drag, or the atom could never catch up with the pointer.
      const centring = nearestImage(add(frame.shift, last.shift, -1), frame.images);
      this.subject = { ...this.subject, centre: add(this.subject.centre, centring) };
    } else if (!this.leader)
      this.subject = subjectOf(this.framed, style, this.atoms.dimensions, this.subject);
    if (!this.leader && this.subject) this.runCamera.subject = this.subject;
    const readings = [`${fixed(frame.time, 3)} ps`, `${fixed(frame.temperature, 0)} K`];
    if (frame.box && String(frame.box) !== this.openingBox) {
      readings.push(`${frame.box.map((vector) => fixed(Math.hypot(...vector), 2)).join(" × ")} nm`);
    }
    write(this.clock, this.vibration?.mode.caption ?? readings.join(" · "));
    this.element.dataset.step = String(frame.step);
    this.paint();
  }

  /** For the atoms that are drawn. */
  private prepareVibration(): void {
    const { mode, frame } = this;
    this.vibration = undefined;
    if (!mode || frame.box) this.modeCamera = undefined;
    if (!mode) return;
    const style = styleOf(frame, true);
    const { layout } = style;
    const drawn = { ...mode, rest: drawnPart(layout, mode.rest), vector: drawnPart(layout, mode.vector) };
    const atRest = depict(style, drawn.rest, style.size, this.cartoon);
    const inBox = frame.box !== null && !style.focus;
    this.vibration = new Vibration(drawn, layout.radii, inBox, (atom) => isVisible(style, atRest, atom));
    if (frame.box) return;
    // The kernel has turned a small molecule to face along z.
    this.modeCamera ??= new Camera(
      style.focus && this.atoms.total > SMALL_MOLECULE ? this.runCamera.opening : FACE_ON,
    );
    this.modeCamera.subject = aroundAtoms(drawn.rest, largest(layout.radii));
  }

  /** The frame, with the box that is on show. */
  private get framed(): Frame {
    // A mode is of this branch alone.
    return this.vibration ? { ...this.frame, ...this.vibration.mode.cell, branch: undefined } : this.frame;
  }

  private get camera(): Camera {
    return this.modeCamera ?? this.runCamera;
  }

  private recentre(): void {
    const { runCamera, framed, style, atoms } = this;
    const owner = this.leader ?? this;
    owner.subject = runCamera.subject = subjectOf(framed, style, atoms.dimensions);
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
    const { camera, vibration, frame, drag } = this;
    // A minimum has none of the run's speeds, forces or energies.
    const style = vibration ? styleOf(frame, true) : this.style;
    camera.flat = style.flat;
    camera.watchers.add(this.repaint);
    const lens = camera.lens(width, height);
    const positions = vibration?.positions() ?? frame.positions;
    const size = Math.min(style.size, vibration ? BALL_SCALE : style.forces ? SIZE_UNDER_ARROWS : Infinity);
    const depiction = depict(style, positions, size, this.cartoon, this.advance);
    this.advance = 0;
    const arrows =
      vibration?.arrows ?? forceArrows(style).filter(({ atom }) => isVisible(style, depiction, atom));
    const inFront = vibration || (style.bonds.length > 0 && depiction.radii.length <= SMALL_MOLECULE);
    const { images, shift } = this.framed;
    const picture: Picture = { ...depiction, positions, arrows: inFront ? [] : arrows, images, shift };
    this.shown = { lens, style, picture };
    this.legend.show(style);
    this.naming.draw(this.shown);
    this.outline(this.shown, inFront ? arrows : []);
    const held = frame.playing ? "" : "Paused: it pulls once you play";
    const keys = [style.drag && !this.leader && "Enter takes hold", this.picking.allowed && "M measures"];
    const place = drag.picked === undefined ? -1 : placeOf(style.layout, drag.picked);
    const name = place < 0 ? undefined : nameOf(this.shown, place);
    const hint = drag.holding ? held : `${name ?? `Atom ${drag.picked}`}: ${keys.filter(Boolean).join(", ")}`;
    write(this.hint, drag.picked === undefined ? "" : hint);
    try {
      this.painter ??= new Painter(this.element, this.signal);
      this.painter.paint(lens, style, picture);
    } catch (error) {
      this.failed = true;
      const advice = "The atoms cannot be drawn. Check that WebGL is on in this browser, then reload.";
      append(this.element, "mdw-failure", `${advice} (${error})`);
    }
  }

  private outline(shown: Shown, arrows: Arrow[]): void {
    const { lens, style, picture } = shown;
    const [back, front, top] = this.layers;
    const { centre, half } = this.camera.subject;
    const { box } = this.framed;
    if (style.outlined && box) addBox(lens, box, back, front);
    if (style.outlined && !this.modeCamera) {
      for (const wall of style.walls)
        addWall(lens, wall, centre, (lens.flat ? 1 : 0.7) * half[0], back, front);
    }
    addArrows(lens, style, picture, arrows, front);
    if (!this.vibration) this.picking.draw(shown, top);
    this.drag.draw(shown, top);
    for (const layer of this.layers) layer.finish();
  }
}
