// A cartoon's surface, as 3Dmol.js shapes that are rewritten in place.
//
// 3Dmol.js's own cartoon is built anew for every frame, which is too slow to play. This writes into a shape's
// private geometry, so check it when 3Dmol.js's pinned version changes.

import type { GLShape, GLViewer } from "3dmol";
import type { Vector } from "../transport/protocol";
import type { Colour } from "./appearance";
import { ANGSTROM_PER_NM, cross } from "./camera";
import type { Section, Segment } from "./cartoon";
import type { Geometry, Group } from "./meshes";

const CORNERS = 8;
const RING = Array.from({ length: CORNERS }, (_, k) => {
  const angle = (2 * Math.PI * (k + 0.5)) / CORNERS;
  return [Math.cos(angle), Math.sin(angle)];
});
/** 3Dmol.js would split a shape of more. */
const MOST_VERTICES = 60_000;
const FRONT_SIDE = 0;

const geometryOf = (shape: GLShape): Geometry => (shape as unknown as { geo: Geometry }).geo;

/** Of a tube of that many rings, and then the centres of its two ends. */
function triangles(rings: number): number[] {
  const faces: number[] = [];
  const [end, last] = [rings * CORNERS, (rings - 1) * CORNERS];
  for (let k = 0; k < CORNERS; k++) {
    const next = (k + 1) % CORNERS;
    for (let a = 0, b = CORNERS; a < last; a = b, b += CORNERS)
      faces.push(a + k, a + next, b + k, a + next, b + next, b + k);
    faces.push(end, next, k, end + 1, last + k, last + next);
  }
  return faces;
}

function writeRing({ vertexArray, normalArray }: Group, vertex: number, section: Section): void {
  const { centre, along, across, width, thickness, square } = section;
  const up = cross(along, across);
  for (const [corner, [x, y]] of RING.entries()) {
    // Two vertices meet at each edge of a rectangle, with the normals of its two faces.
    const [u, v] = [width * (x + square * (Math.sign(x) - x)), thickness * (y + square * (Math.sign(y) - y))];
    const [nu, nv] =
      Math.abs(x) > Math.abs(y) ? [x, y * (1 - square)] : [x * (1 - square) * (thickness / width), y];
    for (let axis = 0, k = 3 * (vertex + corner); axis < 3; axis++, k++) {
      vertexArray[k] = (centre[axis] + u * across[axis] + v * up[axis]) * ANGSTROM_PER_NM;
      normalArray[k] = nu * across[axis] + nv * up[axis];
    }
  }
}

function writeSegment(group: Group, first: number, { sections, caps }: Segment, colour: Colour): void {
  const { vertexArray, normalArray, colorArray } = group;
  const end = first + sections.length * CORNERS;
  for (const [ring, section] of sections.entries()) writeRing(group, first + ring * CORNERS, section);
  for (const side of [0, 1]) {
    const { centre, along } = sections[side * (sections.length - 1)];
    // An end that does not show is drawn back inside the tube, where it cannot speckle the surface.
    const depth = caps[side] ? 0 : -0.01;
    const outward = along.map((x) => (side ? x : -x)) as Vector;
    for (let axis = 0, k = 3 * (end + side); axis < 3; axis++, k++) {
      vertexArray[k] = (centre[axis] + depth * outward[axis]) * ANGSTROM_PER_NM;
      normalArray[k] = outward[axis];
    }
  }
  for (let k = 3 * first; k < 3 * (end + 2); k++) colorArray[k] = colour[k % 3];
}

export class Ribbon {
  private shapes: GLShape[] = [];
  private builtFor: unknown[] = [];

  constructor(private readonly viewer: GLViewer) {}

  draw(segments: (Segment | undefined)[], colour: (residue: number) => Colour): void {
    const rings = segments.find(Boolean)?.sections.length ?? 0;
    const each = rings * CORNERS + 2;
    const perShape = Math.floor(MOST_VERTICES / each);
    // There is another renderer after a lost WebGL context.
    const wanted = [segments.length, rings, this.viewer.getRenderer()];
    if (wanted.some((value, k) => value !== this.builtFor[k])) {
      this.dispose();
      this.builtFor = wanted;
      for (let start = 0; rings && start < segments.length; start += perShape) {
        this.addShape(Math.min(perShape, segments.length - start), each, triangles(rings));
      }
      if (rings) this.viewer.render();
    }
    for (const [index, shape] of this.shapes.entries()) {
      const geometry = geometryOf(shape);
      const [group] = geometry.geometryGroups;
      for (let first = 0, residue = index * perShape; first < group.vertices; first += each, residue++) {
        const segment = segments[residue];
        if (segment) writeSegment(group, first, segment, colour(residue));
        else group.vertexArray.fill(0, 3 * first, 3 * (first + each));
      }
      geometry.verticesNeedUpdate = true;
    }
  }

  dispose(): void {
    for (const shape of this.shapes.splice(0)) {
      geometryOf(shape).dispose();
      this.viewer.removeShape(shape);
    }
    this.builtFor = [];
  }

  private addShape(residues: number, each: number, faces: number[]): void {
    const points = new Array(residues * each).fill({ x: 0, y: 0, z: 1 });
    const faceArr = Array.from({ length: residues }, (_, i) =>
      faces.map((vertex) => vertex + i * each),
    ).flat();
    const shape = this.viewer.addCustom({ vertexArr: points, normalArr: points, faceArr, side: FRONT_SIDE });
    shape.color = undefined; // or each `render` would paint it all one colour
    Object.assign(geometryOf(shape).geometryGroups[0], { lineidx: 0, lineArray: null }); // for wireframes only
    this.shapes.push(shape);
  }
}
