// The shape of a cartoon: a spline through the backbone, with a cross-section for each secondary structure.
//
// A ribbon lies across the plane of three consecutive alpha carbons. Lengths are in nm.

import type { Vector } from "../transport/protocol";
import { add, at, cross, dot } from "./camera";

/** The residues of proteins and nucleic acids. The other half is mdwidget/plotting/cartoon.py. */
export interface Polymer {
  /** Per residue: its alpha carbon or C4', the atom by which its base pairs or -1, and whether it follows the last. */
  trace: Int32Array;
  bases: Int32Array;
  joined: Uint8Array;
  /** Per atom: its residue or -1, and its `Role`. */
  residues: Int32Array;
  roles: Uint8Array;
}

export const Role = { other: 0, water: 1, backbone: 2, apolar: 3, polar: 4 } as const;
const [HELIX, STRAND, NUCLEOTIDE] = [1, 2, 3];

/** Half the width and half the thickness. */
const [LOOP, HELIX_SIZE, STRAND_SIZE, NUCLEIC] = [0.028, [0.115, 0.028], [0.095, 0.024], 0.075] as const;
const [ARROW_WIDTH, RUNG] = [0.17, 0.048];
/** Beyond these, consecutive residues have come apart. */
const [LONGEST_PEPTIDE, LONGEST_NUCLEOTIDE] = [0.6, 1.1];
/** In residues. A shorter piece is left to be drawn as atoms. */
const SHORTEST_PIECE = 3;
/** The share of the way to a new secondary structure that the shape goes with each frame. */
const EASING = 0.25;

/** A cut through the ribbon. `square` runs from 0 for an ellipse to 1 for a rectangle. */
export interface Section {
  centre: Vector;
  along: Vector;
  across: Vector;
  width: number;
  thickness: number;
  square: number;
}

/** One residue's stretch, from half way to the one before to half way to the next. */
export interface Segment {
  sections: Section[];
  /** Whether each end shows, and so needs closing. */
  caps: [boolean, boolean];
}

/** How far a residue is a helix, a strand, and the head of an arrow. */
type Weights = Vector;

const scaled = (vector: Vector, factor: number): Vector => add([0, 0, 0], vector, factor);
const unit = (vector: Vector): Vector => scaled(vector, 1 / (Math.sqrt(dot(vector, vector)) || 1));
const mix = (from: number, to: number, share: number): number => from + share * (to - from);
const between = (from: Vector, to: Vector, share: number): Vector => add(from, add(to, from, -1), share);

export const middleOf = ({ sections }: Segment): Vector => sections[sections.length >> 1].centre;

/** The first residue of each unbroken piece, and the one after its last. */
function* pieces({ trace, joined }: Polymer, positions: Float32Array, structure: Uint8Array) {
  for (let start = 0, end = 1; start < trace.length; end++) {
    if (end < trace.length && joined[end]) {
      const step = add(at(positions, trace[end]), at(positions, trace[end - 1]), -1);
      if (Math.hypot(...step) < (structure[end] === NUCLEOTIDE ? LONGEST_NUCLEOTIDE : LONGEST_PEPTIDE))
        continue;
    }
    if (end - start >= SHORTEST_PIECE) yield [start, end];
    start = end;
  }
}

/** At each point, the normal of the plane through it and its neighbours. Each agrees in sign with the last. */
function binormals(points: Vector[]): Vector[] {
  let last: Vector = [1, 0, 0];
  return points.map((_, i) => {
    const k = Math.min(Math.max(i, 1), points.length - 2);
    const normal = cross(add(points[k], points[k - 1], -1), add(points[k + 1], points[k], -1));
    if (dot(normal, normal) > 1e-12) last = unit(scaled(normal, dot(normal, last) < 0 ? -1 : 1));
    return last;
  });
}

/** Each vector, that share of the way to the mean of its neighbours. */
function smoothed(vectors: Vector[], share: (i: number) => number): Vector[] {
  return vectors.map((vector, i) =>
    i && i < vectors.length - 1
      ? between(vector, between(vectors[i - 1], vectors[i + 1], 0.5), share(i))
      : vector,
  );
}

/** The point and the slope of a cubic Hermite spline. */
function hermite(from: Vector, leaving: Vector, to: Vector, arriving: Vector, t: number): [Vector, Vector] {
  const chord = add(to, from, -1);
  const point = add(
    add(add(from, chord, t * t * (3 - 2 * t)), leaving, t * (1 - t) ** 2),
    arriving,
    t * t * (t - 1),
  );
  const slope = add(
    add(scaled(chord, 6 * t * (1 - t)), leaving, (1 - t) * (1 - 3 * t)),
    arriving,
    t * (3 * t - 2),
  );
  return [point, slope];
}

