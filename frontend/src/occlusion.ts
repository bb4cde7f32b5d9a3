// Finds the atoms that others hide. In a liquid that is most of them, and with no graphics card each costs dearly.

import { at, type Lens } from "./camera";

/** Cells across a typical atom. */
const CELLS = 10;
const SMALLEST_CELL = 2;

export class Occlusion {
  private depths = new Float32Array();
  private seen = new Float32Array();

  /** Calls `draw` for every atom that may show, and for a few that do not. */
  each(
    lens: Lens,
    positions: Float32Array,
    radii: Float32Array,
    size: number,
    draw: (i: number) => void,
  ): void {
    const cell = Math.max(SMALLEST_CELL, (2 * radii[0] * size * lens.scale) / CELLS);
    const [columns, rows] = [Math.ceil(lens.width / cell), Math.ceil(lens.height / cell)];
    if (this.depths.length < columns * rows) this.depths = new Float32Array(columns * rows);
    if (this.seen.length < 4 * radii.length) this.seen = new Float32Array(4 * radii.length);
    const { depths, seen } = this;
    depths.fill(-Infinity);

    // Each cell learns a depth at which the whole of it is covered. No point of a cell is further than
    // `corner` from its middle.
    const corner = Math.SQRT1_2;
    const visit = (i: number, covering: boolean): boolean => {
      const [x, y, depth, r] = [seen[4 * i], seen[4 * i + 1], seen[4 * i + 2], seen[4 * i + 3]];
      const perCell = (radii[i] * size) / r;
      const [lastRow, lastColumn] = [Math.min(rows - 1, y + r), Math.min(columns - 1, x + r)];
      for (let row = Math.max(0, Math.floor(y - r)); row <= lastRow; row++) {
        for (let column = Math.max(0, Math.floor(x - r)); column <= lastColumn; column++) {
          const away = Math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2);
          const edge = covering ? away + corner : Math.max(0, away - corner);
          if (edge >= r) continue;
          const surface = depth + perCell * Math.sqrt(r * r - edge * edge);
          if (surface < depths[row * columns + column]) continue;
          if (!covering) return true;
          depths[row * columns + column] = surface;
        }
      }
      return false;
    };

    for (let i = 0; i < radii.length; i++) {
      const { x, y, depth, scale } = lens.project(at(positions, i));
      // An atom that almost touches the eye would be clipped, and so hides nothing.
      const near = scale < 0 || scale > 10 * lens.scale;
      seen.set([x / cell, y / cell, depth, near ? 0 : (radii[i] * size * scale) / cell], 4 * i);
      visit(i, true);
    }
    for (let i = 0; i < radii.length; i++) if (visit(i, false)) draw(i);
  }
}
