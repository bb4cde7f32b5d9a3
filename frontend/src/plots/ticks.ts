// The ticks of an axis, and their type.

import { fixed } from "../dom";

export const FONT_SIZE = 13;
const MOST_DECIMALS = 12;
export const font = (scale = 1): string => `${FONT_SIZE * scale}px system-ui, sans-serif`;

let ruler: CanvasRenderingContext2D | null | undefined;

function widest(labels: string[], type = font()): number {
  ruler ??= document.createElement("canvas").getContext("2d");
  if (ruler) ruler.font = type;
  return Math.max(0, ...labels.map((label) => ruler?.measureText(label).width ?? 0));
}

/** In pixels: room for these labels beside a plot. It grows in steps, so that the plot seldom shifts. */
export function axisWidth(labels: string[] | null, type = font()): number {
  return 56 + 16 * Math.max(0, Math.ceil((widest(labels ?? [], type) + 5 - 56) / 16));
}

/** Labels under a plot, `space` pixels apart. If they are too wide for that, some are blank, as are the outer two. */
export function thinned(labels: string[], space: number): string[] {
  const every = Math.ceil((widest(labels) + 6) / space);
  if (every <= 1 || labels.length < 3) return labels;
  return labels.map((label, i) => (i % every === 1 && i < labels.length - 1 ? label : ""));
}

/** Tick labels with as many decimals as tell them apart. */
export function tickLabels(ticks: number[], step: number): string[] {
  const largest = Math.max(...ticks.map(Math.abs));
  if (largest < 1e-3 || largest >= 1e6) {
    const [mantissa, power] = step.toExponential(1).split("e");
    const last = Number(power) - Number(mantissa === "2.5"); // the place of the step's last digit
    const digits = Math.min(MOST_DECIMALS, Math.max(0, Math.floor(Math.log10(largest)) - last));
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
