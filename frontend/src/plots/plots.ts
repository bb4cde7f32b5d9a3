// The plot pane: a selector, the energy strips, and the pages that the kernel measures (mdwidget/ui/panels/plots.py).

import { append, create, write } from "../dom";
import type { Extra, Frame, Opening, Send } from "../transport/protocol";
import { Chart, type ChartSpec } from "./chart";
import { branchKey, Energies } from "./energies";
import { HeatMap, type MapSpec } from "./heatmap";
import { type Action, type Menu, Options } from "./options";
import { ENERGY, type Offer, Selector, TENSOR, THERMODYNAMICS } from "./selector";
import { Theme } from "./theme";

/** Comes with two buffers: `values`, the float32 numbers of every chart in turn, and the map's `shades`. */
interface PageState extends Offer {
  page: string;
  charts: ChartSpec[];
  map: MapSpec | null;
  menus: Menu[];
  actions: Action[];
  /** For each branch: the result in words, or why there is no chart. */
  results: string[];
  note: string;
  /** How much has been averaged. Empty on a page that averages nothing. */
  averaged: string;
  /** The element pairs to choose from, and the index of the chosen one. */
  pairs: string[];
  pair: number;
  /** Whether there is a box, and so a pressure tensor. */
  periodic?: boolean;
}

const NO_PAGE: PageState = {
  page: "",
  charts: [],
  map: null,
  menus: [],
  actions: [],
  own: [],
  more: [],
  results: [],
  note: "",
  averaged: "",
  pairs: [],
  pair: 0,
};

export class Plots {
  private readonly element: HTMLElement;
  private readonly theme: Theme;
  private readonly energies: Energies;
  private readonly selector: Selector;
  private readonly map: HeatMap;
  private readonly options: Options;
  private readonly sheet: HTMLElement;
  private readonly stack: HTMLElement;
  private readonly result: HTMLElement;
  private readonly note: HTMLElement;
  private readonly averaged: HTMLElement;
  private readonly pairs: HTMLSelectElement;
  /** Swaps the page of T and P for that of the pressure tensor, which has no tab of its own. */
  private readonly tensor: HTMLButtonElement;
  private readonly restart: HTMLButtonElement;
  private charts: Chart[] = [];
  private page = ENERGY;
  /** Whether the kernel has yet to confirm a choice made here. Frames under way still show the old one. */
  private asking = false;

  constructor(
    private readonly stage: HTMLElement,
    opening: Opening,
    send: Send,
    signal: AbortSignal,
  ) {
    this.element = append(stage, "mdw-plots");
    // Or JupyterLab would take the arrow keys for moving between cells.
    this.element.dataset.lmSuppressShortcuts = "true";
    this.theme = new Theme(this.element, signal, () => this.repaint());

    const ask = (page: string): void => {
      this.openPage(page);
      this.asking = true;
      send({ type: "plot-page", page });
    };
    const picks = ["measure", "observables"].every((name) => opening.controls.includes(name));
    this.selector = new Selector(this.element, ask, picks ? () => send({ type: "pick-start" }) : undefined);

    this.energies = new Energies(stage, this.element, this.theme, opening.plots, signal);
    this.sheet = append(this.element, "mdw-sheet");
    this.sheet.hidden = true;
    this.stack = append(this.sheet, "mdw-charts");
    this.map = new HeatMap(this.sheet, this.theme, signal);
    this.result = append(this.sheet, "mdw-result");
    const foot = append(this.sheet, "mdw-plot-foot");
    this.note = append(foot, "mdw-plot-note");
    this.options = new Options(foot, send);
    this.pairs = create(foot, "select", { ariaLabel: "Pair of elements" });
    this.pairs.addEventListener("change", () => send({ type: "plot-pair", pair: this.pairs.selectedIndex }));
    this.tensor = create(foot, "button", {
      textContent: "Tensor",
      title: "Show each component of the pressure",
    });
    this.tensor.hidden = true;
    this.tensor.addEventListener("click", () => ask(this.page === TENSOR ? THERMODYNAMICS : TENSOR));
    branchKey(foot);
    this.averaged = append(foot, "mdw-averaged");
    this.restart = create(foot, "button", { textContent: "Restart", title: "Start the averages afresh" });
    this.restart.addEventListener("click", () => send({ type: "plot-restart" }));
    signal.addEventListener("abort", () => this.dropCharts());
  }

  take(frame: Frame): void {
    this.energies.take(frame);
    this.element.classList.toggle("mdw-two-branches", frame.branch !== undefined);
    const extra = frame.extras.plots as Extra<PageState> | undefined;
    if (!extra) return;
    const { own, page } = extra.data;
    const gone = this.page.includes(":") && !own.some(([name]) => name === this.page);
    if (this.asking && page !== this.page && !frame.fresh && !gone) return;
    this.asking = false;
    this.openPage(extra.data.page);
    this.tensor.hidden = !extra.data.periodic || ![THERMODYNAMICS, TENSOR].includes(this.page);
    this.selector.show(extra.data, page);
    this.stage.classList.toggle("mdw-observing", own.length > 0);
    this.show(extra.data, new Float32Array(extra.buffers.values), new Uint8Array(extra.buffers.shades));
  }

  private openPage(page: string): void {
    if (page === this.page) return;
    this.page = page;
    this.selector.mark(page);
    this.tensor.ariaPressed = String(page === TENSOR);
    this.tensor.hidden ||= ![THERMODYNAMICS, TENSOR].includes(page);
    this.energies.element.hidden = page !== ENERGY;
    this.sheet.hidden = page === ENERGY;
    this.show(NO_PAGE, new Float32Array());
    this.energies.draw();
  }

  private show(state: PageState, values: Float32Array, shades = new Uint8Array() as Uint8Array): void {
    const { charts, pairs } = state;
    if (this.sheet.dataset.page !== state.page) this.sheet.dataset.page = state.page;
    this.sheet.classList.toggle("mdw-empty", charts.length === 0 && !state.map);
    this.stack.hidden = charts.length === 0;
    this.map.show(state.map, shades);
    this.options.show(state.page, state.menus, state.actions);
    write(this.result, state.results.join("\n").replace(/([ (])-(?=\d)/g, "$1−"));
    write(this.note, state.note);
    this.note.hidden = !state.note;
    write(this.averaged, state.note ? state.averaged.replace(" over", "\nover") : state.averaged);
    this.restart.hidden = !state.averaged;
    this.pairs.hidden = pairs.length < 2;
    if (pairs.join() !== [...this.pairs.options].map(({ value }) => value).join()) {
      this.pairs.replaceChildren(...pairs.map((pair) => new Option(pair, pair)));
      this.pairs.selectedIndex = state.pair;
    } else if (document.activeElement !== this.pairs) this.pairs.selectedIndex = state.pair;

    if (charts.length !== this.charts.length) {
      this.dropCharts();
      this.charts = charts.map((spec, i) => new Chart(this.stack, this.theme, spec, i === charts.length - 1));
    }
    let used = 0;
    const next = (count: number): (number | null)[] => {
      used += count;
      return Array.from(values.subarray(used - count, used), (y) => (Number.isFinite(y) ? y : null));
    };
    for (const [i, spec] of charts.entries()) this.charts[i].show(spec, next);
  }

  private repaint(): void {
    this.energies.draw();
    this.map.repaint();
    for (const chart of this.charts) chart.repaint();
  }

  private dropCharts(): void {
    for (const chart of this.charts) chart.destroy();
    this.charts = [];
  }
}
