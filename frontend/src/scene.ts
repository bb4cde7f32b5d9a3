// The atoms and their box, drawn by 3Dmol.js.

import type { GLShape, GLViewer } from "3dmol";
import { append, fixed, onResize, write } from "./dom";
import { type Atoms, bytes, type Frame, type Vector } from "./protocol";
import { ANGSTROM_PER_NM, Spheres } from "./spheres";
import { BALL_SCALE, type Mode, Vibration } from "./vibration";
import { borrowViewer } from "./viewers";

/** 3Dmol.js's camera: where it stands, and half its vertical field of view. */
const CAMERA_Z = 150;
const HALF_FIELD = (10 * Math.PI) / 180;
/** A quaternion that shows three faces of the box. */
const OPENING_TURN = [0.1513, -0.2227, -0.035, 0.9624];
const FACE_ON = [0, 0, 0, 1];
/** The camera stays put, so that a change of volume shows, while the box is within these multiples of its fit. */
const [SMALLEST_BOX, LARGEST_BOX] = [0.6, 1.05];
const MOST_LISTED_ELEMENTS = 12;
/** In ms: the rest between two pictures of a vibration, which leaves a slow machine time for clicks. */
const VIBRATION_REST = 15;
const BOX_COLOUR = "#8a8f98";

/** Corner k is the sum of the box vectors whose bits are set in k. */
function corners(box: Vector[]): Vector[] {
  const along = (k: number, axis: number): number =>
    box.reduce((sum, vector, bit) => sum + ((k >> bit) & 1) * vector[axis] * ANGSTROM_PER_NM, 0);
  return Array.from({ length: 2 ** box.length }, (_, k) => [along(k, 0), along(k, 1), along(k, 2)]);
}

/** The middle of the points, and how far they reach from it. */
function extent(points: number[][]): { centre: number[]; reach: number } {
  const centre = [0, 1, 2].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);
  const reach = points.reduce((far, p) => Math.max(far, Math.hypot(...p.map((x, i) => x - centre[i]))), 0);
  return { centre, reach };
}

export class Scene {
  /** Holds a vibration still while its successor is being found, which may need this machine's only core. */
  frozen = false;
  private readonly element: HTMLElement;
  private readonly clock: HTMLElement;
  private readonly radii: Float32Array;
  private drawing?: { viewer: GLViewer; spheres: Spheres };
  private outlined?: { box: string; renderer: unknown };
  /** What the camera was last set for. */
  private fitted = { centre: [0, 0, 0], reach: 1 };
  private readonly openingBox: string;
  private failed = false;
  /** Width over height, at most 1, when the zoom was last set. */
  private aspect = 1;
  /** A normal mode, shown in place of the run. */
  private vibration?: Vibration;
  private arrows?: { of: Vibration; shape: GLShape };
  private animating = false;
  private onScreen = true;
  /** In open space a minimum gets a camera of its own. This is the run's. */
  private runView?: number[];

