// The atoms as a 3Dmol.js model that can be moved in place.

import type { AtomSpec, GLModel, GLViewer } from "3dmol";
import { type Atoms, bytes } from "./protocol";

export const ANGSTROM_PER_NM = 10;
/** 3Dmol.js draws a sphere as a square whose four vertices all hold its centre. */
const VERTICES_PER_ATOM = 4;

interface Geometry {
  geometryGroups: { vertices: number; vertexArray: Float32Array }[];
  verticesNeedUpdate: boolean;
}

export class Spheres {
  private readonly model: GLModel;
  private readonly atoms: AtomSpec[];

  constructor(
    private readonly viewer: GLViewer,
    { elements, kinds, radii }: Atoms,
    readonly scale = 1,
  ) {
    const kind = new Uint16Array(bytes(kinds));
    const atoms = Array.from(new Float32Array(bytes(radii)), (radius, i): AtomSpec => {
      const { symbol, colour } = elements[kind[i]];
      const style = { sphere: { radius: scale * radius * ANGSTROM_PER_NM, color: colour } };
      return { elem: symbol, x: 0, y: 0, z: 0, style };
    });
    this.model = viewer.addModel();
    this.model.addAtoms(atoms);
    this.atoms = this.model.selectedAtoms({});
    viewer.render();
  }

  remove(): void {
    this.viewer.removeModel(this.model);
  }

  /**
   * Move the atoms, to positions in nm, and draw.
   *
   * The public way, `setFrame`, builds a new geometry of megabytes for every frame, which costs a third of
   * the frame rate. This writes into the private one, so check it when 3Dmol.js's pinned version changes.
   */
  move(positions: Float32Array): void {
    const drawn = this.model as unknown as { renderedMolObj: { children: { geometry: Geometry }[] } };
    const { geometry } = drawn.renderedMolObj.children[0];
    let first = 0;
    for (const { vertices, vertexArray } of geometry.geometryGroups) {
      for (let vertex = 0; vertex < vertices; vertex++) {
        const atom = first + Math.floor(vertex / VERTICES_PER_ATOM);
        for (let axis = 0; axis < 3; axis++) {
          vertexArray[3 * vertex + axis] = positions[3 * atom + axis] * ANGSTROM_PER_NM;
        }
      }
      first += vertices / VERTICES_PER_ATOM;
    }
    geometry.verticesNeedUpdate = true;
    // After a lost WebGL context, 3Dmol.js rebuilds the geometry from these.
    this.atoms.forEach((atom, i) => {
      atom.x = positions[3 * i] * ANGSTROM_PER_NM;
      atom.y = positions[3 * i + 1] * ANGSTROM_PER_NM;
      atom.z = positions[3 * i + 2] * ANGSTROM_PER_NM;
    });
    this.viewer.render();
  }
}
