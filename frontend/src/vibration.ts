// One normal mode as a motion: slowed down, exaggerated, and with arrows on the atoms that move most.

import { at } from "./camera";
import type { Arrow } from "./painter";
import type { Vector } from "./protocol";

export interface Mode {
  /** In nm. */
  rest: Float32Array;
  vector: Float32Array;
  caption: string;
}

/** Balls shrink to this share of their size, so that a bonded hydrogen and the inside of a solid show. */
export const BALL_SCALE = 0.42;
/** In ms, whatever the mode. */
const PERIOD = 1200;
const MOST_ARROWS = 40;

export class Vibration {
  readonly arrows: Arrow[];
  private readonly lengths: number[];
  private readonly longest: number;
  /** How far the liveliest atom swings, in nm. */
  private readonly swing: number;
  private readonly began = performance.now();

  constructor(
    readonly mode: Mode,
    radii: Float32Array,
    inBox: boolean,
  ) {
    this.lengths = Array.from(radii, (_, i) => Math.hypot(...mode.vector.subarray(3 * i, 3 * i + 3)));
    this.longest = Math.max(...this.lengths) || 1;
    this.swing = (inBox ? 0.8 : 0.2) * radii[this.lengths.indexOf(this.longest)] || 0;
    const liveliest = [...this.lengths.keys()].sort((a, b) => this.lengths[b] - this.lengths[a]);
    this.arrows = liveliest
      .slice(0, MOST_ARROWS)
      .filter((atom) => this.lengths[atom] >= 0.2 * this.longest)
      .map((atom) => ({
        atom,
        direction: at(mode.vector, atom).map((x) => x / this.lengths[atom]) as Vector,
        length: (3 * this.swing * this.lengths[atom]) / this.longest,
      }));
  }

  positions(): Float32Array {
    const phase = Math.sin((2 * Math.PI * (performance.now() - this.began)) / PERIOD);
    const factor = (phase * this.swing) / this.longest;
    return this.mode.rest.map((x, i) => x + factor * this.mode.vector[i]);
  }
}
