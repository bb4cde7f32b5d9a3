// The name of the residue and the atom under the pointer.

import { append, write } from "../dom";
import type { Shown } from "./drag";
import { drawnAtomAt } from "./hits";

/** In ms: how long a name stays after a finger has lifted. */
const AFTER_TOUCH = 4000;
/** In pixels: how far above the mouse, or a finger, the name stands. */
const [ABOVE_MOUSE, ABOVE_FINGER] = [12, 36];

/** With no atom's name where the cartoon stands for them all. */
export function nameOf({ style, picture }: Shown, atom: number): string | undefined {
  const names = style.layout.name?.(atom);
  return names && (picture.radii[atom] ? names.join(" · ") : names[0]);
}

export class Naming {
  private readonly label: HTMLElement;
  private pointer?: { x: number; y: number; slack: number };
  private timer = 0;

  constructor(scene: HTMLElement) {
    this.label = Object.assign(append(scene, "mdw-residue"), { hidden: true });
  }

  /** The name follows whatever passes under the mouse. */
  hover(shown: Shown, x: number, y: number, slack: number): void {
    this.clear();
    this.pointer = { x, y, slack };
    this.draw(shown);
  }

  /** The name is that of what was touched, however it moves. */
  touch(shown: Shown, x: number, y: number, slack: number): void {
    this.clear();
    this.show(shown, x, y, slack, ABOVE_FINGER);
    this.timer = window.setTimeout(() => this.clear(), AFTER_TOUCH);
  }

  /** The mouse has gone. A lifted finger says so too, and that is ignored. */
  leave(): void {
    if (this.pointer) this.clear();
  }

  draw(shown: Shown): void {
    if (this.pointer) this.show(shown, this.pointer.x, this.pointer.y, this.pointer.slack, ABOVE_MOUSE);
  }

  private clear(): void {
    clearTimeout(this.timer);
    this.pointer = undefined;
    if (!this.label.hidden) this.label.hidden = true;
  }

  private show(shown: Shown, x: number, y: number, slack: number, above: number): void {
    const atom = shown.style.layout.name && drawnAtomAt(shown, x, y, slack);
    const name = atom === undefined ? undefined : nameOf(shown, atom);
    if (this.label.hidden !== !name) this.label.hidden = !name;
    if (!name) return;
    write(this.label, name);
    // The same share of the label as of the view lies to the left of the pointer, so it is never cut off.
    const left = `calc(${x.toFixed(0)}px - ${((100 * x) / shown.lens.width).toFixed(0)}%)`;
    const top =
      y - above > 24 ? `calc(${(y - above).toFixed(0)}px - 100%)` : `${(y + above + 12).toFixed(0)}px`;
    this.label.style.transform = `translate(${left}, ${top})`;
  }
}
