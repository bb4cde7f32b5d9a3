// Thin lines behind and in front of the atoms: the box, walls and containers, arrows, and the spring.

import type { Vector } from "../transport/protocol";
import type { AtomStyle, Wall } from "./appearance";
import { add, at, cross, dot, type Lens } from "./camera";
import type { Arrow, Picture } from "./depiction";
import { arrowColour } from "./painter";

const SVG = "http://www.w3.org/2000/svg";
const CIRCLE_POINTS = 72;
const COILS = 9;
/** In pixels. */
const [SHORTEST_ARROW, LONGEST_BARB] = [9, 9];
/** The cosine to the line of sight beyond which an arrow is seen end on. */
const END_ON = 0.94;
const AXES: Vector[] = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

interface Point {
  x: number;
  y: number;
}

/** A picture made of paths, of which only the changed ones are touched. */
export class Layer {
  readonly element = document.createElementNS(SVG, "svg");
  private used = 0;

  constructor(parent: HTMLElement, className: string) {
    this.element.setAttribute("class", `mdw-lines ${className}`);
    this.element.setAttribute("aria-hidden", "true");
    parent.append(this.element);
  }

  add(className: string, d: string, colour = ""): void {
    const path =
      this.element.children[this.used++] ?? this.element.appendChild(document.createElementNS(SVG, "path"));
    for (const [name, value] of Object.entries({ class: className, d, color: colour })) {
      if (path.getAttribute(name) !== value) path.setAttribute(name, value);
    }
  }

  /** Drop what was not added again since the last call. */
  finish(): void {
    while (this.element.children.length > this.used) this.element.lastChild?.remove();
    this.used = 0;
  }
}

