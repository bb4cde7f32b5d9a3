// The theme's colours, for what is drawn on a canvas.

export const GRID = "rgba(128, 128, 128, 0.2)";
/** In CSS pixels: the second branch of a comparison. */
export const DASHES = [6, 4];
/** In ms. No event tells of a new theme on every host, and reading a style at each paint is slow. */
const LOOK_INTERVAL = 400;

export class Ink {
  colour = "grey";
  paper = "transparent";

  constructor(element: HTMLElement, signal: AbortSignal, repaint: () => void) {
    const look = (): void => {
      const style = getComputedStyle(element);
      if (!style.color || style.color === this.colour) return;
      this.colour = style.color;
      this.paper = style.getPropertyValue("--mdw-paper");
      repaint();
    };
    const timer = setInterval(look, LOOK_INTERVAL);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
}
