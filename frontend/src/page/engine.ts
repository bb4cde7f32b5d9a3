// Puts a tuple's layers in the memory, and calls the compiled loops, which do all the physics.
// The other half is mdwidget/backends/wasm.

import type { Vector } from "../transport/protocol";
import { type Image, Memory } from "./memory";

interface Group {
  terms: number[];
  /** For each geometry that holds molecules in shape, the other groups' terms that have it. */
  holders: number[][];
  /** By bits: each term's tick, whether each set of holders has one off, and then `Setup.explicit`. */
  layers: Record<number, number>;
}

type Entry = "resume" | "relax" | "run" | "set_temperature" | "grab" | "pull" | "release";

export interface Recording {
  base: Image;
  /** The words that a layer has not `changed` are the base's. */
  layers: (Image & { changed: number[] })[];
  groups: Group[];
  spring: number;
  observed: number | null;
  /** Each field's place in a state. */
  words: Record<string, number>;
  entries: Record<Entry, number>;
  fused: Record<number, number>;
  /** Its place among the numbers. */
  temperature: number;
}

export interface Setup {
  ticks: boolean[];
  /** The sliders' values, by their places among the numbers. */
  numbers: Record<number, number>;
  /** Whether terms have a sigma and an epsilon of their own, in place of the atoms'. */
  explicit: boolean;
}

export interface Pull {
  atom: number;
  start: Vector;
  to: Vector;
}

export interface Reading {
  step: number;
  time: number;
  temperature: number;
  kinetic: number;
  /** The terms', and then the observed variables' values. */
  energies: Float64Array;
  /** Unwrapped, in rows of four. */
  positions: Float64Array;
  /** Those of the ticked terms. */
  layers: number[];
}

function layerOf({ terms, holders, layers }: Group, { ticks, explicit }: Setup): number {
  const bits = [...terms.map((k) => ticks[k]), ...holders.map((own) => own.some((k) => !ticks[k])), explicit];
  return layers[bits.reduce((key, bit, k) => key | (Number(bit) << k), 0)];
}

export class Engine {
  private readonly memory: Memory;
  private state = 0;
  /** The base's state, before any layer was entered. */
  private baseWords = new BigInt64Array();
  private layers: number[] = [];
  private held?: Pull;

  constructor(
    private readonly recording: Recording,
    blobs: Uint8Array<ArrayBuffer>[],
    private setup: Setup,
  ) {
    this.memory = new Memory(blobs, recording.fused);
    this.reset(setup);
  }

  get step(): number {
    return this.whole("draw");
  }

  reset(setup: Setup): void {
    this.state = this.memory.loadBase(this.recording.base);
    this.baseWords = this.wordsAt(this.state).slice();
    this.held = undefined;
    this.use(setup);
  }

  use(setup: Setup): void {
    const { groups, layers, spring, observed } = this.recording;
    this.setup = setup;
    this.layers = [...new Set(groups.map((group) => layerOf(group, setup)))];
    const withForces = this.held ? [...this.layers, spring] : this.layers;
    this.memory.dropAllButBase();
    const states = [...withForces, ...(observed === null ? [] : [observed])].map((k) => this.add(layers[k]));
    new BigInt64Array(this.memory.buffer, this.whole("layers")).set(states.map(BigInt));
    this.set("n_layers", withForces.length);
    this.set("n_measured", states.length);
    for (const [place, value] of Object.entries(setup.numbers)) this.array("numbers")[Number(place)] = value;
    this.call("resume");
  }

  /** After `term` has come back, or with -1 after a slider. Returns whether the atoms started afresh. */
  relax(term: number): boolean {
    this.set("ticked", term);
    this.call("relax");
    return this.whole("has_restarted") !== 0;
  }

  setTemperature(kelvin: number): void {
    this.array("numbers")[this.recording.temperature] = kelvin;
    this.call("set_temperature");
  }

  /** Takes at most so many steps. If they blow up, it stays where it was and returns false. */
  run(steps: number): boolean {
    if (this.held) this.call("pull");
    this.set("steps_left", steps);
    this.call("run");
    return this.whole("has_failed") === 0;
  }

  /** With nothing, lets go. */
  pull(pull?: Pull): void {
    const before = this.held;
    if (before && pull && String([before.atom, before.start]) !== String([pull.atom, pull.start]))
      this.pull();
    const begins = pull && !this.held;
    this.held = pull;
    if (pull) {
      this.set("pulled", pull.atom);
      this.array("drag").set([...pull.to, 0, ...pull.start, 0]);
    }
    if (begins || (before && !pull)) {
      this.use(this.setup);
      this.call(begins ? "grab" : "release");
    }
  }

  read(): Reading {
    const { step, layers } = this;
    return {
      step,
      time: this.real("time_at_zero") + step * this.real("dt"),
      temperature: this.real("temperature"),
      kinetic: this.real("kinetic"),
      energies: this.array("energies").slice(0, this.whole("n_energies")),
      positions: this.array("kept_positions").slice(0, 4 * this.whole("n_atoms")),
      layers,
    };
  }

  private add(layer: Recording["layers"][number]): number {
    const state = this.memory.add(layer);
    const words = this.wordsAt(state);
    const swapped = new Int32Array(
      this.memory.buffer,
      this.whole("layer_words"),
      this.whole("n_layer_words"),
    );
    for (const word of swapped) if (!layer.changed.includes(word)) words[word] = this.baseWords[word];
    return state;
  }

  private call(entry: Entry): void {
    this.memory.kernel(this.recording.entries[entry])(this.state, 0n, 0n);
  }

  private wordsAt(state: number): BigInt64Array<ArrayBuffer> {
    return new BigInt64Array(this.memory.buffer, state, this.recording.base.segments[0][0] / 8);
  }

  private whole(field: string): number {
    return Number(this.wordsAt(this.state)[this.recording.words[field]]);
  }

  private set(field: string, value: number): void {
    this.wordsAt(this.state)[this.recording.words[field]] = BigInt(value);
  }

  private real(field: string): number {
    return new Float64Array(this.memory.buffer, this.state)[this.recording.words[field]];
  }

  /** Of doubles, with no end. */
  private array(field: string): Float64Array {
    return new Float64Array(this.memory.buffer, this.whole(field));
  }
}
