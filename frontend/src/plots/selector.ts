// The names of the plot pane's pages: the usual ones, a menu of more, and a row for the run's own observables.

import { append, create, write } from "../dom";

export const [ENERGY, THERMODYNAMICS, TENSOR, STRESS] = ["energy", "thermodynamics", "tensor", "stress"];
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
/** In the menu, this is no page: it starts the picking of atoms. */
const PICK = "pick";

export interface Offer {
  /** The observables and the free energies. */
  own: [page: string, label: string][];
  more: [page: string, label: string, tab: string][];
  /** Whether there is a stress to plot. */
  deformed?: boolean;
}

export class Selector {
  private readonly group = `mdw-${Math.random().toString(36).slice(2)}`;
  private readonly radios = new Map<string, HTMLInputElement>();
  private readonly ownRow: HTMLElement;
  private readonly more: HTMLElement;
  private readonly moreText: HTMLElement;
  private readonly menu: HTMLSelectElement;
  private offer: Offer = { own: [], more: [] };
  private marked = "";

  /** `pick` is left out if atoms cannot be picked. */
  constructor(
    parent: HTMLElement,
    private readonly ask: (page: string) => void,
    private readonly pick?: () => void,
  ) {
    const top = append(parent, "mdw-page-row");
    const usual = Object.assign(append(top, "mdw-pages"), { role: "radiogroup", ariaLabel: "Plot" });
    for (const [name, text, title] of PAGES) this.addTab(usual, name, text, title);
    this.more = Object.assign(append(top, "mdw-more"), { hidden: true });
    this.moreText = create(this.more, "span", { ariaHidden: "true" });
    this.menu = create(this.more, "select", { ariaLabel: "More plots", title: "More plots" });
    this.menu.addEventListener("change", () => {
      if (this.menu.value !== PICK) return ask(this.menu.value);
      pick?.();
      this.mark(this.marked);
    });
    this.ownRow = append(parent, "mdw-pages mdw-own-pages");
    Object.assign(this.ownRow, { role: "radiogroup", ariaLabel: "Observables", hidden: true });
    this.mark(ENERGY);
  }

  show(offer: Offer, page: string): void {
    const before = this.offer;
    this.offer = offer;
    const differs = (key: "own" | "more"): boolean =>
      JSON.stringify(offer[key]) !== JSON.stringify(before[key]);
    if (differs("own")) {
      for (const [name] of before.own) this.radios.delete(name);
      this.ownRow.replaceChildren();
      for (const [name, label] of offer.own) this.addTab(this.ownRow, name, label, label);
      this.ownRow.hidden = offer.own.length === 0;
    }
    if (differs("more") || !this.menu.length) {
      const options = offer.more.map(([name, label]) => new Option(label, name));
      if (this.pick) options.push(new Option("Distance, angle or torsion…", PICK));
      this.menu.replaceChildren(Object.assign(new Option("More", ""), { disabled: true }), ...options);
      this.more.hidden = options.length === 0;
      this.marked = "";
    }
    const stress = this.radios.get(STRESS)?.parentElement;
    if (stress) stress.hidden = !offer.deformed && page !== STRESS;
    if (page !== this.marked || differs("own")) this.mark(page);
  }

  /** Show this page as the chosen one. */
  mark(page: string): void {
    this.marked = page;
    const chosen = this.radios.get(page === TENSOR ? THERMODYNAMICS : page);
    for (const radio of this.radios.values()) radio.checked = radio === chosen;
    const further = this.offer.more.find(([name]) => name === page);
    this.menu.value = further ? page : "";
    write(this.moreText, further?.[2] ?? "More");
    this.more.classList.toggle("mdw-chosen", further !== undefined);
    const tab = chosen?.parentElement;
    if (tab?.parentElement === this.ownRow)
      this.ownRow.scrollLeft = tab.offsetLeft - this.ownRow.clientWidth / 3;
  }

  private addTab(row: HTMLElement, name: string, text: string, title: string): void {
    const label = create(row, "label", { title, hidden: name === STRESS });
    const radio = create(label, "input", { type: "radio", name: this.group });
    label.append(text);
    radio.addEventListener("change", () => this.ask(name));
    this.radios.set(name, radio);
  }
}
