// The words on the scene: what the colours and arrows mean, and how many atoms show.

import { append } from "../dom";
import type { Atoms } from "../transport/protocol";
import type { AtomStyle } from "./appearance";

const MOST_LISTED_ELEMENTS = 12;

function short(value: number): string {
  const rounded = Number(value.toPrecision(4));
  const extreme = rounded !== 0 && (Math.abs(rounded) >= 1e5 || Math.abs(rounded) < 1e-3);
  return (extreme ? rounded.toExponential() : String(rounded)).replace("-", "−");
}

export class Legend {
  private readonly element: HTMLElement;
  private shown?: string;

  constructor(
    parent: HTMLElement,
    private readonly atoms: Atoms,
  ) {
    this.element = append(parent, "mdw-legend");
  }

  show({ bar, force, radii }: AtomStyle): void {
    const state = JSON.stringify([bar, force]);
    if (state === this.shown) return;
    this.shown = state;
    const { element, atoms } = this;
    element.replaceChildren();
    if (bar) {
      const key = append(element, "mdw-shades");
      append(key, "mdw-shades-title", bar.title);
      if (bar.colours) {
        append(key, "mdw-shades-end", short(bar.low ?? 0));
        append(key, "mdw-ramp").style.background = `linear-gradient(to right, ${bar.colours})`;
        append(key, "mdw-shades-end", short(bar.high ?? 0));
      }
    } else {
      for (const { symbol, colour } of atoms.elements.slice(0, MOST_LISTED_ELEMENTS)) {
        if (symbol !== "X") append(element, "mdw-element", symbol).style.setProperty("--mdw-colour", colour);
      }
    }
    if (force) append(element, "mdw-force", `Longest arrow ≥ ${short(force)} kJ/mol/nm`);
    const [drawn, total] = [radii.length, atoms.total].map((count) => count.toLocaleString("en-US"));
    const part = atoms.dimensions === 3 ? "A slab through the middle" : "A patch in the middle";
    const all = `${total} ${atoms.total === 1 ? "atom" : "atoms"}`;
    if (drawn !== total) append(element, "mdw-count", `${part}: ${drawn} of ${all}`);
    else if (!bar && !force) append(element, "mdw-count", all);
  }
}
