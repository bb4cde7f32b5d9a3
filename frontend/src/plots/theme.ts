// The theme's colours, for what is drawn on a canvas.

export const GRID = "rgba(128, 128, 128, 0.2)";
/** In CSS pixels: the second branch of a comparison. */
export const DASHES = [6, 4];
/** In ms. No event tells of a new theme on every host, and reading a style at each paint is slow. */
const CHECK_INTERVAL = 400;

export class Theme {
  colour = "grey";
  background = "transparent";

  constructor(element: HTMLElement, signal: AbortSignal, repaint: () => void) {
    const check = (): void => {
      const style = getComputedStyle(element);
      if (!style.color || style.color === this.colour) return;
      this.colour = style.color;
      this.background = style.getPropertyValue("--mdw-paper");
      repaint();
    };
    const timer = setInterval(check, CHECK_INTERVAL);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
}
