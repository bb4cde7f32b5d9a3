// What stands for each atom in each style: a ball, the end of a stick, or a share of the cartoon.

import type { Images, Vector } from "../transport/protocol";
import type { AtomStyle } from "./appearance";
import { add, at } from "./camera";
import { type Cartoon, middleOf, Role, rung, type Segment } from "./cartoon";

/** Among balls: of the thinner atom's full radius. */
const BOND_RADIUS = 0.2;
/** In nm at full size: a stick, one of a side chain or a ligand beside a cartoon, and one of water. */
const [STICK, SIDE_CHAIN, LIGAND, WATER] = [0.036, 0.027, 0.05, 0.011];
/** Of its usual radius: a water with no hydrogens. */
const LONE_WATER = 0.45;

export interface Arrow {
  atom: number;
  /** A unit vector, and the length in nm beyond the atom's surface. */
  direction: Vector;
  length: number;
}

export interface Depiction {
  /** Where each atom is drawn. An alpha carbon is moved onto the ribbon, so that its side chain starts there. */
  places: Float32Array;
  /** In nm, of each atom's ball and of its sticks. Zero for an atom that the cartoon stands for. */
  radii: Float32Array;
  sticks: Float32Array;
  /** By residue. */
  segments: (Segment | undefined)[];
  rungs: (Segment | undefined)[];
}

export interface Picture extends Depiction {
  positions: Float32Array;
  arrows: Arrow[];
  images: Images;
  /** What the kernel added to the positions, to centre the solute. */
  shift: Vector;
}

type Wanted = Pick<AtomStyle, "style" | "structure" | "contacts"> & {
  bonds: Iterable<number>;
  layout: Pick<AtomStyle["layout"], "radii" | "polymer">;
};

/** `size` is a multiple of the full radii. `advance` is as for `Cartoon.shape`. */
export function depict(
  wanted: Wanted,
  positions: Float32Array,
  size: number,
  cartoon: Cartoon,
  advance?: number,
): Depiction {
  const { style, bonds, structure, contacts } = wanted;
  const { radii: full, polymer } = wanted.layout;
  if (style === "balls") {
    const share = Math.min(BOND_RADIUS, 0.7 * size);
    return {
      places: positions,
      radii: full.map((r) => r * size),
      sticks: full.map((r) => r * share),
      segments: [],
      rungs: [],
    };
  }
  const segments =
    style !== "sticks" && polymer && structure ? cartoon.shape(polymer, positions, structure, advance) : [];
  // A line to a side chain needs that side chain.
  const least = style === "cartoon and sticks" ? Role.apolar : contacts ? Role.polar : Infinity;
  const sticks = full.map((_, atom) => {
    const role = polymer?.roles[atom] ?? Role.other;
    if (polymer && segments[polymer.residues[atom]]) return role >= least ? SIDE_CHAIN * size : 0;
    return (role === Role.water ? WATER : segments.length ? LIGAND : STICK) * size;
  });
  const bonded = new Uint8Array(full.length);
  for (const atom of bonds) bonded[atom] = 1;
  const radii = sticks.map((stick, atom) =>
    bonded[atom] || !stick
      ? stick
      : full[atom] * size * (polymer?.roles[atom] === Role.water ? LONE_WATER : 1),
  );
  const places = segments.length ? positions.slice() : positions;
  for (const [residue, segment] of segments.entries()) {
    if (segment && polymer) places.set(middleOf(segment), 3 * polymer.trace[residue]);
  }
  const rungs = segments.map((segment, residue) => {
    const base = polymer?.bases[residue] ?? -1;
    return segment && base >= 0 && !radii[base] ? rung(segment, at(positions, base)) : undefined;
  });
  return { places, radii, sticks, segments, rungs };
}

/** Whether there is anything to see where this atom is. */
export function isVisible({ layout: { polymer } }: AtomStyle, { radii }: Depiction, atom: number): boolean {
  return radii[atom] > 0 || polymer?.trace[polymer.residues[atom]] === atom;
}

/** Where a line to an atom ends: at the atom, or else at the nearest point of its residue's ribbon. */
export function anchor(
  { layout: { polymer } }: AtomStyle,
  { places, radii, segments }: Depiction,
  atom: number,
): Vector {
  const place = at(places, atom);
  const segment = polymer && !radii[atom] ? segments[polymer.residues[atom]] : undefined;
  if (!segment) return place;
  const away = (point: Vector): number => Math.hypot(...add(point, place, -1));
  return segment.sections.map(({ centre }) => centre).reduce((a, b) => (away(b) < away(a) ? b : a));
}
