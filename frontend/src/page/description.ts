// All that a page holds. The other half is mdwidget/ui/page/document.py.

import type { FrameHeader, PlotStyle } from "../transport/protocol";
import type { Recording } from "./engine";
import type { Placing } from "./placing";

export interface Slider {
  label: string;
  tooltip: string;
  unit: string;
  whole: boolean;
  /** Whether it needs `Setup.explicit`. */
  ofAtoms: boolean;
  value: number;
  low: number;
  high: number;
  place: number;
}

export type Shape = Record<string, number | (number | null)[]>;

export interface Card {
  description: string;
  /** Markup. */
  formula: string;
  scope: string;
  sliders: Slider[];
  /** Of walls or a container: as they open, and at both ends of each slider. */
  wall: { shape: Shape; ends: [Shape, Shape][] } | null;
}

/** The widget's opening frame. A number that is no count stands for that blob. */
export interface View {
  atoms: { total: number; dimensions: 2 | 3; fixed: number };
  plots: PlotStyle;
  header: FrameHeader;
  buffers: number[];
  /** The sticks that always show, and those that each term adds. */
  bonds: number;
  bondsOfTerms: number[];
  placing: Placing;
}

export interface Variable {
  name: string;
  unit: string;
  periodic: boolean;
}

export interface Description {
  title: string;
  caption: string;
  precision: string;
  controls: string[];
  view: View;
  cards: Card[];
  observed: Variable[];
  /** It is `held` by a thermostat. The slider goes to `end`, and a typed one up to `most`. */
  temperature: { value: number; held: boolean; least: number; end: number; most: number; digits: number };
  /** In ps a second. */
  speeds: number[];
  speed: number;
  dt: number;
  /** Lines of markup, and those of each layer's source. The last source is the step's. */
  listings: { lines: string[]; sources: number[][] };
  recording: Recording;
  /** Of the view's blobs, and of the engine's. */
  sizes: number[][];
}

export type Blobs = Uint8Array<ArrayBuffer>[];

export async function unpack(base64: string): Promise<[Description, ...Blobs[]]> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) packed[k] = text.charCodeAt(k);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const content = await new Response(stream).arrayBuffer();
  let end = 4;
  const next = (size: number): Uint8Array<ArrayBuffer> => {
    end += size;
    return new Uint8Array(content.slice(end - size, end));
  };
  const description: Description = JSON.parse(
    new TextDecoder().decode(next(new DataView(content).getUint32(0, true))),
  );
  return [description, ...description.sizes.map((sizes) => sizes.map(next))];
}
