// Where the scene is seen from. Lengths are in nm, and pixels count from the view's top left corner.

import type { Vector } from "../transport/protocol";

export const ANGSTROM_PER_NM = 10;
/** 3Dmol.js's camera: where it stands, and half its vertical field of view. */
const CAMERA_Z = 150;
const HALF_FIELD = (10 * Math.PI) / 180;
/** In pixels: kept clear of a flat picture, for the clock and the legend. */
const [SIDE_MARGIN, END_MARGIN] = [10, 28];
const [LEAST_ZOOM, MOST_ZOOM] = [0.1, 30];

export type Quaternion = [number, number, number, number];
/** Shows three faces of a box. */
const OPENING_ROTATION: Quaternion = [0.1513, -0.2227, -0.035, 0.9624];
export const FACE_ON: Quaternion = [0, 0, 0, 1];

/** What to keep in view: a ball, or when flat a rectangle of these half sides. */
export interface Subject {
  centre: Vector;
  radius: number;
  half: [number, number];
}

export const add = (a: Vector, b: Vector, times = 1): Vector => [
  a[0] + times * b[0],
  a[1] + times * b[1],
  a[2] + times * b[2],
];
export const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a: Vector, b: Vector): Vector => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];
export const at = (points: ArrayLike<number>, i: number): Vector => [
  points[3 * i],
  points[3 * i + 1],
  points[3 * i + 2],
];

function product([x, y, z, w]: Quaternion, [a, b, c, d]: Quaternion): Quaternion {
  return [
    w * a + x * d + y * c - z * b,
    w * b - x * c + y * d + z * a,
    w * c + x * b - y * a + z * d,
    w * d - x * a - y * b - z * c,
  ];
}

/** The user's own rotation, zoom and shift. Two scenes that share a camera move together. */
export class Camera {
  subject: Subject = { centre: [0, 0, 0], radius: 1, half: [1, 1] };
  flat = false;
  readonly watchers = new Set<() => void>();
  private rotation: Quaternion;
  private zoom = 1;
  private shift: Vector = [0, 0, 0];

  constructor(readonly opening = OPENING_ROTATION) {
    this.rotation = opening;
  }

  recentre(): void {
    [this.rotation, this.zoom, this.shift] = [this.opening, 1, [0, 0, 0]];
    this.moved();
  }

  /** By angles about the view's vertical and horizontal. */
  rotate(right: number, down: number): void {
    const angle = Math.hypot(right, down);
    if (!angle) return;
    const share = Math.sin(angle / 2) / angle;
    this.rotation = product([down * share, right * share, 0, Math.cos(angle / 2)], this.rotation);
    this.moved();
  }

  magnify(factor: number): void {
    this.zoom = Math.min(Math.max(this.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
    this.moved();
  }

  pan(lens: Lens, right: number, down: number): void {
    this.shift = add(add(this.shift, lens.right, -right / lens.scale), lens.up, down / lens.scale);
    this.moved();
  }

  lens(width: number, height: number): Lens {
    const { centre, radius, half } = this.subject;
    const scale = this.flat
      ? Math.min((width / 2 - SIDE_MARGIN) / half[0], (height / 2 - END_MARGIN) / half[1])
      : ((Math.min(width, height) / 2) * Math.cos(HALF_FIELD)) / radius;
    const rotation = this.flat ? FACE_ON : this.rotation;
    const pixels = Math.max(scale, 1e-9) * this.zoom;
    return new Lens(add(centre, this.shift), rotation, pixels, this.flat, width, height);
  }

  private moved(): void {
    for (const watcher of this.watchers) watcher();
  }
}

/** The projection of a camera at one instant, in a view of one size. It is the same as 3Dmol.js's. */
export class Lens {
  readonly right: Vector;
  readonly up: Vector;
  /** Towards the viewer. */
  readonly out: Vector;
  readonly distance: number;
  /** What to give 3Dmol.js's `setView`. */
  readonly view: number[];

  constructor(
    readonly centre: Vector,
    rotation: Quaternion,
    /** Pixels per nm, at the centre. */
    readonly scale: number,
    readonly flat: boolean,
    readonly width: number,
    readonly height: number,
  ) {
    const [x, y, z, w] = rotation;
    this.right = [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)];
    this.up = [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)];
    this.out = [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)];
    // Without perspective, 3Dmol.js takes its whole field of view for half the width.
    this.distance = (flat ? width / Math.tan(2 * HALF_FIELD) : height / Math.tan(HALF_FIELD)) / 2 / scale;
    const place = centre.map((along) => -along * ANGSTROM_PER_NM);
    this.view = [...place, CAMERA_Z - this.distance * ANGSTROM_PER_NM, ...rotation];
  }

  get eye(): Vector {
    return add(this.centre, this.out, this.flat ? 1e9 : this.distance);
  }

  /** `depth` grows towards the viewer. `scale` is in pixels per nm there, and negative behind the eye. */
  project(point: Vector): { x: number; y: number; depth: number; scale: number } {
    const offset = add(point, this.centre, -1);
    const depth = dot(offset, this.out);
    const scale = this.flat ? this.scale : this.scale / (1 - depth / this.distance);
    const x = this.width / 2 + scale * dot(offset, this.right);
    return { x, y: this.height / 2 - scale * dot(offset, this.up), depth, scale };
  }

  /** The point at that pixel which is as deep as `beside`. */
  unproject(x: number, y: number, beside: Vector): Vector {
    const seen = this.project(beside);
    return add(add(beside, this.right, (x - seen.x) / seen.scale), this.up, (seen.y - y) / seen.scale);
  }
}
