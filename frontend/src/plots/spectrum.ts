// The spectrum: a line for each of a few modes, a histogram of many.

import { append, fixed } from "../dom";

export const MOST_LINES = 36;
const BINS = 48;

/** Four figures, and an imaginary wavenumber as chemists write it. */
export function wavenumberText(value: number): string {
  if (value === 0) return "0";
  const size = Math.abs(value);
  return fixed(size, Math.min(6, Math.max(0, 3 - Math.floor(Math.log10(size))))) + (value < 0 ? "i" : "");
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
}

export class Spectrum {
  readonly element: HTMLElement;
  private cursor?: HTMLElement;
  private wavenumbers: number[] = [];
  private low = 0;
  private span = 1;

  constructor(parent: HTMLElement, choose: (index: number) => void) {
    this.element = append(parent, "mdw-spectrum");
    this.element.tabIndex = 0;
    this.element.role = "slider";
    this.element.ariaLabel = "Normal mode";
    this.element.addEventListener("click", ({ clientX }) => {
      const { left, width } = this.element.getBoundingClientRect();
      const value = this.low + (this.span * (clientX - left)) / width;
      const distances = this.wavenumbers.map((wavenumber) => Math.abs(wavenumber - value));
      choose(distances.indexOf(Math.min(...distances)));
    });
  }

  /** `before` is the last spectrum. It stays as a ghost on the same axis, so that a change shows. */
  draw(wavenumbers: number[], before: number[]): void {
    this.wavenumbers = wavenumbers;
    this.element.replaceChildren();
    this.element.hidden = wavenumbers.length === 0;
    const [least, most] = [Math.min(0, ...wavenumbers, ...before), Math.max(0, ...wavenumbers, ...before)];
    const range = most - least || 1;
    this.low = least - 0.05 * range;
    this.span = 1.12 * range;
    const step = roundStep(range / 7);
    for (let i = Math.ceil(this.low / step); i * step <= most + 0.04 * range; i++) {
      const digits = fixed(Math.abs(i * step), Math.max(0, -Math.floor(Math.log10(step))));
      this.place("mdw-tick", i * step, i < 0 ? `${digits}i` : digits);
    }
    if (wavenumbers.length <= MOST_LINES) this.drawLines(before);
    else this.drawHistogram(before, range / BINS);
    this.cursor = this.place("mdw-cursor", 0);
    this.element.ariaValueMin = "1";
    this.element.ariaValueMax = String(wavenumbers.length);
  }

  point(index: number): void {
    const value = this.wavenumbers[index];
    if (this.cursor) this.cursor.style.left = this.share(value - this.low);
    this.element.ariaValueNow = String(index + 1);
    this.element.ariaValueText = `${wavenumberText(value)} per centimetre`;
  }

  private drawLines(before: number[]): void {
    for (const value of before) if (value !== 0) this.place("mdw-line mdw-ghost", value);
    for (const value of this.wavenumbers) if (value !== 0) this.place("mdw-line", value);
    const zeros = this.wavenumbers.filter((value) => value === 0).length;
    if (zeros) append(this.place("mdw-line mdw-zero", 0), "mdw-times", `×${zeros}`);
  }

  private drawHistogram(before: number[], width: number): void {
    const count = (values: number[]): Map<number, number> => {
      const bins = new Map<number, number>();
      for (const bin of values.map((value) => Math.floor(value / width))) {
        bins.set(bin, (bins.get(bin) ?? 0) + 1);
      }
      return bins;
    };
    const layers = { "mdw-bar": count(this.wavenumbers), "mdw-bar mdw-ghost": count(before) };
    const tallest = Math.max(...Object.values(layers).flatMap((bins) => [...bins.values()]));
    for (const [className, bins] of Object.entries(layers)) {
      for (const [bin, modes] of bins) {
        const bar = this.place(className, bin * width);
        bar.style.width = this.share(width);
        bar.style.height = `${(88 * modes) / tallest}%`;
      }
    }
    append(this.element, "mdw-tallest", `${tallest.toLocaleString("en-US")} modes in a bar`);
  }

  private share(length: number): string {
    return `${(100 * length) / this.span}%`;
  }

  private place(className: string, wavenumber: number, text = ""): HTMLElement {
    const element = append(this.element, className, text);
    element.style.left = this.share(wavenumber - this.low);
    return element;
  }
}
