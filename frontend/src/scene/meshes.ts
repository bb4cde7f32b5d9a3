// Balls and sticks as 3Dmol.js models that are rewritten in place.
//
// The public way, `setFrame`, builds a new geometry of megabytes for every frame, which costs a third of the
// frame rate. This writes into the private one, so check it when 3Dmol.js's pinned version changes.

import type { AtomSpec, GLModel, GLViewer } from "3dmol";
import type { Vector } from "../transport/protocol";
import type { Colour } from "./appearance";
import { ANGSTROM_PER_NM } from "./camera";

/** Either shape is a square of four vertices and six indices, which a shader makes round. */
export interface Group {
  vertices: number;
  faceidx: number;
  vertexArray: Float32Array;
  normalArray: Float32Array;
  colorArray: Float32Array;
  radiusArray: Float32Array;
}

export interface Geometry {
  geometryGroups: Group[];
  verticesNeedUpdate: boolean;
  dispose(): void;
}

abstract class Mesh {
  private model?: GLModel;
  private capacity = 0;
  private groups: Group[] = [];
  private filling = 0;

  constructor(private readonly viewer: GLViewer) {}

  protected abstract placeholders(count: number): AtomSpec[];

  /** Empty it, with room for that many shapes. */
  begin(most: number): void {
    if (most > this.capacity) {
      this.dispose();
      this.capacity = most;
      this.model = this.viewer.addModel();
      this.model.addAtoms(this.placeholders(most));
      this.viewer.render();
    }
    // Looked up anew, since 3Dmol.js makes another after a lost WebGL context.
    this.groups = this.geometry()?.geometryGroups ?? [];
    this.filling = 0;
    for (const group of this.groups) group.faceidx = 0;
  }

  finish(): void {
    const geometry = this.geometry();
    if (geometry?.geometryGroups[0].faceidx) geometry.verticesNeedUpdate = true;
  }

  dispose(): void {
    this.geometry()?.dispose();
    if (this.model) this.viewer.removeModel(this.model);
  }

  /** Take the next square: its vertices are the four that end at `faceidx / 1.5`. */
  protected next(): Group {
    if (this.groups[this.filling].faceidx / 1.5 === this.groups[this.filling].vertices) this.filling++;
    const group = this.groups[this.filling];
    group.faceidx += 6;
    return group;
  }

  private geometry(): Geometry | undefined {
    const drawn = this.model as unknown as
      | { renderedMolObj?: { children: { geometry: Geometry }[] } }
      | undefined;
    return drawn?.renderedMolObj?.children[0].geometry;
  }
}

export class Balls extends Mesh {
  protected placeholders(count: number): AtomSpec[] {
    return Array.from({ length: count }, () => ({ x: 0, y: 0, z: 0, style: { sphere: { radius: 1e-3 } } }));
  }

  add(centre: Vector, radius: number, colour: Colour): void {
    const { faceidx, vertexArray, normalArray, colorArray } = this.next();
    const r = radius * ANGSTROM_PER_NM;
    for (let corner = 0, k = 2 * faceidx - 12; corner < 4; corner++, k += 3) {
      for (let axis = 0; axis < 3; axis++) {
        vertexArray[k + axis] = centre[axis] * ANGSTROM_PER_NM;
        colorArray[k + axis] = colour[axis];
      }
      normalArray[k] = corner < 2 ? -r : r;
      normalArray[k + 1] = corner % 3 ? -r : r;
    }
  }
}

export class Sticks extends Mesh {
  /** A chain. */
  protected placeholders(count: number): AtomSpec[] {
    const style = { stick: { radius: 1e-3, color: "#808080" } };
    return Array.from({ length: count + 1 }, (_, i) => ({ x: i, y: 0, z: 0, bonds: [i - 1, i + 1], style }));
  }

  add(from: Vector, to: Vector, radius: number, colour: Colour): void {
    const { faceidx, vertexArray, normalArray, colorArray, radiusArray } = this.next();
    for (let corner = 0, k = 2 * faceidx - 12; corner < 4; corner++, k += 3) {
      for (let axis = 0; axis < 3; axis++) {
        vertexArray[k + axis] = from[axis] * ANGSTROM_PER_NM;
        normalArray[k + axis] = to[axis] * ANGSTROM_PER_NM;
        colorArray[k + axis] = colour[axis];
      }
      // The sign of the blue says which end a corner is at.
      if (corner >= 2) colorArray[k + 2] = -Math.max(colour[2], 1e-4);
      radiusArray[k / 3] = (corner % 2 ? radius : -radius) * ANGSTROM_PER_NM;
    }
  }
}
