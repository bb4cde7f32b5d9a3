// A protein or a nucleic acid in a py3Dmol view. The other half is mdwidget/plotting/snapshot.py.
//
// The cartoon is the live view's. The atoms are an ordinary model with their names, which the user may restyle.

import type { GLViewer } from "3dmol";
import { rgb, type Style } from "./appearance";
import { ANGSTROM_PER_NM, add, at } from "./camera";
import { Cartoon } from "./cartoon";
import { depict } from "./depiction";
import { polymerOf } from "./layout";
import { addAmbientLight } from "./lighting";
import { Ribbon } from "./ribbon";

/** Of an atom's full radius. */
const SIZE = 0.6;
/** In nm. A longer bond has been switched off, or crosses a face of the box. */
const LONGEST_BOND = 0.45;

export interface Molecule {
  style: Style;
  /** In base64: those of `Polymer`, int32 pairs of `bonds`, and for each frame the residues' `structure`. */
  buffers: Record<string, string>;
  /** By secondary structure. */
  colours: string[];
  /** Per atom: its name, and its residue's name, id and chain. */
  labels: [string, string, number, string][];
}

export const unpacked = (text: string): ArrayBuffer =>
  Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;

/** Returns a function that draws the atoms where they are, with that frame's secondary structure. */
export function dress(viewer: GLViewer, molecule: Molecule): (frame: number) => void {
  const buffers = Object.fromEntries(
    Object.entries(molecule.buffers).map(([key, text]) => [key, unpacked(text)]),
  );
  const [polymer, pairs, colours] = [
    polymerOf(buffers),
    new Int32Array(buffers.bonds),
    molecule.colours.map(rgb),
  ];
  addAmbientLight(viewer);
  const atoms = viewer.selectedAtoms({});
  const spheres = atoms.map(({ style }) => style?.sphere ?? {});
  const layout = { polymer, radii: Float32Array.from(spheres, ({ radius = 0 }) => radius / ANGSTROM_PER_NM) };
  for (const [i, [atom, resn, resi, chain]] of molecule.labels.entries())
    Object.assign(atoms[i], { atom, resn, resi, chain, index: i });
  const [cartoon, ribbon, rungs] = [new Cartoon(), new Ribbon(viewer), new Ribbon(viewer)];
  let before: Float32Array | undefined;

  return (frame) => {
    const positions = Float32Array.from(
      atoms.flatMap(({ x = 0, y = 0, z = 0 }) => [x, y, z]),
      (x) => x / ANGSTROM_PER_NM,
    );
    const structure = new Uint8Array(buffers.structure, frame * polymer.trace.length, polymer.trace.length);
    const bonds: number[] = [];
    for (const atom of atoms) Object.assign(atom, { bonds: [], bondOrder: [] });
    for (let k = 0; k < pairs.length; k += 2) {
      if (Math.hypot(...add(at(positions, pairs[k]), at(positions, pairs[k + 1]), -1)) > LONGEST_BOND)
        continue;
      for (const end of [0, 1]) {
        atoms[pairs[k + end]].bonds?.push(pairs[k + 1 - end]);
        atoms[pairs[k + end]].bondOrder?.push(1);
        bonds.push(pairs[k + end]);
      }
    }
    const drawn = depict({ style: molecule.style, bonds, structure, layout }, positions, SIZE, cartoon);
    for (const [i, radius] of drawn.radii.entries()) {
      if (radius === before?.[i]) continue;
      const sized = (nm: number) => ({ color: spheres[i].color, radius: nm * ANGSTROM_PER_NM });
      atoms[i].style = radius ? { sphere: sized(radius), stick: sized(drawn.sticks[i]) } : {};
    }
    before = drawn.radii;
    void viewer.getModel().setFrame(0);
    ribbon.draw(drawn.segments, (residue) => colours[structure[residue]]);
    rungs.draw(drawn.rungs, (residue) => colours[structure[residue]]);
    viewer.render();
  };
}
