// One normal mode as a motion: slowed down, exaggerated, and with arrows on the atoms that move most.

import type { GLShape, GLViewer } from "3dmol";
import { ANGSTROM_PER_NM } from "./spheres";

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
const ARROW_COLOUR = "#e69f00";

export class Vibration {
  private readonly lengths: number[];
  private readonly longest: number;
  /** How far the liveliest atom swings, in nm. */
  private readonly swing: number;
  private readonly began = performance.now();

  constructor(
    readonly mode: Mode,
    private readonly radii: Float32Array,
    inBox: boolean,
  ) {
    this.lengths = Array.from(radii, (_, i) => Math.hypot(...mode.vector.subarray(3 * i, 3 * i + 3)));
    this.longest = Math.max(...this.lengths) || 1;
    this.swing = (inBox ? 0.8 : 0.2) * radii[this.lengths.indexOf(this.longest)] || 0;
  }

  positions(): Float32Array {
    const phase = Math.sin((2 * Math.PI * (performance.now() - this.began)) / PERIOD);
    const factor = (phase * this.swing) / this.longest;
    return this.mode.rest.map((x, i) => x + factor * this.mode.vector[i]);
  }

  addArrows(viewer: GLViewer): GLShape {
    const { rest, vector } = this.mode;
    const shape = viewer.addShape({ color: ARROW_COLOUR });
    const liveliest = [...this.lengths.keys()].sort((a, b) => this.lengths[b] - this.lengths[a]);
    for (const i of liveliest.slice(0, MOST_ARROWS)) {
      const share = this.lengths[i] / this.longest;
      if (share < 0.2) break;
      const reach = BALL_SCALE * this.radii[i] + 3 * this.swing * share;
      const at = (distance: number): { x: number; y: number; z: number } => {
        const [x, y, z] = [0, 1, 2].map(
          (axis) =>
            (rest[3 * i + axis] + (distance * vector[3 * i + axis]) / this.lengths[i]) * ANGSTROM_PER_NM,
        );
        return { x, y, z };
      };
      const radius = 0.2 * this.swing * ANGSTROM_PER_NM;
      shape.addArrow({
        start: at(0),
        end: at(reach),
        radius,
        radiusRatio: 2.2,
        mid: 0.75,
        color: ARROW_COLOUR,
      });
    }
    return shape;
  }
}
