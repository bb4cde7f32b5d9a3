// What a page and its worker say to each other.

import type { Marker } from "../transport/protocol";
import type { Pull, Reading, Recording, Setup } from "./engine";

export interface Start {
  type: "start";
  recording: Recording;
  blobs: Uint8Array<ArrayBuffer>[];
  setup: Setup;
  names: string[];
  temperature: number;
  /** In steps a second, as in the command. */
  pace: number;
}

export type Command =
  | { type: "hello" | "bye" | "gone" | "play" | "pause" | "step" | "release" }
  | { type: "ack"; sequence: number }
  | { type: "setup" | "reset"; setup: Setup }
  | { type: "temperature"; kelvin: number }
  | { type: "pace"; pace: number }
  | ({ type: "pull" } & Pull);

export interface Report extends Reading {
  sequence: number;
  playing: boolean;
  /** The plots start again. */
  fresh: boolean;
  setup: Setup;
  markers: Marker[];
  /** Steps a second, once that is known. */
  rate: number | null;
  /** Whether it has blown up, or the atoms have had to start afresh, with no change since. */
  notice: "blown up" | "restarted" | null;
}
