// Atoms, bonds and arrows, drawn by 3Dmol.js.

import type { GLViewer } from "3dmol";
import type { Images, Vector } from "../transport/protocol";
import { type AtomStyle, type Colour, rgb } from "./appearance";
import { ANGSTROM_PER_NM, add, at, dot, type Lens } from "./camera";
import { Balls, Sticks } from "./meshes";
import { borrowViewer, keepAlive, Resolution } from "./viewers";

/** Of the thinner atom's full radius. */
const BOND_RADIUS = 0.2;
/** In pixels. */
const THINNEST = 0.8;

export interface Arrow {
  atom: number;
  /** A unit vector, and the length in nm beyond the atom's surface. */
  direction: Vector;
  length: number;
}

export interface Picture {
  positions: Float32Array;
  size: number;
  arrows: Arrow[];
  images: Images;
}

/** Not amber against the warm end of a colour bar. */
export const arrowColour = (style: AtomStyle): string => (style.bar ? "#19c3a0" : "#ffb000");

export function nearestImage(offset: Vector, images: Images): Vector {
  return images.reduce((rest, [vector, plane]) => add(rest, vector, -Math.round(dot(rest, plane))), offset);
}

export class Painter {
  private readonly viewer: GLViewer;
  private readonly balls: Balls;
  private readonly sticks: Sticks;
  private readonly resolution: Resolution;

  constructor(parent: HTMLElement, signal: AbortSignal) {
    this.viewer = borrowViewer(parent, signal, () => {
      this.balls.dispose();
      this.sticks.dispose();
    });
    this.balls = new Balls(this.viewer);
    this.sticks = new Sticks(this.viewer);
    this.resolution = new Resolution(this.viewer, signal);
  }

  paint(lens: Lens, style: AtomStyle, picture: Picture): void {
    const { viewer, balls, sticks } = this;
    const { positions, size, arrows } = picture;
    keepAlive(viewer);
    this.resolution.follow(style.radii.length);
    balls.begin(style.radii.length);
    const wanted = style.bonds.length + 3 * arrows.length;
    sticks.begin(wanted && 2 ** Math.ceil(Math.log2(wanted + 255)));
    for (let i = 0; i < style.radii.length; i++) {
      balls.add(at(positions, i), style.radii[i] * size, style.colour(i));
    }
    this.addBonds(style, picture);
    const colour = rgb(arrowColour(style));
    for (const arrow of arrows) {
      this.addArrow(lens, at(positions, arrow.atom), style.radii[arrow.atom] * size, arrow, colour);
    }
    balls.finish();
    sticks.finish();
    const distance = lens.distance * ANGSTROM_PER_NM;
    viewer.setProjection(lens.flat ? "orthographic" : "perspective");
    viewer.setSlab(lens.flat ? -30 * distance : -0.95 * distance, 30 * distance);
    viewer.setView(lens.view);
  }

  /** Each atom draws its own half, so a bond through a face of the box ends in a stub on either side. */
  private addBonds({ bonds, radii, colour }: AtomStyle, { positions, size, images }: Picture): void {
    for (let k = 0; k < bonds.length; k += 2) {
      const [i, j] = [bonds[k], bonds[k + 1]];
      const [first, second] = [at(positions, i), at(positions, j)];
      const along = nearestImage(add(second, first, -1), images);
      const radius = Math.min(BOND_RADIUS, 0.7 * size) * Math.min(radii[i], radii[j]);
      this.sticks.add(first, add(first, along, 0.5), radius, colour(i));
      this.sticks.add(second, add(second, along, -0.5), radius, colour(j));
    }
  }

  /** Its two barbs face the viewer. */
  private addArrow(lens: Lens, from: Vector, ball: number, arrow: Arrow, colour: Colour): void {
    const { direction, length } = arrow;
    const radius = Math.max(0.13 * ball, THINNEST / lens.scale);
    const tip = add(from, direction, ball + length);
    const barb = Math.min(0.6 * length, 6 * radius);
    const upward = add([0, 0, 0], lens.up, dot(direction, lens.right));
    const across = add(upward, lens.right, -dot(direction, lens.up));
    const spread = (0.55 * barb) / (Math.hypot(...across) || 1);
    this.sticks.add(from, tip, radius, colour);
    for (const side of [-spread, spread]) {
      this.sticks.add(tip, add(add(tip, direction, -barb), across, side), radius, colour);
    }
  }
}
