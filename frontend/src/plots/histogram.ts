// A histogram that stands beside a chart, along its y axis.

import uPlot from "uplot";
import { DASHES } from "./theme";

/** Those of one branch. Its numbers are `count` middles of bins, then `count` densities for each colour. */
export interface HistogramSpec {
  count: number;
  colours: string[];
}

export interface Histogram {
  middles: number[];
  curves: { colour: string; densities: number[] }[];
}

/** In CSS pixels: the room that it takes, of which some is a gap on either side. */
export const HISTOGRAM_WIDTH = 84;
const GAP = 8;

export function drawHistograms(plot: uPlot, branches: Histogram[]): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  const base = bbox.left + bbox.width + GAP * pixel;
  const highest = Math.max(
    ...branches.flatMap(({ curves }) => curves.map(({ densities }) => Math.max(...densities))),
  );
  const scale = ((HISTOGRAM_WIDTH - GAP - 3) * pixel) / (highest || 1);
  ctx.save();
  ctx.beginPath();
  ctx.rect(base, bbox.top, HISTOGRAM_WIDTH * pixel, bbox.height);
  ctx.clip();
  for (const [branch, { middles, curves }] of branches.entries()) {
    const half = (middles[middles.length - 1] - middles[0]) / (2 * Math.max(1, middles.length - 1));
    const y = (value: number): number => plot.valToPos(value, "y", true);
    for (const { colour, densities } of curves) {
      ctx.beginPath();
      ctx.moveTo(base, y(middles[0] - half));
      for (const [i, middle] of middles.entries()) {
        for (const side of [-half, half]) ctx.lineTo(base + scale * densities[i], y(middle + side));
      }
      ctx.lineTo(base, y(middles[middles.length - 1] + half));
      Object.assign(ctx, {
        fillStyle: colour,
        strokeStyle: colour,
        lineWidth: 1.5 * pixel,
        globalAlpha: 0.3,
      });
      if (branch === 0) ctx.fill();
      ctx.globalAlpha = 1;
      ctx.setLineDash(branch ? DASHES.map((n) => (n * pixel) / 2) : []);
      ctx.stroke();
    }
  }
  ctx.restore();
}
