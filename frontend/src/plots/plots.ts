// The plot pane: a selector, the energy strips, and the pages that the kernel measures (mdwidget/ui/panels/plots.py).

import { append, create, write } from "../dom";
import type { Extra, Frame, Opening, Send } from "../transport/protocol";
import { Chart, type ChartSpec } from "./chart";
import { branchKey, Energies } from "./energies";
import { Theme } from "./theme";

/** Comes with one buffer, `values`: the float32 numbers of every chart in turn. */
interface PageState {
  page: string;
  charts: ChartSpec[];
  /** For each branch: the result in words, or why there is no chart. */
  results: string[];
  note: string;
  /** How much has been averaged. Empty on a page that averages nothing. */
  averaged: string;
  /** The element pairs to choose from, and the index of the chosen one. */
  pairs: string[];
  pair: number;
  /** Whether there is a box, and so a pressure tensor; and whether there is a stress to plot. */
  periodic?: boolean;
  deformed?: boolean;
}

const NO_PAGE: PageState = { page: "", charts: [], results: [], note: "", averaged: "", pairs: [], pair: 0 };
const [ENERGY, THERMODYNAMICS, TENSOR, STRESS] = ["energy", "thermodynamics", "tensor", "stress"];
/** A name, a label and a tooltip for each. */
const PAGES = [
  [ENERGY, "Energy", "Each term's energy against time"],
  ["structure", "U(r), g(r)", "The pair potential over the radial distribution function"],
  ["diffusion", "Diffusion", "The mean-square displacement, and D"],
  ["speeds", "Speeds", "The distribution of speeds, against Maxwell-Boltzmann"],
  [THERMODYNAMICS, "T, P", "Temperature and pressure"],
  ["ledger", "Ledger", "Where the changes of the total energy came from"],
  [STRESS, "Stress", "The stress against the strain of the deformation"],
] as const;

export class Plots {
  private readonly element: HTMLElement;
  private readonly theme: Theme;
  private readonly energies: Energies;
  private readonly radios = new Map<string, HTMLInputElement>();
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

  constructor(stage: HTMLElement, opening: Opening, send: Send, signal: AbortSignal) {
    this.element = append(stage, "mdw-plots");
    // Or JupyterLab would take the arrow keys for moving between cells.
    this.element.dataset.lmSuppressShortcuts = "true";
    this.theme = new Theme(this.element, signal, () => this.repaint());

    const ask = (page: string): void => {
      this.openPage(page);
      this.asking = true;
      send({ type: "plot-page", page });
    };
    const selector = append(this.element, "mdw-pages");
    selector.role = "radiogroup";
    selector.ariaLabel = "Plot";
    const group = `mdw-${Math.random().toString(36).slice(2)}`;
    for (const [name, text, title] of PAGES) {
      const label = create(selector, "label", { title, hidden: name === STRESS });
      const radio = create(label, "input", { type: "radio", name: group, checked: name === ENERGY });
      label.append(text);
      radio.addEventListener("change", () => ask(name));
      this.radios.set(name, radio);
    }

    this.energies = new Energies(stage, this.element, this.theme, opening.plots, signal);
    this.sheet = append(this.element, "mdw-sheet");
    this.sheet.hidden = true;
    this.stack = append(this.sheet, "mdw-charts");
    this.result = append(this.sheet, "mdw-result");
    const foot = append(this.sheet, "mdw-plot-foot");
    this.note = append(foot, "mdw-plot-note");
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
    if (!extra || (this.asking && extra.data.page !== this.page && !frame.fresh)) return;
    this.asking = false;
    this.openPage(extra.data.page);
    this.tensor.hidden = !extra.data.periodic || ![THERMODYNAMICS, TENSOR].includes(this.page);
    const stress = this.radios.get(STRESS)?.parentElement;
    if (stress) stress.hidden = !extra.data.deformed && this.page !== STRESS;
    this.show(extra.data, new Float32Array(extra.buffers.values));
  }

  private openPage(page: string): void {
    const radio = this.radios.get(page === TENSOR ? THERMODYNAMICS : page);
    if (page === this.page || !radio) return;
    this.page = page;
    radio.checked = true;
    this.tensor.ariaPressed = String(page === TENSOR);
    this.tensor.hidden ||= ![THERMODYNAMICS, TENSOR].includes(page);
    this.energies.element.hidden = page !== ENERGY;
    this.sheet.hidden = page === ENERGY;
    this.show(NO_PAGE, new Float32Array());
    this.energies.draw();
  }

  private show(state: PageState, values: Float32Array): void {
    const { charts, pairs } = state;
    if (this.sheet.dataset.page !== state.page) this.sheet.dataset.page = state.page;
    this.sheet.classList.toggle("mdw-empty", charts.length === 0);
    write(this.result, state.results.join("\n").replace(/ -(?=\d)/g, " −"));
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
    for (const chart of this.charts) chart.repaint();
  }

  private dropCharts(): void {
    for (const chart of this.charts) chart.destroy();
    this.charts = [];
  }
}
