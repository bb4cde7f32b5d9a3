// The menus and buttons that the kernel offers under a page's chart.

import { append, create } from "../dom";
import type { Send } from "../transport/protocol";

export interface Menu {
  name: string;
  title: string;
  options: [value: string, label: string][];
  value: string;
}

export interface Action {
  name: string;
  label: string;
  title: string;
}

export class Options {
  private readonly element: HTMLElement;
  private selects: HTMLSelectElement[] = [];
  private buttons: HTMLButtonElement[] = [];
  private built = ["", ""];

  constructor(
    parent: HTMLElement,
    private readonly send: Send,
  ) {
    this.element = append(parent, "mdw-plot-options");
  }

  /** Menus that stay the same are not made anew, so that an open one stays open. */
  show(page: string, menus: Menu[], actions: Action[]): void {
    const shape = [menus.map(({ name, options }) => [name, options]), actions].map((each) =>
      JSON.stringify([page, each]),
    );
    if (shape[0] !== this.built[0]) {
      for (const select of this.selects) select.remove();
      this.selects = menus.map((menu) => this.select(page, menu));
      this.element.prepend(...this.selects);
    }
    if (shape[1] !== this.built[1]) {
      for (const button of this.buttons) button.remove();
      this.buttons = actions.map(({ name, label, title }) => {
        const button = create(this.element, "button", { textContent: label, title });
        button.addEventListener("click", () => this.send({ type: "plot-action", page, action: name }));
        return button;
      });
    }
    this.built = shape;
    for (const [i, select] of this.selects.entries()) {
      if (document.activeElement !== select && select.value !== menus[i].value) select.value = menus[i].value;
    }
  }

  private select(page: string, { name, title, options }: Menu): HTMLSelectElement {
    const select = create(this.element, "select", { ariaLabel: title, title });
    select.append(...options.map(([value, label]) => new Option(label, value)));
    select.addEventListener("change", () =>
      this.send({ type: "plot-choice", page, menu: name, value: select.value }),
    );
    return select;
  }
}
