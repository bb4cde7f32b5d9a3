// What lies under the pointer.

import type { Vector } from "../transport/protocol";
import { add, at } from "./camera";
import { Role } from "./cartoon";
import type { Shown } from "./drag";

/** Along a stick, the shares of the way at which it is tested. */
const ALONG = [0.2, 0.4, 0.6, 0.8];

/**
 * The foremost atom at that pixel, or else the nearest within `slack` pixels, as its place among the drawn ones.
 * On a cartoon it is the residue's alpha carbon, or C4'.
 */
export function drawnAtomAt(
  { lens, style, picture }: Shown,
  x: number,
  y: number,
  slack: number,
): number | undefined {
  const { places, radii, sticks, segments, rungs } = picture;
  let best = { atom: -1, gap: slack, depth: -Infinity };

  function test(atom: number, centre: Vector, radius: number): void {
    const seen = lens.project(centre);
    const away = Math.hypot(seen.x - x, seen.y - y) / seen.scale;
    const gap = Math.max(0, away - radius) * seen.scale;
    const depth = seen.depth + Math.sqrt(Math.max(0, radius * radius - away * away));
    const better = gap < best.gap || (gap === best.gap && depth > best.depth);
    if (seen.scale > 0 && better) best = { atom, gap, depth };
  }

  for (const [atom, radius] of radii.entries()) if (radius) test(atom, at(places, atom), radius);
  for (let k = 0; style.style !== "balls" && k < style.bonds.length; k += 2) {
    const [i, j] = [style.bonds[k], style.bonds[k + 1]];
    if (style.layout.polymer?.roles[i] === Role.water) continue; // too thin to hit, and too many to try
    const [from, radius] = [at(places, i), Math.min(sticks[i], sticks[j])];
    const along = add(at(places, j), from, -1);
    if (radius && Math.hypot(...along) < 0.3)
      for (const t of ALONG) test(t < 0.5 ? i : j, add(from, along, t), radius);
  }
  for (const [residue, atom] of style.layout.polymer?.trace.entries() ?? []) {
    for (const part of [segments[residue], rungs[residue]]) {
      for (const { centre, width } of part?.sections ?? []) test(atom, centre, Math.max(0.85 * width, 0.045));
    }
  }
  return best.atom < 0 ? undefined : best.atom;
}
