// One normal mode as a motion: slowed down, exaggerated, and with arrows on the atoms that move most.

import type { SpectrumState, Vector } from "../transport/protocol";
import { add, at } from "./camera";
import type { Arrow } from "./depiction";
import { aroundAtoms, largest } from "./framing";

export interface Mode {
  /** In nm. */
  rest: Float32Array;
  vector: Float32Array;
  caption: string;
  /** In place of the run's box, if that was relaxed. */
  cell?: SpectrumState["cell"];
}

/** Balls shrink to this share of their size, so that a bonded hydrogen and the inside of a solid show. */
export const BALL_SCALE = 0.42;
/** In ms, whatever the mode. */
const PERIOD = 1200;
const [MOST_ARROWS, MOST_GAIN] = [40, 3];
/** Of a free structure's radius, so that a protein's mode shows too: a swing, an arrow, and their spacing. */
const [LEAST_SWING, LEAST_ARROW, LEAST_GAP] = [0.04, 0.22, 0.14];

export class Vibration {
  readonly arrows: Arrow[];
  private readonly lengths: number[];
  private readonly longest: number;
  /** How far the liveliest atom swings, in nm. */
  private readonly swing: number;
  private readonly began = performance.now();

  /** Only an atom that `isVisible` gets an arrow. */
  constructor(
    readonly mode: Mode,
    radii: Float32Array,
    inBox: boolean,
    isVisible: (atom: number) => boolean,
  ) {
    this.lengths = Array.from(radii, (_, i) => (isVisible(i) ? Math.hypot(...at(mode.vector, i)) : 0));
    // What shows may hardly take part, as a cartoon in a vibration of hydrogens, and must not be blown up.
    this.longest = Math.max(...this.lengths, largest(mode.vector.map(Math.abs)) / MOST_GAIN) || 1;
    const extent = inBox ? 0 : aroundAtoms(mode.rest, 0).radius;
    const ofBall = (inBox ? 0.8 : 0.2) * radii[this.lengths.indexOf(Math.max(...this.lengths))] || 0;
    this.swing = Math.max(ofBall, LEAST_SWING * extent);
    const arrow = Math.max(3 * this.swing, LEAST_ARROW * extent);
    const liveliest = [...this.lengths.keys()].sort((a, b) => this.lengths[b] - this.lengths[a]);
    const marked: number[] = [];
    for (const atom of liveliest) {
      if (marked.length === MOST_ARROWS || this.lengths[atom] < 0.2 * this.longest) break;
      const gap = (other: number): number =>
        Math.hypot(...add(at(mode.rest, atom), at(mode.rest, other), -1));
      if (marked.every((other) => gap(other) >= LEAST_GAP * extent)) marked.push(atom);
    }
    this.arrows = marked.map((atom) => ({
      atom,
      direction: at(mode.vector, atom).map((x) => x / this.lengths[atom]) as Vector,
      length: (arrow * this.lengths[atom]) / this.longest,
    }));
  }

  positions(): Float32Array {
    const phase = Math.sin((2 * Math.PI * (performance.now() - this.began)) / PERIOD);
    const factor = (phase * this.swing) / this.longest;
    return this.mode.rest.map((x, i) => x + factor * this.mode.vector[i]);
  }
}
