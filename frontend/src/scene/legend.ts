// The words on the scene: what the colours and arrows mean, and how many atoms show.

import { append, write } from "../dom";
import type { Atoms } from "../transport/protocol";
import type { AtomStyle } from "./appearance";
import { Role } from "./cartoon";
import type { Layout } from "./layout";
import { CONTACT_KINDS, CONTACTS } from "./painter";

const MOST_LISTED = 12;

function short(value: number): string {
  const rounded = Number(value.toPrecision(4));
  const extreme = rounded !== 0 && (Math.abs(rounded) >= 1e5 || Math.abs(rounded) < 1e-3);
  return (extreme ? rounded.toExponential() : String(rounded)).replace("-", "−");
}

/** The elements of ions and ligands, less those that every chemist knows by their colours. */
function unusual({ elements, kinds, polymer }: Layout): Layout["elements"] {
  const present = new Set(kinds.filter((_, atom) => polymer?.roles[atom] === Role.other));
  return elements.filter(({ symbol }, kind) => present.has(kind) && !/^[CHNO]$/.test(symbol));
}

export class Legend {
  private readonly element: HTMLElement;
  private shown?: string;
  private counts = new Map<(typeof CONTACT_KINDS)[number], HTMLElement>();

  constructor(
    parent: HTMLElement,
    private readonly atoms: Atoms,
  ) {
    this.element = append(parent, "mdw-legend");
  }

  show(style: AtomStyle): void {
    const { bar, key, force, contacts, hiding, layout } = style;
    const drawn = [hiding, layout.slice, layout.radii.length];
    const state = JSON.stringify([bar, key, force, contacts, layout.elements, layout.hidden, drawn]);
    if (state !== this.shown) this.fill(style);
    this.shown = state;
    for (const [kind, element] of this.counts) {
      const count = style[kind].length / 2;
      write(element, `${count.toLocaleString("en-US")} ${CONTACTS[kind].noun}${count === 1 ? "" : "s"}`);
    }
  }

  private fill({ bar, key, force, contacts, hiding, layout }: AtomStyle): void {
    const { element, atoms } = this;
    element.replaceChildren();
    this.counts.clear();
    if (contacts) {
      const line = append(element, "mdw-contacts");
      if (!contacts.hydrogenBonds) append(line, "", "No hydrogens to bond");
      for (const kind of CONTACT_KINDS.filter((each) => contacts[each])) {
        const count = append(line, "mdw-contact");
        count.style.setProperty("--mdw-colour", CONTACTS[kind].colour);
        this.counts.set(kind, count);
      }
    }
    if (bar) {
      const scale = append(element, "mdw-shades");
      append(scale, "mdw-shades-title", bar.title);
      if (bar.colours) {
        append(scale, "mdw-shades-end", bar.ends?.[0] ?? short(bar.low ?? 0));
        append(scale, "mdw-ramp").style.background = `linear-gradient(to right, ${bar.colours})`;
        append(scale, "mdw-shades-end", bar.ends?.[1] ?? short(bar.high ?? 0));
      }
    } else {
      const named = (key ? unusual(layout) : layout.elements).filter(({ symbol }) => symbol !== "X");
      const entries = [
        ...(key ?? []).filter(({ label }) => label),
        ...named.map(({ symbol, colour }) => ({ label: symbol, colour })),
      ];
      for (const { label, colour } of entries.slice(0, MOST_LISTED)) {
        append(element, "mdw-element", label).style.setProperty("--mdw-colour", colour);
      }
    }
    if (force) append(element, "mdw-force", `Longest arrow ≥ ${short(force)} kJ/mol/nm`);
    const [drawn, total] = [layout.radii.length, atoms.total].map((count) => count.toLocaleString("en-US"));
    const all = `${total} ${atoms.total === 1 ? "atom" : "atoms"}`;
    const { slice } = layout;
    const part = slice?.axis
      ? `A slice across ${slice.axis}, ${slice.thickness} nm thick`
      : "A patch in the middle";
    const some = [hiding, `${slice ? `${part}: ` : ""}${drawn} of ${all}`].filter(Boolean).join(" · ");
    if (slice || layout.hidden || hiding) append(element, "mdw-count", some);
    else if (!bar && !force) append(element, "mdw-count", all);
  }
}
