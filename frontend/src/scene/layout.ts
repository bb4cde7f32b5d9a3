// Which atoms the frames hold, and what they are. The other half is mdwidget/ui/transport/layout.py.
//
// It comes only with a fresh frame and when it changes, so each frame is given the last one.

import type { Extra, Frame } from "../transport/protocol";
import type { Polymer } from "./cartoon";

type Column = "names" | "residue_names" | "residue_ids" | "insertion_codes" | "chains";

interface Data {
  elements: { symbol: string; colour: string }[];
  /** How many atoms the user has hidden. */
  hidden: number;
  /** The part of the rest that is drawn, with its thickness in nm. With no axis it is a patch of a plane. */
  slice: { axis: string | null; thickness?: number } | null;
  /** The distinct values of each column. A buffer of the same name has each atom's uint16 place among them. */
  labels?: Record<Column, (string | number)[]>;
}

export interface Layout extends Omit<Data, "labels"> {
  serial: number;
  /** Per drawn atom: its place in `elements`, and its radius in nm at full size. */
  kinds: Uint16Array;
  radii: Float32Array;
  /** Each drawn atom's index in the system, unless all are drawn. */
  ids?: Uint32Array;
  polymer?: Polymer;
  /** Of a drawn atom, if there are residues: such as "TRP 6, chain A", and "NE1". */
  name?(atom: number): [residue: string, atom: string];
}

export function polymerOf(buffers: Extra["buffers"]): Polymer {
  const [trace, bases, residues] = [buffers.trace, buffers.bases, buffers.residues].map(
    (b) => new Int32Array(b),
  );
  return {
    trace,
    bases,
    residues,
    joined: new Uint8Array(buffers.joined),
    roles: new Uint8Array(buffers.roles),
  };
}

function layoutOf(serial: number, { data: { labels, ...data }, buffers }: Extra<Data>): Layout {
  const name = (tables: Record<Column, (string | number)[]>) => (atom: number) => {
    const label = (column: Column): string => String(tables[column][new Uint16Array(buffers[column])[atom]]);
    const chain = label("chains") && `, chain ${label("chains")}`;
    const residue = `${label("residue_names")} ${label("residue_ids")}${label("insertion_codes")}${chain}`;
    return [residue, label("names")] as [string, string];
  };
  return {
    ...data,
    serial,
    kinds: new Uint16Array(buffers.kinds),
    radii: new Float32Array(buffers.radii),
    ids: buffers.ids && new Uint32Array(buffers.ids),
    polymer: buffers.trace && polymerOf(buffers),
    name: labels && name(labels),
  };
}

/** An atom's place among the drawn ones, or -1. */
export const placeOf = ({ ids }: Layout, atom: number): number => ids?.indexOf(atom) ?? atom;

/** Of vectors for all atoms, those of the drawn ones. */
export function drawnPart({ ids }: Layout, vectors: Float32Array): Float32Array {
  if (!ids) return vectors;
  return Float32Array.from(
    { length: 3 * ids.length },
    (_, k) => vectors[3 * ids[Math.floor(k / 3)] + (k % 3)],
  );
}

export class Layouts {
  /** Of branches A and B. */
  private readonly last: (Layout | undefined)[] = [];

  /** Call with every frame. One that was under way when this view began to watch may be left without. */
  attach(frame: Frame): void {
    for (const [branch, own] of [frame, frame.branch].entries()) {
      if (!own) continue;
      const extra = own.extras.layout as Extra<Data> | undefined;
      if (extra) this.last[branch] = layoutOf(own.layoutSerial, extra);
      if (this.last[branch]?.serial === own.layoutSerial) own.layout = this.last[branch];
    }
  }
}