/** `t` runs from 0 to 1 along the residue. A helix tapers over its first and last. */
function size([helix, strand, arrow]: Weights, before: Weights, after: Weights, t: number) {
  const coiled = mix(Math.min(helix, before[0]), Math.min(helix, after[0]), t * t * (3 - 2 * t));
  const flat = mix(STRAND_SIZE[0], mix(ARROW_WIDTH, LOOP, t), arrow);
  return {
    width: mix(mix(LOOP, HELIX_SIZE[0], coiled), flat, strand),
    thickness: mix(mix(LOOP, HELIX_SIZE[1], coiled), STRAND_SIZE[1], strand),
    square: strand * (1 - arrow * t ** 4),
  };
}

function segments(atoms: Vector[], weights: Weights[], nucleic: boolean, steps: number): Segment[] {
  const last = atoms.length - 1;
  // Half way to the mean of its neighbours, a strand's pleat is gone.
  const points = smoothed(atoms, (i) => (nucleic ? 0.25 : 0.5 * weights[i][1]));
  // Within a helix, this much smoothing leaves the ribbon parallel to the axis.
  const coiled = (i: number): number => Math.min(weights[i - 1][0], weights[i][0], weights[i + 1][0]);
  const sides = smoothed(binormals(nucleic ? points : atoms), (i) => 0.5 * weights[i][1] + 0.8 * coiled(i));
  const slopes = points.map((_, i) => {
    const chord = add(points[Math.min(i + 1, last)], points[Math.max(i - 1, 0)], -1);
    // A helix turns by 100 degrees a residue, and needs longer tangents to come out round.
    const tension = nucleic ? 0.5 : 0.65 + 0.25 * weights[i][0] - 0.15 * weights[i][1];
    return scaled(chord, i && i < last ? tension : 0.5);
  });
  return points.map((point, i) => {
    const [before, after] = [weights[Math.max(i - 1, 0)], weights[Math.min(i + 1, last)]];
    const sections = Array.from({ length: steps + 1 }, (_, step): Section => {
      const place = i + step / steps - 0.5;
      const k = Math.min(Math.max(Math.floor(place), 0), last - 1);
      const t = Math.min(Math.max(place - k, 0), 1);
      const [centre, slope] =
        place < 0 || place > last
          ? [add(point, slopes[i], place - i), slopes[i]]
          : hermite(points[k], slopes[k], points[k + 1], slopes[k + 1], t);
      const [along, side] = [unit(slope), between(sides[k], sides[k + 1], t)];
      const across = unit(add(side, along, -dot(side, along)));
      const cut = nucleic
        ? { width: NUCLEIC, thickness: NUCLEIC, square: 0 }
        : size(weights[i], before, after, step / steps);
      return { centre, along, across, ...cut };
    });
    const uneven = (other: Weights): boolean => other[1] !== weights[i][1] || weights[i][2] > 0;
    return { sections, caps: [i === 0 || uneven(before), i === last || uneven(after)] };
  });
}

/** What stands for a base: a rod from the ribbon to the atom by which it pairs. */
export function rung(segment: Segment, base: Vector): Segment {
  const from = middleOf(segment);
  const along = unit(add(base, from, -1));
  const shape = { along, across: unit(cross(along, segment.sections[0].along)), square: 0 };
  const sections = [0, 0.14, 0.28, 0.42, 0.56, 0.7, 0.84, 0.98, 1].map((t) => {
    const radius = t < 1 ? RUNG : 0.7 * RUNG;
    return { ...shape, centre: between(from, base, t), width: radius, thickness: radius };
  });
  return { sections, caps: [false, true] };
}

/** Remembers the shape, so that a change of secondary structure grows in. */
export class Cartoon {
  private weights: Weights[] = [];
  private polymer?: Polymer;

  /** A segment for each residue that is part of a ribbon. `advance` is the number of frames since the last call. */
  shape(
    polymer: Polymer,
    positions: Float32Array,
    structure: Uint8Array,
    advance = Infinity,
  ): (Segment | undefined)[] {
    const { trace, joined } = polymer;
    const left = polymer === this.polymer ? (1 - EASING) ** advance : 0;
    this.polymer = polymer;
    this.weights = Array.from(structure, (kind, i) => {
      const head = kind === STRAND && !(joined[i + 1] && structure[i + 1] === STRAND);
      const wanted: Weights = [Number(kind === HELIX), Number(kind === STRAND), Number(head)];
      const rest = left ? add(this.weights[i], wanted, -1) : wanted;
      return left && dot(rest, rest) > 1e-3 ? add(wanted, rest, left) : wanted;
    });
    const steps = trace.length > 1500 ? 2 : trace.length > 300 ? 4 : trace.length > 80 ? 6 : 10;
    const found = new Array<Segment | undefined>(trace.length).fill(undefined);
    for (const [start, end] of pieces(polymer, positions, structure)) {
      const atoms = Array.from(trace.subarray(start, end), (atom) => at(positions, atom));
      const own = segments(atoms, this.weights.slice(start, end), structure[start] === NUCLEOTIDE, steps);
      for (const [i, segment] of own.entries()) found[start + i] = segment;
    }
    return found;
  }
}
