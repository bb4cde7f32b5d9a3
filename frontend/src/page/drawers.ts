// Under a page's atoms: the terms' formulas and sliders, the kernel's source, and the status line.

import { append, create, write } from "../dom";
import type { Card, Description } from "./description";
import type { Report } from "./messages";
import type { Settings } from "./settings";
import { NumberSlider } from "./slider";
import { button, coloured } from "./toolbar";

const FEWEST_STOPS = 100;

/** Shows one of `panes`, or with -1 none, and marks its button. */
function choose(buttons: HTMLElement[], panes: HTMLElement[], chosen: number): void {
  for (const [k, pane] of panes.entries()) {
    pane.hidden = k !== chosen;
    buttons[k].ariaPressed = String(k === chosen);
  }
}

export class Drawers {
  private readonly tabs: HTMLElement[] = [];
  private readonly drawers: HTMLElement[] = [];
  private readonly chips: HTMLElement[] = [];
  private readonly sliders = new Map<number, NumberSlider>();
  private readonly listing?: HTMLElement;
  private readonly status?: [tuple: HTMLElement, rate: HTMLElement];
  private listed = "";
  private last?: Report;

  constructor(
    root: HTMLElement,
    private readonly description: Description,
    private readonly settings: Settings,
  ) {
    const { controls, cards, precision } = description;
    const row = append(root, "mdw-bar mdw-page-tabs");
    const drawer = (title: string): HTMLElement => {
      const [own, k] = [Object.assign(append(root, "mdw-page-drawer"), { hidden: true }), this.tabs.length];
      this.tabs.push(
        button(row, title, "", () => {
          choose(this.tabs, this.drawers, own.hidden ? k : -1);
          if (this.last) this.follow(this.last);
        }),
      );
      this.drawers.push(own);
      return own;
    };
    if (controls.includes("terms") && cards.length) this.addTerms(drawer("Terms"));
    if (controls.includes("source")) {
      const own = drawer("Kernel source");
      append(own, "mdw-note", "This runs as WebAssembly. The forces come first, then the step.");
      this.listing = create(append(own, "mdw-source"), "pre", { tabIndex: 0 });
    }
    if (controls.includes("status")) {
      const line = append(root, "mdw-status");
      create(line, "span", { textContent: `WebAssembly, ${precision} precision` });
      this.status = [create(line, "code", {}), create(line, "span", { className: "mdw-rate" })];
    }
    settings.onRestore = () => this.showSliders();
  }

  follow(report: Report): void {
    const { setup, layers, playing, step, rate } = report;
    this.last = report;
    const { view, listings } = this.description;
    if (this.status) {
      const names = view.header.terms.filter((_, k) => setup.ticks[k]).map(({ name }) => name);
      const pace = rate === null ? "" : `${Number(rate.toPrecision(3)).toLocaleString("en")} steps/s`;
      write(this.status[0], `(${names.join(", ")})`);
      write(this.status[1], playing ? pace : `paused at step ${step.toLocaleString("en")}`);
    }
    for (const [k, chip] of this.chips.entries()) chip.classList.toggle("mdw-off", !setup.ticks[k]);
    if (!this.listing || this.drawers.at(-1)?.hidden || String(layers) === this.listed) return;
    this.listed = String(layers);
    const sources = [...layers, -1].map((k) =>
      listings.sources
        .at(k)
        ?.map((line) => listings.lines[line])
        .join(""),
    );
    this.listing.innerHTML = sources.join("\n\n");
  }

  private addTerms(drawer: HTMLElement): void {
    const { view, cards } = this.description;
    const row = append(drawer, "mdw-bar");
    const panes = cards.map((card) => this.addCard(drawer, card));
    for (const [k, term] of view.header.terms.entries())
      this.chips.push(
        coloured(
          button(row, term.label, cards[k].description, () => choose(this.chips, panes, k)),
          term,
        ),
      );
    choose(this.chips, panes, 0);
    this.showSliders();
  }

  private addCard(drawer: HTMLElement, { description, formula, scope, sliders }: Card): HTMLElement {
    const card = append(drawer, "mdw-card");
    const left = append(card, "mdw-formula");
    Object.assign(append(left, "mdw-equation"), { tabIndex: 0, title: description, innerHTML: formula });
    const foot = append(left, "mdw-bar");
    append(foot, "mdw-note", scope);
    const restore = button(foot, "Restore", "Back to this term's first values", () => {
      this.settings.slide(Object.fromEntries(sliders.map(({ place, value }) => [place, value])));
      this.showSliders();
    });
    restore.hidden = sliders.length === 0;
    const grid = append(card, "mdw-sliders");
    for (const { label, tooltip, unit, whole, low, high, place } of sliders) {
      const digits = whole ? 0 : -Math.floor(Math.log10((high - low) / FEWEST_STOPS));
      const slider = new NumberSlider(grid, label, unit, { low, high, digits, whole }, (value) =>
        this.settings.slide({ [place]: value }),
      );
      slider.element.title = tooltip;
      this.sliders.set(place, slider);
    }
    return card;
  }

  private showSliders(): void {
    for (const [place, slider] of this.sliders) slider.write(this.settings.now.numbers[place]);
  }
}
