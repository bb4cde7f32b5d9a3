// The live energy plots: a strip for each term, for the kinetic energy and for the total.
//
// On one shared axis a term of -370 kJ/mol would flatten a neighbour of 15, so each has its own scale.

import { append, onResize } from "../dom";
import type { Frame, Marker, PlotStyle, Term } from "../transport/protocol";
import { Strip, TIME_AXIS_HEIGHT, type Timeline, type Trace, type Values } from "./strip";
import type { Theme } from "./theme";

const LEAST_STRIP_HEIGHT = 36;
/** The page selector and the heading. */
const HEADING_HEIGHT = 52;
/** The stage grows to show this many strips. More than that scroll. */
const MOST_STRIPS_IN_VIEW = 16;
/** In ms: the curves creep, so a third of the frame rate is smooth enough. */
const REDRAW_INTERVAL = 80;
/** The total's scale spans at least this share of the kinetic energy, so that a conserved total looks flat. */
const TOTAL_SPAN = 0.1;

/** The latest energies of one simulation. */
class Log {
  terms: Term[] = [];
  markers: Marker[] = [];
  times: number[] = [];
  /** The terms, kinetic, total. */
  private columns: Values[] = [];

  constructor(private readonly mostRows: number) {}

  take({ fresh, terms, markers, rows }: Frame): void {
    const width = terms.length + 2;
    if (fresh || this.columns.length !== width) {
      this.times = [];
      this.markers = [];
      this.columns = Array.from({ length: width }, () => []);
    }
    this.terms = terms;
    for (let start = 0; start < rows.length; start += width) {
      const [time, kinetic, ...energies] = rows.subarray(start, start + width);
      const total = energies.reduce((sum, energy) => sum + (Number.isNaN(energy) ? 0 : energy), kinetic);
      this.times.push(time);
      [...energies, kinetic, total].forEach((value, i) => {
        this.columns[i].push(Number.isFinite(value) ? value : null);
      });
    }
    const excess = this.times.length - this.mostRows;
    for (const column of [this.times, ...this.columns]) column.splice(0, excess);
    this.markers = [...this.markers, ...markers].filter(({ time }) => time >= this.times[0]);
  }

  /** A trace for each of these terms, then the kinetic energy and the total. */
  traces(terms: Term[]): Trace[] {
    const { times, columns } = this;
    const ofTerms = terms.map(({ name }) => {
      const index = this.terms.findIndex((term) => term.name === name);
      return { times, values: columns[index] ?? times.map(() => null), on: this.terms[index]?.on ?? false };
    });
    return [...ofTerms, ...columns.slice(-2).map((values) => ({ times, values, on: true }))];
  }
}

export class Energies {
  readonly element: HTMLElement;
  private readonly body: HTMLElement;
  private readonly main: Log;
  private branch: Log | null = null;
  private strips: Strip[] = [];
  /** Of both branches. */
  private terms: Term[] = [];
  private timer = 0;

  constructor(
    private readonly stage: HTMLElement,
    parent: HTMLElement,
    private readonly theme: Theme,
    private readonly style: PlotStyle,
    signal: AbortSignal,
  ) {
    this.main = new Log(style.rows);
    this.element = append(parent, "mdw-energies");
    const top = append(this.element, "mdw-energies-top");
    append(top, "mdw-heading", "Energy per atom (kJ/mol) against time (ps)");
    branchKey(top);
    this.body = append(this.element, "mdw-strips");
    // Not at once: a scroll bar that then comes or goes is another resize, which Firefox reports as an error.
    onResize(this.body, signal, () => requestAnimationFrame(() => signal.aborted || this.resize()));
    signal.addEventListener("abort", () => {
      clearTimeout(this.timer);
      for (const strip of this.strips) strip.destroy();
    });
  }

  take(frame: Frame): void {
    this.main.take(frame);
    this.branch = frame.branch ? (this.branch ?? new Log(this.style.rows)) : null;
    if (frame.branch) this.branch?.take(frame.branch);
    const added = frame.branch?.terms.filter(({ name }) => !frame.terms.some((t) => t.name === name)) ?? [];
    const terms = [...frame.terms, ...added];
    const identity = (list: Term[]): string => JSON.stringify(list.map((t) => [t.name, t.label, t.colour]));
    const changed = this.strips.length === 0 || identity(terms) !== identity(this.terms);
    this.terms = terms;
    if (changed) this.build();
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      this.draw();
    }, REDRAW_INTERVAL);
  }

  draw(): void {
    const { terms, main, branch } = this;
    const { times } = main;
    if (times.length === 0 || this.element.hidden) return;
    const [start, now] = [times[0], times[times.length - 1]];
    // A young plot leaves room to grow into; a full one scrolls.
    const room = Math.max(1, this.style.rows / 3 / times.length);
    const colours = new Map(terms.map(({ name, colour }) => [name, colour]));
    const markers = [...main.markers, ...(branch?.markers ?? [])];
    const timeline: Timeline = {
      times,
      range: [start, start + ((now - start) * room || 1)],
      axis: Math.max(...this.strips.map(({ axis }) => axis)),
      markers: markers.map((marker) => ({ ...marker, colour: colours.get(marker.name) ?? "grey" })),
    };
    const [own, other] = [main.traces(terms), branch?.traces(terms)];
    const totalSpan = TOTAL_SPAN * (own[terms.length].values.at(-1) ?? 0);
    this.strips.forEach((strip, i) => {
      strip.show(timeline, own[i], other?.[i], i > terms.length ? totalSpan : 0);
    });
  }

  private build(): void {
    const { body, theme } = this;
    for (const strip of this.strips) strip.destroy();
    this.strips = [
      ...this.terms.map(({ label, colour, name }) => new Strip(body, theme, label, colour, name)),
      new Strip(body, theme, "Kinetic", this.style.kinetic, null),
      new Strip(body, theme, "Total", this.style.total, null, true),
    ];
    const needed = Math.min(this.strips.length, MOST_STRIPS_IN_VIEW) * LEAST_STRIP_HEIGHT;
    this.stage.style.setProperty("--mdw-plots", `${needed + HEADING_HEIGHT + TIME_AXIS_HEIGHT}px`);
    this.resize();
  }

  private resize(): void {
    const { clientWidth, clientHeight } = this.body;
    if (clientWidth === 0) return;
    const height = Math.floor((clientHeight - TIME_AXIS_HEIGHT) / this.strips.length);
    for (const strip of this.strips) strip.resize(clientWidth, Math.max(LEAST_STRIP_HEIGHT, height));
  }
}

/** Says which line is which branch. It shows only while two are compared. */
export function branchKey(parent: HTMLElement): void {
  const key = append(parent, "mdw-branch-key");
  append(key, "mdw-curve-key", "A");
  append(key, "mdw-curve-key mdw-curve-dashed", "B");
}
