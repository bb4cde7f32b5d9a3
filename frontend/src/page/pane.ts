// A page's plots: the widget's energies, and each observed variable against time.

import { append, create, onResize } from "../dom";
import { Energies } from "../plots/energies";
import { Strip, TIME_AXIS_HEIGHT, type Values } from "../plots/strip";
import { Theme } from "../plots/theme";
import type { Frame } from "../transport/protocol";
import type { Description, Variable } from "./description";

const COLOUR = "#1976d2";
const LEAST_STRIP_HEIGHT = 36;
/** In ms, as for the energies. */
const REDRAW_INTERVAL = 80;

class Observed {
  readonly element: HTMLElement;
  private readonly strips: Strip[];
  private times: number[] = [];
  private columns: Values[] = [];
  private markers: (Frame["markers"][number] & { colour: string })[] = [];
  private timer = 0;

  constructor(
    parent: HTMLElement,
    theme: Theme,
    private readonly variables: Variable[],
    private readonly rows: number,
    signal: AbortSignal,
  ) {
    this.element = append(parent, "mdw-energies");
    append(append(this.element, "mdw-energies-top"), "mdw-heading", "Against time (ps)");
    const body = append(this.element, "mdw-strips");
    this.strips = variables.map(
      ({ name, unit }, k) =>
        new Strip(body, theme, unit ? `${name} (${unit})` : name, COLOUR, null, k === variables.length - 1),
    );
    const resize = (): void => {
      const height = Math.max(
        LEAST_STRIP_HEIGHT,
        Math.floor((body.clientHeight - TIME_AXIS_HEIGHT) / variables.length),
      );
      for (const strip of body.clientWidth ? this.strips : []) strip.resize(body.clientWidth, height);
      this.draw();
    };
    onResize(body, signal, () => requestAnimationFrame(resize));
  }

  take({ fresh, time, markers, terms }: Frame, values: Float64Array): void {
    if (fresh) [this.times, this.markers, this.columns] = [[], [], this.variables.map(() => [])];
    const add = (row: Values): void => {
      this.times.push(time);
      for (const [k, column] of this.columns.entries()) column.push(row[k]);
    };
    // A curve does not cross the plot where an angle comes round.
    const last = this.columns.map((column) => column.at(-1) ?? null);
    const wraps = this.variables.map(
      ({ periodic }, k) => periodic && Math.abs(values[k] - (last[k] ?? values[k])) > Math.PI,
    );
    if (wraps.includes(true)) add(last.map((value, k) => (wraps[k] ? null : value)));
    add(Array.from(values, (value) => (Number.isFinite(value) ? value : null)));
    for (const column of [...this.columns, this.times]) column.splice(0, column.length - this.rows);
    const coloured = markers.map((each) => ({
      ...each,
      colour: terms.find(({ name }) => name === each.name)?.colour ?? "grey",
    }));
    this.markers = [...this.markers, ...coloured].filter((each) => each.time >= this.times[0]);
    this.timer ||= window.setTimeout(() => this.draw(), REDRAW_INTERVAL);
  }

  draw(): void {
    const { times, markers, strips } = this;
    this.timer = 0;
    if (times.length === 0 || this.element.hidden) return;
    const span = (times[times.length - 1] - times[0]) * Math.max(1, this.rows / 3 / times.length) || 1;
    const axis = Math.max(...strips.map((strip) => strip.axis));
    for (const [k, strip] of strips.entries())
      strip.show(
        { times, range: [times[0], times[0] + span], axis, markers },
        { times, values: this.columns[k], on: true },
        undefined,
        0,
      );
  }
}

export class Pane {
  private readonly energies: Energies;
  private readonly observed?: Observed;

  constructor(stage: HTMLElement, { view, observed }: Description, signal: AbortSignal) {
    const element = append(stage, "mdw-plots");
    const tabs = Object.assign(append(element, "mdw-pages"), {
      role: "radiogroup",
      ariaLabel: "Plot",
      hidden: !observed.length,
    });
    const theme = new Theme(element, signal, () => {
      for (const page of [this.energies, this.observed]) page?.draw();
    });
    this.energies = new Energies(stage, element, theme, view.plots, signal);
    if (!observed.length) return;
    this.observed = new Observed(element, theme, observed, view.plots.rows, signal);
    const pages = [this.energies, this.observed];
    for (const [k, text] of ["Energy", observed.length > 1 ? "Observables" : observed[0].name].entries()) {
      const label = create(tabs, "label", {});
      const radio = create(label, "input", { type: "radio", name: "plot" });
      label.append(text);
      radio.onchange = () => {
        for (const page of pages) page.element.hidden = page !== pages[k];
        pages[k].draw();
      };
      if (pages[k] === this.observed) radio.click(); // as the widget opens
    }
  }

  take(frame: Frame, energies: Float64Array): void {
    this.energies.take(frame);
    this.observed?.take(frame, energies.subarray(frame.terms.length));
  }
}
