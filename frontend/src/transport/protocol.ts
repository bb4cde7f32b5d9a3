// What the kernel and a view say to each other. The other half is mdwidget/ui/transport/frames.py and stream.py.

import type { Layout } from "../scene/layout";

export type Vector = [number, number, number];
/** To reach an offset's nearest image, take off each vector in turn, as often as its plane measures. */
export type Images = [vector: Vector, plane: Vector][];

export interface Term {
  name: string;
  label: string;
  colour: string;
  on: boolean;
}

/** A toggle, at a time in ps. */
export interface Marker {
  time: number;
  name: string;
  on: boolean;
}

/** Comes with two buffers: float32 positions in nm, and float64 rows of [time, kinetic, ...terms]. */
export interface FrameHeader {
  sequence: number;
  /** Acknowledge once this many frames have come. */
  batch: number;
  playing: boolean;
  step: number;
  time: number;
  temperature: number;
  /** One vector per dimension. */
  box: Vector[] | null;
  images: Images;
  /** Under shear: the most tilted boxes, between which the box flips. */
  sweep: Vector[][];
  /** In nm: what was added to the positions to centre the solute, before any was wrapped around it. */
  shift: Vector;
  /** Which layout the positions are of. */
  layoutSerial: number;
  /** The rows replace all earlier ones, instead of following them. */
  fresh: boolean;
  terms: Term[];
  markers: Marker[];
  /** Of a branch: how it differs. */
  caption?: string;
  /** By feature. The numbers say which of the message's buffers are its own. */
  extras?: Record<string, { data: unknown; buffers: Record<string, number> }>;
}

/** What a feature attached to a frame. */
export interface Extra<Data = unknown> {
  data: Data;
  buffers: Record<string, ArrayBufferLike>;
}

/** Sends a message to every feature in the kernel. */
export type Send = (message: { type: string; [key: string]: unknown }) => void;

export interface Atoms {
  total: number;
  dimensions: 2 | 3;
  /** The atoms that no force moves, as uint32. */
  fixed: DataView;
}

export interface PlotStyle {
  kinetic: string;
  total: string;
  /** How many rows a plot holds. */
  rows: number;
}

/** Part of the widget's state, so that a view has something to show while the kernel is busy. */
export interface Opening {
  atoms: Atoms;
  plots: PlotStyle;
  header: FrameHeader;
  buffers: DataView[];
  /** The names of the controls that show. */
  controls: string[];
}

/** The Modes panel, also part of the state. It is empty while the panel is closed. */
export interface SpectrumState {
  busy?: boolean;
  summary?: string;
  caution?: string;
  /** Counts the spectra. It and the rest are absent until there is one. */
  serial?: number;
  /** In 1/cm, ascending: exactly 0 for a zero mode, negative for an imaginary one. */
  wavenumbers?: number[];
  before?: number[];
  /** The minimum: float32, in nm. */
  positions?: DataView;
  /** Whether the box is minimised too; absent in open space. And the box that this gave. */
  relaxBox?: boolean;
  cell?: Pick<Frame, "box" | "images">;
}

/** The chosen mode of spectrum `serial`, with its float32 displacements. Empty while there is none. */
export interface ModeState {
  serial: number;
  index: number;
  vector?: DataView;
}

export type Request =
  | { type: "hello" | "bye"; view: string }
  | { type: "gone" }
  | { type: "ack"; sequence: number }
  | { type: "relax-box"; on: boolean }
  | { type: "mode"; serial: number; index: number };

export interface Frame extends Omit<FrameHeader, "extras"> {
  positions: Float32Array;
  rows: Float64Array;
  extras: Record<string, Extra | undefined>;
  layout?: Layout;
  /** While comparing: the other branch at the same step. Its `fresh` is its own. */
  branch?: Frame;
}

/** A copy, because a buffer inside a websocket message need not be aligned. */
export function bytes(view: DataView): ArrayBufferLike {
  return view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
}

export function decode(header: FrameHeader, views: DataView[]): Frame {
  return assemble(header, views.map(bytes));
}

function assemble(header: FrameHeader, buffers: ArrayBufferLike[]): Frame {
  const extras: Frame["extras"] = {};
  for (const [name, { data, buffers: places }] of Object.entries(header.extras ?? {})) {
    const named = Object.entries(places).map(([key, place]) => [key, buffers[place]]);
    extras[name] = { data, buffers: Object.fromEntries(named) };
  }
  // Branch B is a whole frame inside this one, with its buffers in order.
  const other = extras.compare as Extra<FrameHeader> | undefined;
  const branch = other && assemble(other.data, Object.values(other.buffers));
  const [positions, rows] = [new Float32Array(buffers[0]), new Float64Array(buffers[1])];
  return { ...header, positions, rows, extras, branch };
}
