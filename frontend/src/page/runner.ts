// Plays the engine at a set pace for as long as the page is seen, and carries out commands between its steps.

import type { Marker } from "../transport/protocol";
import { Engine, type Pull, type Setup } from "./engine";
import type { Command, Report, Start } from "./messages";

/** All in ms. A chunk of steps is how long a tick may have to wait. */
const [FRAME_INTERVAL, CHUNK, LONGEST_CATCH_UP, RATE_WINDOW] = [1000 / 30, 20, 200, 1000];
/** The steps of the first chunk after a change. Later ones grow while it is stable. */
const FIRST_CHUNK = 16;
/** Of a chunk, however slow they are: its check costs up to one more. */
const FEWEST_STEPS = 4;
const UNACKNOWLEDGED = 2;

export class Runner {
  private readonly engine: Engine;
  private setup: Setup;
  private temperature: number;
  private pace: number;
  /** What has been asked for since the last cycle. Of each kind only the last counts. */
  private wanted: { setup?: Setup; reset?: boolean; temperature?: number } = {};
  private pull?: Pull;
  private singleSteps = 0;
  private playing = true;
  private watched = false;
  private notice: Report["notice"] = null;
  private markers: Marker[] = [];
  private fresh = true;
  private urgent = true;
  private sent = { sequence: 0, acknowledged: 0, at: -Infinity, step: -1 };
  private owed = 0;
  private owedAt = 0;
  private affordable = FEWEST_STEPS;
  private mostSteps = FIRST_CHUNK;
  private counted = { steps: 0, since: 0 };
  private rate: number | null = null;

  constructor(
    private readonly start: Start,
    private readonly send: (report: Report) => void,
  ) {
    ({ setup: this.setup, temperature: this.temperature, pace: this.pace } = start);
    this.engine = new Engine(start.recording, start.blobs, start.setup);
  }

  receive(command: Command): void {
    const { wanted } = this;
    switch (command.type) {
      case "ack":
        this.sent.acknowledged = command.sequence;
        return;
      case "pull":
        this.pull = command;
        return;
      case "release":
        this.pull = undefined;
        return;
      case "pace":
        this.pace = command.pace;
        return;
      case "hello":
      case "bye":
      case "gone":
        this.watched = command.type === "hello";
        this.sent.acknowledged = this.sent.sequence;
        this.restartClocks();
        break;
      case "play":
      case "pause":
      case "step":
        this.playing = command.type === "play";
        this.singleSteps += Number(command.type === "step");
        if (this.playing) this.notice = null;
        this.restartClocks();
        break;
      case "reset":
        this.wanted = { setup: command.setup, reset: true };
        this.singleSteps = 0;
        break;
      case "setup":
        wanted.setup = command.setup;
        break;
      case "temperature":
        wanted.temperature = command.kelvin;
    }
    this.urgent = true;
  }

  /** Returns the ms until the next is due, or Infinity if only a command can make it so. */
  cycle(): number {
    const changed = this.change();
    if (!this.watched) return Infinity;
    if (this.singleSteps) this.singleSteps -= this.advance(this.singleSteps) ?? this.singleSteps;
    else if (this.playing && !changed) this.play();
    const wait = (): number => this.sent.at + FRAME_INTERVAL - performance.now();
    const isDue = this.urgent || (this.engine.step !== this.sent.step && wait() <= 0);
    if (
      isDue &&
      !this.singleSteps &&
      this.sent.sequence - this.sent.acknowledged < UNACKNOWLEDGED + Number(this.urgent)
    )
      this.report();
    if (this.singleSteps || (this.playing && this.owed >= 1)) return 0;
    return this.playing ? (wait() > 0 ? wait() : FRAME_INTERVAL) : Infinity;
  }

  private restartClocks(): void {
    this.owedAt = performance.now();
    this.counted = { steps: 0, since: this.owedAt };
    this.owed = 1;
  }

  private change(): boolean {
    const { engine, wanted, setup: before } = this;
    const { setup = before, reset, temperature } = wanted;
    this.wanted = {};
    if (!wanted.setup && temperature === undefined) return false;
    const blownUp = this.notice === "blown up";
    this.setup = setup;
    this.notice = blownUp && !wanted.setup ? this.notice : null;
    this.mostSteps = FIRST_CHUNK;
    this.playing ||= blownUp && !this.notice;
    if (reset) {
      engine.reset(setup);
      [this.temperature, this.fresh, this.markers] = [this.start.temperature, true, []];
    } else if (wanted.setup) this.switchTo(setup, before);
    this.temperature = temperature ?? this.temperature;
    // The last stable state before a blow-up is too hot already.
    if (temperature !== undefined || (blownUp && !reset)) engine.setTemperature(this.temperature);
    return true;
  }

  private switchTo(setup: Setup, before: Setup): void {
    const { engine } = this;
    engine.use(setup);
    const { time } = engine.read();
    const toggled = [...setup.ticks.keys()].filter((k) => setup.ticks[k] !== before.ticks[k]);
    this.markers.push(...toggled.map((k) => ({ time, name: this.start.names[k], on: setup.ticks[k] })));
    const back = toggled.filter((k) => setup.ticks[k]);
    const slid = JSON.stringify(setup.numbers) !== JSON.stringify(before.numbers);
    for (const term of back.length || !slid ? back : [-1]) if (engine.relax(term)) this.notice = "restarted";
  }

  private play(): void {
    const now = performance.now();
    const due = (Math.min(now - this.owedAt, LONGEST_CATCH_UP) * this.pace) / 1000 || 0;
    this.owed = Math.min(this.owed + due, (this.affordable * LONGEST_CATCH_UP) / CHUNK);
    this.owedAt = now;
    if (this.owed < 1) return;
    const taken = this.advance(Math.floor(this.owed)) ?? 0;
    this.owed -= taken;
    this.counted.steps += taken;
    const span = performance.now() - this.counted.since;
    if (span < RATE_WINDOW) return;
    this.rate = (1000 * this.counted.steps) / span;
    this.counted = { steps: 0, since: performance.now() };
  }

  /** One chunk. Returns its steps, or nothing if the run has blown up. */
  private advance(most: number): number | undefined {
    const { engine } = this;
    const [steps, from, began] = [
      Math.min(most, this.affordable, this.mostSteps),
      engine.step,
      performance.now(),
    ];
    engine.pull(this.pull);
    if (!engine.run(steps)) {
      this.mostSteps = Math.ceil(steps / 4); // it is approached in ever shorter chunks
      if (steps > 1) return 0;
      [this.playing, this.notice, this.urgent] = [false, "blown up", true];
      return undefined;
    }
    const taken = engine.step - from;
    const fitting = (CHUNK * taken) / Math.max(performance.now() - began, 1);
    if (fitting > this.affordable || taken === this.affordable)
      this.affordable = Math.max(FEWEST_STEPS, Math.ceil(fitting));
    this.mostSteps += taken;
    return taken;
  }

  private report(): void {
    const { playing, fresh, setup, markers, rate, notice, sent } = this;
    const reading = this.engine.read();
    // Frames keep their rhythm, though each comes at the end of a chunk.
    const at = Math.max(Math.min(sent.at + FRAME_INTERVAL, performance.now()), performance.now() - CHUNK);
    this.sent = { ...sent, sequence: sent.sequence + 1, at, step: reading.step };
    this.send({ ...reading, sequence: this.sent.sequence, playing, fresh, setup, markers, rate, notice });
    [this.fresh, this.urgent, this.markers] = [false, false, []];
  }
}