const through = (points: Point[]): string =>
  `M${points.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;

export function line(lens: Lens, points: Vector[]): string {
  const seen = points.map((point) => lens.project(point));
  return seen.every(({ scale }) => scale > 0) ? through(seen) : "";
}

/**
 * The edges of those faces that are there, behind and in front. `faces[axis]` is for the low and the high one.
 * `low` and `high` are in multiples of the three `axes`.
 */
function edges(
  lens: Lens,
  axes: Vector[],
  low: number[],
  high: number[],
  faces: boolean[][],
): [string, string] {
  const paths: [string, string] = ["", ""];
  const ends = [low, high];
  const eye = axes.map((vector, axis) => {
    const normal = cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
    return dot(lens.eye, normal) / dot(vector, normal);
  });
  const facing = (axis: number, end: number): boolean =>
    end ? eye[axis] > high[axis] : eye[axis] < low[axis];
  for (let axis = 0; axis < 3; axis++) {
    if (lens.flat && !axes[axis][0] && !axes[axis][1]) continue; // seen end on
    const [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
    for (const [a, b] of [0, 1, 2, 3].map((k) => [k & 1, k >> 1])) {
      if (!faces[u][a] && !faces[v][b]) continue;
      const foot = add(add([0, 0, 0], axes[u], ends[a][u]), axes[v], ends[b][v]);
      const points = ends.map((end) => add(foot, axes[axis], end[axis]));
      paths[Number(!lens.flat && facing(u, a) && facing(v, b))] += line(lens, points);
    }
  }
  return paths;
}

function circle(lens: Lens, centre: Vector, radius: number, u: Vector, v: Vector): string {
  const points = Array.from({ length: CIRCLE_POINTS + 1 }, (_, k) => {
    const angle = (2 * Math.PI * k) / CIRCLE_POINTS;
    return add(add(centre, u, radius * Math.cos(angle)), v, radius * Math.sin(angle));
  });
  return line(lens, points);
}

export function addBox(lens: Lens, box: Vector[], back: Layer, front: Layer): void {
  const axes = AXES.map((unit, axis) => box[axis] ?? unit);
  const high = AXES.map((_, axis) => Number(axis < box.length));
  const faces = high.map((end) => [end > 0, end > 0]);
  const [behind, before] = edges(lens, axes, [0, 0, 0], high, faces);
  back.add("mdw-box", behind);
  front.add("mdw-box", before);
}

/** A wall with no end is drawn as far as `reach` from `middle`. */
export function addWall(
  lens: Lens,
  wall: Wall,
  middle: Vector,
  reach: number,
  back: Layer,
  front: Layer,
): void {
  if ("radius" in wall) {
    const { centre, radius } = wall;
    // Seen from near by, a ball's outline is a smaller circle, nearer the eye.
    const ratio = radius / dot(add(lens.eye, centre, -1), lens.out);
    if (Math.abs(ratio) >= 1) return;
    const rim = add(centre, lens.out, radius * ratio);
    const outline = circle(lens, rim, radius * Math.sqrt(1 - ratio ** 2), lens.right, lens.up);
    back.add("mdw-wall mdw-filled", outline, wall.colour);
    if (!lens.flat) back.add("mdw-equator", circle(lens, centre, radius, [1, 0, 0], [0, 0, 1]), wall.colour);
    return;
  }
  const low = wall.low.map((x, axis) => x ?? Math.min(middle[axis] - reach, wall.high[axis] ?? Infinity));
  const high = wall.high.map((x, axis) => x ?? Math.max(middle[axis] + reach, low[axis]));
  const faces = [0, 1, 2].map((axis) => [wall.low, wall.high].map((ends) => ends[axis] !== null));
  const [behind, before] = edges(lens, AXES, low, high, faces);
  back.add("mdw-wall", behind, wall.colour);
  front.add("mdw-wall", before, wall.colour);
}

/** Seen end on it is a ring, with a dot if it points at the viewer and a cross if away. */
function arrowPath(lens: Lens, centre: Vector, ball: number, { direction, length }: Arrow): string {
  const [from, tip] = [0, ball + length].map((reach) => lens.project(add(centre, direction, reach)));
  if (from.scale <= 0 || tip.scale <= 0) return "";
  const beside = (point: Point, x: number, y: number): Point => ({ x: point.x + x, y: point.y + y });
  const towards = dot(direction, lens.out);
  if (Math.abs(towards) > END_ON) {
    const radius = Math.min(Math.max(0.25 * length * from.scale, 6), 12);
    const arm = 0.7 * radius;
    const strokes = [arm, -arm].map((y) => through([beside(from, -arm, -y), beside(from, arm, y)]));
    return ring(from, radius) + (towards > 0 ? ring(from, 1) : strokes.join(""));
  }
  const seen = Math.hypot(tip.x - from.x, tip.y - from.y) || 1;
  const [x, y] = [(tip.x - from.x) / seen, (tip.y - from.y) / seen];
  const shaft = Math.max(seen, SHORTEST_ARROW);
  const end = beside(from, shaft * x, shaft * y);
  const barb = Math.min(0.45 * shaft, LONGEST_BARB);
  const [left, right] = [0.55, -0.55].map((side) =>
    beside(end, barb * (side * y - x), -barb * (side * x + y)),
  );
  return through([from, end]) + through([left, end, right]);
}

/** In front of all atoms, so that no ball or stick hides one that points into a molecule. */
export function addArrows(
  lens: Lens,
  style: AtomStyle,
  picture: Picture,
  arrows: Arrow[],
  front: Layer,
): void {
  if (!arrows.length) return;
  const paths = arrows.map((arrow) =>
    arrowPath(lens, at(picture.places, arrow.atom), picture.radii[arrow.atom], arrow),
  );
  front.add("mdw-arrow-edge", paths.join(""));
  front.add("mdw-arrow", paths.join(""), arrowColour(style));
}

export function ring({ x, y }: Point, radius: number): string {
  const arc = `a${radius.toFixed(1)} ${radius.toFixed(1)} 0 1 0`;
  return `${through([{ x: x - radius, y }])}${arc} ${(2 * radius).toFixed(1)} 0${arc} ${(-2 * radius).toFixed(1)} 0`;
}

export function zigzag(from: Point, to: Point): string {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  const width = Math.min(6, length / 5) / length;
  const coils = Array.from({ length: 2 * COILS + 2 }, (_, k) => {
    const along = 0.12 + (0.76 * k) / (2 * COILS + 1);
    const side = k === 0 || k > 2 * COILS ? 0 : k % 2 ? width : -width;
    return { x: from.x + along * dx - side * dy, y: from.y + along * dy + side * dx };
  });
  return through([from, ...coils, to]);
}
