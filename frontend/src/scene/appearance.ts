// How a frame's atoms are to be drawn. The other half is mdwidget/ui/panels/view.py.

import type { Frame, Vector } from "../transport/protocol";
import type { Quaternion } from "./camera";
import type { Layout } from "./layout";

/** Red, green and blue, from 0 to 1. */
export type Colour = Vector;

export type Wall = { colour: string } & (
  | { low: (number | null)[]; high: (number | null)[] }
  | { centre: Vector; radius: number }
);

/** With a title alone, there are no values to show. */
export interface Bar {
  title: string;
  low?: number;
  high?: number;
  /** In place of the numbers. */
  ends?: [string, string];
  colours?: string[];
}

export type Style = "cartoon" | "cartoon and sticks" | "sticks" | "balls";

interface Settings {
  style: Style;
  /** A multiple of each atom's radius. */
  size: number;
  flat: boolean;
  /** Counts the presses of Recentre. */
  recentred: number;
  drag: boolean;
  /** In open space: two corners of the least to keep in view. */
  bounds: [Vector, Vector] | null;
  walls: Wall[];
  /** Whether the box and the walls show. */
  outlined: boolean;
  /** Around the solute, if the view is to frame that and not the box. A fresh frame says from which side. */
  focus?: { centre: Vector; radius: number; rotation?: Quaternion };
  bar?: Bar;
  /** In place of a bar: what each colour of an atom or a residue means. */
  key?: { label: string; colour: string }[];
  /** While the perfect crystal or its surfaces are hidden: what the legend says of that. */
  hiding?: string;
  /** While contacts show: whether the system can have each kind. */
  contacts?: { hydrogenBonds: boolean; saltBridges: boolean };
  /** In kJ/mol/nm, of a full-length arrow. */
  force?: number;
}

export interface AtomStyle extends Settings {
  layout: Layout;
  colour(atom: number): Colour;
  residueColour(residue: number): Colour;
  /** Of each residue: see cartoon.ts. */
  structure?: Uint8Array;
  /** Pairs of drawn atoms. */
  bonds: Uint16Array;
  hydrogenBonds: Uint16Array;
  saltBridges: Uint16Array;
  /** In 127ths of `force`. */
  forces?: Int8Array;
  /** In open space, if only some atoms are drawn: the positions of a sample of all. */
  whole?: Float32Array;
}

export function rgb(hex: string): Colour {
  return [1, 3, 5].map((start) => Number.parseInt(hex.slice(start, start + 2), 16) / 255) as Colour;
}

const ramps = new Map<string, Colour[]>();

/** 256 colours through evenly spaced stops. */
export function ramp(stops: string[]): Colour[] {
  const known = ramps.get(String(stops));
  if (known) return known;
  const colours = Array.from({ length: 256 }, (_, shade) => {
    const place = (shade / 255) * (stops.length - 1);
    const [from, to] = [rgb(stops[Math.floor(place)]), rgb(stops[Math.ceil(place)])];
    return from.map((value, k) => value + (place % 1) * (to[k] - value)) as Colour;
  });
  ramps.set(String(stops), colours);
  return colours;
}

/** A `plain` style has nothing that the run's motion gives: no colours by atom, no forces and no contacts. */
export function styleOf(frame: Frame, plain = false): AtomStyle {
  const { layout, extras } = frame;
  if (!extras.view || !layout) throw new Error("a frame came without its view settings");
  const { buffers } = extras.view;
  const settings = { ...(extras.view.data as Settings) };
  if (plain) settings.force = settings.contacts = undefined;
  if (plain && buffers.shades) settings.bar = settings.key = undefined;
  const pairs = (name: string): Uint16Array => new Uint16Array(buffers[name] ?? new ArrayBuffer(0));
  return {
    ...settings,
    ...colouring(settings, layout, buffers),
    layout,
    structure: buffers.structure && new Uint8Array(buffers.structure),
    bonds: pairs("bonds"),
    hydrogenBonds: pairs("hydrogen_bonds"),
    saltBridges: pairs("salt_bridges"),
    forces: buffers.forces && new Int8Array(buffers.forces),
    whole: buffers.whole && new Float32Array(buffers.whole),
  };
}

function colouring(
  { style, bar, key }: Settings,
  { elements, kinds, polymer }: Layout,
  buffers: Record<string, ArrayBufferLike>,
): Pick<AtomStyle, "colour" | "residueColour"> {
  const usual = elements.map(({ colour }) => rgb(colour));
  const byElement = (atom: number): Colour => usual[kinds[atom]];
  const palette = bar?.colours ? ramp(bar.colours) : key?.map(({ colour }) => rgb(colour));
  if (!palette)
    return { colour: byElement, residueColour: (residue) => byElement(polymer?.trace[residue] ?? 0) };
  const [shades, ofResidues] = [buffers.shades, buffers.residue_shades].map((b) => b && new Uint8Array(b));
  const residueColour = (residue: number): Colour => palette[ofResidues[residue]];
  if (shades) return { colour: (atom) => palette[shades[atom]], residueColour };
  // A residue's colour is on its ribbon, or else on its sticks' carbons, or on all its balls.
  const colour = (atom: number): Colour => {
    const residue = polymer?.residues[atom] ?? -1;
    const takes = style === "balls" || (style === "sticks" && elements[kinds[atom]].symbol === "C");
    return takes && residue >= 0 ? residueColour(residue) : byElement(atom);
  };
  return { colour, residueColour };
}
