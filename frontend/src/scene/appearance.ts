// How a frame's atoms are to be drawn. The other half is mdwidget/ui/panels/view.py.

import { type Atoms, bytes, type Frame, type Vector } from "../transport/protocol";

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
  colours?: string[];
}

interface Settings {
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
  bar?: Bar;
  /** In kJ/mol/nm, of a full-length arrow. */
  force?: number;
}

export interface AtomStyle extends Settings {
  /** In nm, at full size. */
  radii: Float32Array;
  colour(atom: number): Colour;
  /** Pairs of drawn atoms. */
  bonds: Uint16Array;
  /** In 127ths of `force`. */
  forces?: Int8Array;
  /** In a slab: each drawn atom's index in the system. */
  ids?: Uint32Array;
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

/** A `plain` style has no colour bar and no forces. */
export function styleOf(frame: Frame, atoms: Atoms, plain = false): AtomStyle {
  const extra = frame.extras.view;
  if (!extra) throw new Error("a frame came without its view settings");
  const settings = { ...(extra.data as Settings), ...(plain && { bar: undefined, force: undefined }) };
  const { buffers } = extra;
  const stops = settings.bar?.colours;
  const palette = stops ? ramp(stops) : atoms.elements.map(({ colour }) => rgb(colour));
  const places = stops
    ? new Uint8Array(buffers.shades)
    : new Uint16Array(buffers.kinds ?? bytes(atoms.kinds));
  return {
    ...settings,
    radii: new Float32Array(buffers.radii ?? bytes(atoms.radii)),
    colour: (atom) => palette[places[atom]],
    bonds: buffers.bonds ? new Uint16Array(buffers.bonds) : new Uint16Array(),
    forces: buffers.forces && new Int8Array(buffers.forces),
    ids: buffers.ids && new Uint32Array(buffers.ids),
  };
}