  constructor(
    parent: HTMLElement,
    private readonly atoms: Atoms,
    private frame: Frame,
    private readonly signal: AbortSignal,
  ) {
    this.radii = new Float32Array(bytes(atoms.radii));
    this.openingBox = String(frame.box);
    this.element = append(parent, "mdw-scene");
    this.element.title = "Drag to turn, scroll to zoom, double-click to recentre";
    this.clock = append(this.element, "mdw-clock");
    const legend = append(this.element, "mdw-legend");
    for (const { symbol, colour } of atoms.elements.slice(0, MOST_LISTED_ELEMENTS)) {
      if (symbol !== "X") append(legend, "mdw-element", symbol).style.setProperty("--mdw-colour", colour);
    }
    const shown = this.radii.length < atoms.total ? `${this.radii.length.toLocaleString("en-US")} of ` : "";
    const noun = atoms.total === 1 ? "atom" : "atoms";
    append(legend, "mdw-count", `${shown}${atoms.total.toLocaleString("en-US")} ${noun}`);
    this.element.addEventListener("dblclick", () => this.recentre(this.vibration), { signal });
    onResize(this.element, signal, () => {
      if (this.drawing) this.keepFit(this.drawing.viewer);
      else this.draw(this.frame);
    });
    const observer = new IntersectionObserver((entries) => {
      this.onScreen = entries[entries.length - 1].isIntersecting;
    });
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** Animate a mode, or with null go back to the run. */
  vibrate(mode: Mode | null): void {
    if (!mode && !this.vibration) return;
    this.vibration = mode ? new Vibration(mode, this.radii, this.frame.box !== null) : undefined;
    this.element.classList.toggle("mdw-vibrating", mode !== null);
    this.draw(this.frame);
    if (!this.animating) this.animate();
  }

  private animate(): void {
    this.animating = this.vibration !== undefined && !this.signal.aborted;
    if (!this.animating) return;
    if (this.onScreen && !this.frozen) this.draw(this.frame);
    setTimeout(() => requestAnimationFrame(() => this.animate()), VIBRATION_REST);
  }

  draw(frame: Frame): void {
    this.frame = frame;
    const readings = [`${fixed(frame.time, 3)} ps`, `${fixed(frame.temperature, 0)} K`];
    if (frame.box && String(frame.box) !== this.openingBox) {
      readings.push(`${frame.box.map((vector) => fixed(Math.hypot(...vector), 2)).join(" × ")} nm`);
    }
    write(this.clock, this.vibration?.mode.caption ?? readings.join(" · "));
    this.element.dataset.step = String(frame.step);
    if (this.failed || this.element.offsetWidth === 0) return;
    try {
      this.paint();
    } catch (error) {
      this.failed = true;
      const advice = "The atoms cannot be drawn. Check that WebGL is on in this browser, then reload.";
      append(this.element, "mdw-apology", `${advice} (${error})`);
    }
  }

  private paint(): void {
    if (!this.drawing) {
      const viewer = borrowViewer(this.element, this.signal);
      this.drawing = { viewer, spheres: new Spheres(viewer, this.atoms) };
      this.recentre(undefined);
    }
    const { viewer } = this.drawing;
    // A laptop's sleep can take the WebGL context away. Resizing is what makes 3Dmol.js open another.
    if (viewer.getRenderer().isLost()) viewer.resize();
    this.outlineBox(viewer);
    const { drawing, vibration } = this;
    const scale = vibration ? BALL_SCALE : 1;
    if (drawing.spheres.scale !== scale) {
      drawing.spheres.remove();
      drawing.spheres = new Spheres(viewer, this.atoms, scale);
      if (!this.frame.box) this.changeCamera(viewer);
    }
    if (this.arrows?.of !== vibration) {
      if (this.arrows) viewer.removeShape(this.arrows.shape);
      this.arrows = vibration && { of: vibration, shape: vibration.addArrows(viewer) };
    }
    drawing.spheres.move(vibration?.positions() ?? this.frame.positions);
  }

  private changeCamera(viewer: GLViewer): void {
    if (this.vibration) this.runView = viewer.getView();
    this.recentre(this.vibration);
    if (!this.vibration && this.runView) viewer.setView(this.runView);
  }

  private outlineBox(viewer: GLViewer): void {
    const { box } = this.frame;
    // Shapes do not survive a change of renderer, which follows a lost context.
    const renderer = viewer.getRenderer();
    if (String(box) === this.outlined?.box && renderer === this.outlined.renderer) return;
    this.outlined = { box: String(box), renderer };
    viewer.removeAllShapes();
    this.arrows = undefined;
    if (!box) return;
    this.followBox(viewer, box);
    const points = corners(box).map(([x, y, z]) => ({ x, y, z }));
    const outline = viewer.addShape({ color: BOX_COLOUR, wireframe: true });
    points.forEach((start, k) => {
      for (const bit of [1, 2, 4]) {
        if (bit < points.length && !(k & bit)) outline.addLine({ start, end: points[k | bit] });
      }
    });
  }

  /** A box grows from its corner: keep it centred and in view, with the user's own turn and zoom. */
  private followBox(viewer: GLViewer, box: Vector[]): void {
    const { centre, reach } = extent(corners(box));
    const { fitted } = this;
    const fit = Math.min(Math.max(fitted.reach, reach / LARGEST_BOX), reach / SMALLEST_BOX);
    const [x, y, z, zoom, ...turn] = viewer.getView();
    const shifted = [x, y, z].map((value: number, axis) => value + fitted.centre[axis] - centre[axis]);
    this.fitted = { centre, reach: fit };
    viewer.setSlab(-20 * fit, 20 * fit);
    viewer.setView([...shifted, CAMERA_Z - ((CAMERA_Z - zoom) * fit) / fitted.reach, ...turn]);
  }

  /** 3Dmol.js scales with the height alone, which would crop the sides of a view that narrows. */
  private keepFit(viewer: GLViewer): void {
    const aspect = Math.min(1, this.element.offsetWidth / this.element.offsetHeight);
    if (!aspect || aspect === this.aspect) return;
    viewer.zoom(aspect / this.aspect);
    this.aspect = aspect;
  }

  /** Fit the box, or in an open system the atoms, into the view. */
  private recentre(vibration: Vibration | undefined): void {
    if (!this.drawing) return;
    const { viewer } = this.drawing;
    const { box } = this.frame;
    const positions = vibration?.mode.rest ?? this.frame.positions;
    const place = (i: number): number[] =>
      [...positions.subarray(3 * i, 3 * i + 3)].map((x) => x * ANGSTROM_PER_NM);
    const points = box ? corners(box) : Array.from(this.radii, (_, i) => place(i));
    this.fitted = extent(points);
    const { centre, reach } = this.fitted;
    const largest = this.radii.reduce((a, b) => Math.max(a, b)) * ANGSTROM_PER_NM;
    const radius = box ? reach + largest / 2 : (vibration ? 1 : 1.3) * (reach + largest);
    this.aspect = Math.min(1, this.element.offsetWidth / this.element.offsetHeight);
    const distance = radius / Math.sin(HALF_FIELD) / this.aspect;
    viewer.setSlab(-20 * radius, 20 * radius);
    const turn = this.atoms.dimensions === 2 || (vibration && !box) ? FACE_ON : OPENING_TURN;
    viewer.setView([...centre.map((x) => -x), CAMERA_Z - distance, ...turn]);
  }
}
