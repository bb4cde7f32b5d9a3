// What the camera keeps in view: the solute, the box, the walls, or the atoms wherever they go.

import type { Frame, Vector } from "../transport/protocol";
import type { AtomStyle, Wall } from "./appearance";
import { add, at, type Subject } from "./camera";

/** The camera stays put, so that a change of size shows, while the subject is within these multiples of its fit. */
const [SMALLEST, SMALLEST_SOLUTE, LARGEST] = [0.6, 0.85, 1.05];
/** Of free atoms, this share may evaporate out of sight. */
const STRAYS = 0.05;
const MOST_SAMPLED = 1000;
/** The share of the way to free atoms that the camera goes with each frame. */
const EASING = 0.12;
/** The frames over which the camera makes room for a shear, or takes it back. */
const GLIDE = 45;

/** Takes in every corner of these boxes, which start at the origin and may be tilted. */
function aroundBoxes(boxes: Vector[][], margin: number): Subject {
  const centre = boxes.flat().reduce((sum, vector) => add(sum, vector, 0.5 / boxes.length), [0, 0, 0]);
  const corners = boxes.flatMap((box) =>
    box.reduce<Vector[]>(
      (points, vector) => points.flatMap((point) => [point, add(point, vector)]),
      [add([0, 0, 0], centre, -1)],
    ),
  );
  const furthest = (measure: (corner: Vector) => number): number => Math.max(...corners.map(measure));
  return {
    centre,
    radius: furthest((corner) => Math.hypot(...corner)) + margin / 2,
    half: [furthest(([x]) => Math.abs(x)) + margin, furthest(([, y]) => Math.abs(y)) + margin],
  };
}

/** Both branches share one camera, and a barostat may make either box the larger. */
function boxesOf({ box, sweep, branch }: Frame): Vector[][] {
  const own = sweep.length > 0 || !box ? sweep : [box];
  return branch ? [...own, ...boxesOf(branch)] : own;
}

function between(low: number[], high: number[], margin: number): Subject {
  const half = [0, 1, 2].map((axis) => (high[axis] - low[axis]) / 2) as Vector;
  return {
    centre: add(low as Vector, half),
    radius: Math.hypot(...half) + margin / 2,
    half: [half[0] + margin, half[1] + margin],
  };
}

const ball = (centre: Vector, radius: number): Subject => ({ centre, radius, half: [radius, radius] });

function enclosure(walls: Wall[], dimensions: number, margin: number): Subject | undefined {
  for (const wall of walls) {
    if ("radius" in wall) return ball(wall.centre, 1.08 * (wall.radius + margin));
    const [low, high] = [wall.low, wall.high].map((ends) =>
      ends.map((x, axis) => (axis < dimensions ? x : 0)),
    );
    if (![...low, ...high].includes(null)) return between(low as number[], high as number[], margin);
  }
}

export function aroundAtoms(positions: Float32Array, margin: number): Subject {
  const count = positions.length / 3;
  if (!count) return ball([0, 0, 0], 1);
  const stride = Math.ceil(count / MOST_SAMPLED);
  const points = Array.from({ length: Math.ceil(count / stride) }, (_, k) => at(positions, k * stride));
  const strays = Math.floor(STRAYS * points.length);
  const sorted = (measure: (point: Vector) => number): Float64Array =>
    Float64Array.from(points, measure).sort();
  const centre = [0, 1, 2].map((axis) => {
    const along = sorted((point) => point[axis]);
    return (along[strays] + along[points.length - 1 - strays]) / 2;
  }) as Vector;
  const reach = sorted((point) => Math.hypot(...add(point, centre, -1)))[points.length - 1 - strays];
  return ball(centre, (strays ? 1.15 : 1) * reach + margin);
}

export function largest(radii: Float32Array): number {
  return radii.reduce((a, b) => Math.max(a, b), 0);
}

export interface Framing extends Subject {
  /** The radius that the camera was fitted to, and goes back to as soon as the subject allows. */
  home: number;
  step: number;
  /** Whether it is fitted to a shear, and for how many more frames it glides since that changed. */
  sheared: boolean;
  gliding: number;
}

/** The subject for this frame, given the last one. */
export function subjectOf(frame: Frame, style: AtomStyle, dimensions: number, last?: Framing): Framing {
  const margin = largest(style.layout.radii) * style.size;
  // A sheared box flips. The camera takes in all that it sweeps, and so holds still.
  const sheared = frame.sweep.length > 0;
  let wanted: Subject | undefined;
  if (style.focus) wanted = ball(style.focus.centre, style.focus.radius + margin);
  else if (frame.box && style.layout.slice?.axis === null) {
    const patch = aroundAtoms(frame.positions, margin);
    wanted = ball(aroundBoxes([frame.box], 0).centre, patch.radius / 1.35);
  } else if (frame.box) wanted = aroundBoxes(boxesOf(frame), largest(style.layout.radii));
  else wanted = enclosure(style.walls, dimensions, margin);
  const free = !wanted || style.focus !== undefined;
  if (!wanted) {
    const atoms = aroundAtoms(style.whole ?? frame.positions, margin);
    const least = style.bounds ? (style.bounds[1][0] - style.bounds[0][0]) / 2 : 0;
    wanted = ball(atoms.centre, Math.max(1.2 * atoms.radius, least));
  }
  const { step } = frame;
  const wentBack = last !== undefined && step < last.step; // by Reset or Rewind
  if (!last || (wentBack && free)) return { ...wanted, home: wanted.radius, step, sheared, gliding: 0 };
  const home = free ? last.radius : wentBack && step === 0 ? wanted.radius : last.home;
  const gliding = wentBack ? 0 : sheared === last.sheared ? last.gliding : GLIDE;
  if (gliding && step === last.step) return { ...last, sheared, gliding };
  const easing = gliding || (free && frame.playing) ? EASING : 1;
  const held = Math.min(
    Math.max(home, wanted.radius / LARGEST),
    wanted.radius / (style.focus ? SMALLEST_SOLUTE : SMALLEST),
  );
  const radius = last.radius + easing * (held - last.radius);
  const [width, height] = wanted.half.map((side, axis) => {
    const aim = (side * (gliding ? held : radius)) / wanted.radius;
    return gliding ? last.half[axis] + easing * (aim - last.half[axis]) : aim;
  });
  const centre = easing === 1 ? wanted.centre : add(last.centre, add(wanted.centre, last.centre, -1), easing);
  return { centre, radius, half: [width, height], home, step, sheared, gliding: Math.max(gliding - 1, 0) };
}
