// The theme's colours, for what is drawn on a canvas.

import { onResize } from "./dom";

export const GRID = "rgba(128, 128, 128, 0.2)";
/** In CSS pixels: the second branch of a comparison. */
export const DASHES = [6, 4];

/** The text colour of an element. plots.css gives that colour a transition, which tells of a new theme. */
export class Ink {
  private known: { colour: string; paper: string } | null = null;

  constructor(
    private readonly element: HTMLElement,
    signal: AbortSignal,
    repaint: () => void,
  ) {
    const changed = ({ target }: { target: EventTarget | null }): void => {
      if (target !== element) return;
      this.known = null;
      repaint();
    };
    element.addEventListener("transitionend", changed, { signal });
    // An element that is not displayed has no transitions. When it comes back, its size changes.
    onResize(element, signal, () => changed({ target: element }));
  }

  get colour(): string {
    return this.read().colour;
  }

  get paper(): string {
    return this.read().paper;
  }

  private read(): { colour: string; paper: string } {
    if (!this.known?.colour) {
      const style = getComputedStyle(this.element);
      this.known = { colour: style.color, paper: style.getPropertyValue("--mdw-paper") };
    }
    return this.known;
  }
}
