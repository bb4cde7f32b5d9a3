// The ticks of an axis, and their type.

import { fixed } from "../dom";

export const FONT_SIZE = 13;
const MOST_DECIMALS = 12;
export const font = (scale = 1): string => `${FONT_SIZE * scale}px system-ui, sans-serif`;

let ruler: CanvasRenderingContext2D | null | undefined;

/** In pixels: room for these labels beside a plot. It grows in steps, so that the plot seldom shifts. */
export function axisWidth(labels: string[] | null, type = font()): number {
  ruler ??= document.createElement("canvas").getContext("2d");
  if (ruler) ruler.font = type;
  const widest = Math.max(0, ...(labels ?? []).map((label) => ruler?.measureText(label).width ?? 0));
  return 56 + 16 * Math.max(0, Math.ceil((widest + 5 - 56) / 16));
}

/** Tick labels with as many decimals as tell them apart. */
export function tickLabels(ticks: number[], step: number): string[] {
  const largest = Math.max(...ticks.map(Math.abs));
  if (largest < 1e-3 || largest >= 1e6) {
    const digits = Math.min(
      MOST_DECIMALS,
      Math.max(0, Math.floor(Math.log10(largest)) - Math.floor(Math.log10(step))),
    );
    return ticks.map((tick) => (tick === 0 ? "0" : tick.toExponential(digits).replaceAll("-", "−")));
  }
  const decimals = Number(step.toPrecision(3)).toFixed(9).replace(/0+$/, "").split(".")[1].length;
  return ticks.map((tick) => fixed(tick, decimals));
}

/** Round values in a range, with their labels: no more than about `most` of them. */
export function roundTicks([low, high]: [number, number], most: number): [number, string][] {
  const least = (high - low) / Math.max(2, most);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
  const first = Math.ceil(low / step);
  const count = Math.min(Math.floor(high / step) - first + 1, 50) || 0;
  const ticks = Array.from({ length: count }, (_, i) => (first + i) * step);
  return count > 0 ? tickLabels(ticks, step).map((label, i) => [ticks[i], label]) : [];
}
