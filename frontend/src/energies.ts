// The live energy plots: a strip for each term, for the kinetic energy and for the total.
//
// On one shared axis a term of -370 kJ/mol would flatten a neighbour of 15, so each has its own scale.

import { append, onResize } from "./dom";
import type { Frame, Marker, PlotStyle, Term } from "./protocol";
import { Strip, TIME_AXIS_HEIGHT, type Timeline, type Values } from "./strip";

const LEAST_STRIP_HEIGHT = 38;
const HEADING_HEIGHT = 22;
/** The stage grows to show this many strips. More than that scroll. */
const MOST_STRIPS_IN_VIEW = 16;
/** In ms: the curves creep, so a third of the frame rate is smooth enough. */
const REDRAW_INTERVAL = 80;
/** The total's scale spans at least this share of the kinetic energy, so that a conserved total looks flat. */
const TOTAL_SPAN = 0.1;

export class Energies {
  private readonly body: HTMLElement;
  private strips: Strip[] = [];
  private terms: Term[] = [];
  private markers: Marker[] = [];
  private times: number[] = [];
  /** One column per strip: the terms, kinetic, total. */
  private columns: Values[] = [];
  private timer = 0;

  constructor(
    private readonly parent: HTMLElement,
    private readonly style: PlotStyle,
    signal: AbortSignal,
  ) {
    const element = append(parent, "mdw-energies");
    append(element, "mdw-heading", "Energy per atom (kJ/mol) against time (ps)");
    this.body = append(element, "mdw-strips");
    onResize(this.body, signal, () => this.resize());
    signal.addEventListener("abort", () => {
      clearTimeout(this.timer);
      for (const strip of this.strips) strip.destroy();
    });
  }

  take({ fresh, terms, markers, rows }: Frame): void {
    const identity = (list: Term[]): string => JSON.stringify(list.map((t) => [t.name, t.label, t.colour]));
    const changed = this.strips.length === 0 || identity(terms) !== identity(this.terms);
    this.terms = terms;
    if (changed) this.build();
    if (fresh || changed) {
      this.times = [];
      this.markers = [];
      this.columns = this.strips.map(() => []);
    }
    const width = terms.length + 2;
    for (let start = 0; start < rows.length; start += width) {
      const [time, kinetic, ...energies] = rows.subarray(start, start + width);
      const total = energies.reduce((sum, energy) => sum + (Number.isNaN(energy) ? 0 : energy), kinetic);
      this.times.push(time);
      [...energies, kinetic, total].forEach((value, i) => {
        this.columns[i].push(Number.isFinite(value) ? value : null);
      });
    }
    const excess = this.times.length - this.style.rows;
    for (const column of [this.times, ...this.columns]) column.splice(0, excess);
    this.markers = [...this.markers, ...markers].filter(({ time }) => time >= this.times[0]);
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      this.draw();
    }, REDRAW_INTERVAL);
  }

  private build(): void {
    for (const strip of this.strips) strip.destroy();
    this.strips = [
      ...this.terms.map(({ label, colour, name }) => new Strip(this.body, label, colour, name)),
      new Strip(this.body, "Kinetic", this.style.kinetic, null),
      new Strip(this.body, "Total", this.style.total, null, true),
    ];
    const needed = Math.min(this.strips.length, MOST_STRIPS_IN_VIEW) * LEAST_STRIP_HEIGHT;
    this.parent.style.setProperty("--mdw-plots", `${needed + HEADING_HEIGHT + TIME_AXIS_HEIGHT}px`);
    this.resize();
  }

  private resize(): void {
    const { clientWidth, clientHeight } = this.body;
    if (clientWidth === 0) return;
    const height = Math.floor((clientHeight - TIME_AXIS_HEIGHT) / this.strips.length);
    for (const strip of this.strips) strip.resize(clientWidth, Math.max(LEAST_STRIP_HEIGHT, height));
  }

  private draw(): void {
    const { times, terms, columns } = this;
    if (times.length === 0) return;
    const [start, now] = [times[0], times[times.length - 1]];
    // A young plot leaves room to grow into; a full one scrolls.
    const room = Math.max(1, this.style.rows / 3 / times.length);
    const colours = new Map(terms.map(({ name, colour }) => [name, colour]));
    const timeline: Timeline = {
      times,
      range: [start, start + ((now - start) * room || 1)],
      markers: this.markers.map((marker) => ({ ...marker, colour: colours.get(marker.name) ?? "grey" })),
    };
    const totalSpan = TOTAL_SPAN * (columns[terms.length].at(-1) ?? 0);
    this.strips.forEach((strip, i) => {
      strip.show(timeline, columns[i], terms[i]?.on ?? true, i > terms.length ? totalSpan : 0);
    });
  }
}
