// Where atoms are drawn: in the box, and around a solute that holds still. The other half is mdwidget/ui/page/view.py.

import { add, at } from "../scene/camera";
import type { Vector } from "../transport/protocol";
import type { Blobs } from "./description";

/** Each number is a blob. */
export interface Placing {
  /** Each of its vectors, with the one that gives a point's fraction of it. */
  box: [vector: Vector, dual: Vector][];
  /** Those that are drawn. The next two have an entry for each. */
  atoms: number;
  /** The drawn atom with which it is wrapped, or -1 for none. */
  leaders: number;
  /** Whole box vectors that join up its molecule. */
  offsets: number;
  /** The places of the solute's atoms. */
  solute: number;
}

export interface Placed {
  positions: Float32Array;
  shift: Vector;
  /** The solute's radius of gyration. */
  spread: number;
}

const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

function centreOf(points: Vector[]): Vector {
  return points.reduce((sum, point) => add(sum, point, 1 / points.length), [0, 0, 0]);
}

/** The box vectors that lie between a point and its image in the box. */
function crossings(point: Vector, box: Placing["box"]): Vector {
  return box.reduce<Vector>(
    (sum, [vector, dual]) => add(sum, vector, Math.floor(dot(point, dual))),
    [0, 0, 0],
  );
}

/** `opening` has the atoms as they are first drawn. */
export function placer(placing: Placing, blobs: Blobs, opening: Float32Array) {
  const [atoms, leaders, solute] = [placing.atoms, placing.leaders, placing.solute].map((k) => [
    ...new Int32Array(blobs[k].buffer),
  ]);
  const offsets = new Float64Array(blobs[placing.offsets].buffer);
  const home = centreOf(solute.map((k) => at(opening, k)));
  return (unwrapped: Float64Array): Placed => {
    const points = atoms.map(
      (atom, k) => [0, 1, 2].map((a) => unwrapped[4 * atom + a] + offsets[3 * k + a]) as Vector,
    );
    const centre = centreOf(solute.map((k) => points[k]));
    const [shift, positions] = [add(home, centre, -1), new Float32Array(3 * atoms.length)];
    for (const [k, point] of points.entries()) {
      const shifted = add(point, shift);
      positions.set(
        leaders[k] < 0 ? shifted : add(shifted, crossings(add(points[leaders[k]], shift), placing.box), -1),
        3 * k,
      );
    }
    const squares = solute.reduce((sum, k) => sum + Math.hypot(...add(points[k], centre, -1)) ** 2, 0);
    return { positions, shift, spread: Math.sqrt(squares / solute.length) };
  };
}
