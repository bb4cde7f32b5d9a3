// Draws any chart that the kernel sends. The other half is mdwidget/ui/transport/charts.py.

import uPlot from "uplot";
import { append, onResize, write } from "../dom";
import { drawHistograms, HISTOGRAM_WIDTH, type Histogram, type HistogramSpec } from "./histogram";
import { DASHES, GRID, type Theme } from "./theme";
import { axisWidth, FONT_SIZE, font, roundTicks, thinned, tickLabels } from "./ticks";

interface Curve {
  label: string;
  /** Null for the text's colour. */
  colour: string | null;
  /** A guide is a theory or a fit: broad and pale, so that it shows under the measurement. */
  style: "line" | "bold" | "guide" | "points";
  /** Whether its values are followed by their errors. */
  band: boolean;
}

/** The curves of one simulation. Their numbers are `count` of x, then `count` for each curve and band. */
interface Layer {
  count: number;
  curves: Curve[];
}

/** A line across the chart, at a value of x or y. */
interface Rule {
  axis: "x" | "y";
  value: number;
  label: string;
}

export interface ChartSpec {
  xLabel: string;
  yLabel: string;
  xRange: [number, number];
  yRange: [number, number];
  /** A second layer is the other branch of a comparison. */
  layers: Layer[];
  /** Whether the only layer is that other branch's. */
  onlyB?: boolean;
  rules: Rule[];
  /** Of its values, for each branch. Their numbers follow those of the layers. */
  histograms?: HistogramSpec[];
}

type Column = (number | null)[];

const DOTS = [2, 3];
/** Dots cannot be dashed, so the second branch's have a colour of their own. */
const SECOND_DOTS = "#d55e00";
const WIDTHS = { line: 2, bold: 3, guide: 7, points: 0 };

function faded(colour: string, percent: number): string {
  return `color-mix(in srgb, ${colour} ${percent}%, transparent)`;
}

/** The least pixels between y ticks. Steps at most double, so a quarter of the height gives two ticks or more. */
function tickSpace(height: number): number {
  return height > 120 ? 28 : Math.max(FONT_SIZE, Math.min(17, height / 4));
}

/** uPlot has no steps for such a range, as of a quantity in SI units. */
const isTiny = ({ yRange }: { yRange: number[] }): boolean => yRange[1] - yRange[0] < 1e-9;
const TINY_AXIS: uPlot.Axis = {
  incrs: [5],
  splits: (_plot, _axis, low, high) => roundTicks([low, high], 5).map(([tick]) => tick),
  values: (_plot, ticks) => tickLabels(ticks, ticks[1] - ticks[0] || ticks[0]),
};

const underneath: uPlot.Axis.Values = (_plot, ticks, _axis, space, step) =>
  thinned(tickLabels(ticks, step), space);

export class Chart {
  private readonly element: HTMLElement;
  private readonly title: HTMLElement;
  private readonly keys: HTMLElement;
  private readonly area: HTMLElement;
  private readonly xLabel: HTMLElement;
  private readonly life = new AbortController();
  private plot: uPlot | null = null;
  private histograms: Histogram[] = [];
  private shape = "";

  /** Stacked charts share their x axis, and the last one labels it. */
  constructor(
    parent: HTMLElement,
    private readonly theme: Theme,
    private spec: ChartSpec,
    private readonly last: boolean,
  ) {
    this.element = append(parent, last ? "mdw-chart mdw-last" : "mdw-chart");
    const top = append(this.element, "mdw-chart-top");
    this.title = append(top, "mdw-chart-title");
    this.keys = append(top, "mdw-curve-keys");
    this.area = append(this.element, "mdw-chart-area");
    this.area.role = "img";
    this.xLabel = append(this.element, "mdw-x-label");
    onResize(this.area, this.life.signal, () => this.plot?.setSize(this.size()));
  }

  /** `next(count)` gives the next so many of the numbers that came with the charts. */
  show(spec: ChartSpec, next: (count: number) => Column): void {
    this.spec = spec;
    // A stack has no height to spare for a line under its axis.
    const stacked = this.last && this.element.previousElementSibling !== null;
    const against = stacked
      ? ` against ${spec.xLabel.replace(/^(Time|Lag)/, (word) => word.toLowerCase())}`
      : "";
    write(this.title, spec.yLabel + against);
    write(this.xLabel, spec.xLabel);
    const curves = spec.layers.map((layer) => layer.curves);
    const shape = JSON.stringify([
      spec.xLabel,
      spec.yLabel,
      curves,
      spec.histograms?.length,
      spec.onlyB,
      isTiny(spec),
    ]);
    if (shape !== this.shape) this.build();
    this.shape = shape;
    const tables = spec.layers.map(({ count, curves }) => {
      const table = [next(count)];
      for (const { band } of curves) {
        const values = next(count);
        table.push(values);
        if (!band) continue;
        const errors = next(count);
        const edge = (sign: number): Column =>
          values.map((v, i) => (v === null ? null : v + sign * (errors[i] ?? 0)));
        table.push(edge(1), edge(-1));
      }
      return table as uPlot.AlignedData;
    });
    this.histograms = (spec.histograms ?? []).map(({ count, colours }, layer) => {
      const dotted = layer > 0 && curves[layer]?.[0]?.style === "points";
      const numbers = (): number[] => next(count).map((value) => value ?? 0);
      return {
        middles: numbers(),
        curves: (dotted ? [SECOND_DOTS] : colours).map((colour) => ({ colour, densities: numbers() })),
      };
    });
    const data = tables.length > 1 ? uPlot.join(tables) : tables[0];
    if (curves[1]?.[0]?.style === "points") {
      // The past that both branches share keeps A's colour.
      data[2] = (data[2] as Column).map((value, i) => (value === data[1][i] ? null : value));
    }
    this.plot?.setData(data);
    this.element.dataset.points = spec.layers.map(({ count }) => count).join(" ");
  }

  repaint(): void {
    this.plot?.redraw(true, true);
  }

  destroy(): void {
    this.life.abort();
    this.plot?.destroy();
    this.element.remove();
  }

  private size(): { width: number; height: number } {
    return { width: Math.max(120, this.area.clientWidth), height: Math.max(40, this.area.clientHeight) };
  }

  private build(): void {
    const { spec, theme, last } = this;
    const series: uPlot.Series[] = [{}];
    const bands: uPlot.Band[] = [];
    const points = { show: false };
    const keyed = new Map<string, Curve>();
    spec.layers.forEach(({ curves }, layer) => {
      for (const curve of curves) {
        const { style, band } = curve;
        const colour = style === "points" && layer > 0 ? SECOND_DOTS : curve.colour;
        if (style === "points" && spec.layers.length > 1) {
          keyed.set(String(layer), { ...curve, colour, label: "AB"[layer] });
        }
        const stroke = (): string => faded(colour ?? theme.colour, style === "guide" ? 55 : 100);
        const dash = ((layer > 0 || spec.onlyB) && style !== "guide" ? DASHES : []).map(
          (n) => n * uPlot.pxRatio,
        );
        const dots = { show: true, size: 3.5, width: 0, fill: stroke };
        const drawn = style === "points" ? { points: dots, paths: () => null } : { points };
        series.push({ stroke, dash, width: WIDTHS[style], ...drawn });
        if (curve.label) keyed.set(curve.label + colour, curve);
        if (!band) continue;
        const fill = (): string => faded(stroke(), 25);
        bands.push({ series: [series.length, series.length + 1], fill });
        series.push({ width: 0, points }, { width: 0, points });
      }
    });
    this.keys.replaceChildren();
    for (const { label, colour, style } of keyed.values()) {
      const key = append(this.keys, `mdw-curve-key mdw-curve-${style}`, label);
      key.title = label;
      if (colour) key.style.setProperty("--mdw-colour", colour);
    }
    const beside = Boolean(spec.histograms?.length);
    this.element.classList.toggle("mdw-with-histogram", beside);
    this.area.ariaLabel = `${spec.yLabel} against ${spec.xLabel}`;

    const axis: uPlot.Axis = {
      font: font(),
      stroke: () => theme.colour,
      ticks: { show: false },
      grid: { stroke: GRID, width: 1 },
      gap: 4,
      values: (_plot, ticks, _axis, _space, step) => tickLabels(ticks, step),
    };
    const options: uPlot.Options = {
      ...this.size(),
      padding: [7, beside ? HISTOGRAM_WIDTH : 16, last ? 0 : 7, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => this.spec.xRange }, y: { range: () => this.spec.yRange } },
      axes: [
        {
          ...axis,
          space: 60,
          gap: 6,
          ...(last ? { size: 21, values: underneath } : { size: 0, values: () => [] }),
        },
        {
          ...axis,
          space: (_plot, _axis, _low, _high, height) => tickSpace(height),
          size: (_plot, labels) => axisWidth(labels),
          ...(isTiny(spec) && TINY_AXIS),
        },
      ],
      series,
      bands,
      hooks: { draw: [(plot) => this.drawRules(plot), (plot) => drawHistograms(plot, this.histograms)] },
    };
    this.plot?.destroy();
    this.plot = new uPlot(options, [[], ...series.slice(1).map(() => [])], this.area);
  }

  private drawRules(plot: uPlot): void {
    const { ctx } = plot;
    const { left, top, width, height } = plot.bbox;
    const pixel = uPlot.pxRatio;
    ctx.save();
    ctx.font = font(pixel);
    ctx.fillStyle = this.theme.colour;
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    /** Of each label so far: its left, its right and its top. */
    const taken: number[][] = [];
    for (const { axis, value, label } of this.spec.rules) {
      const [low, high] = axis === "x" ? this.spec.xRange : this.spec.yRange;
      if (value < low || value > high) continue;
      const at = Math.round(plot.valToPos(value, axis, true)) + 0.5;
      ctx.setLineDash(label ? DOTS.map((n) => n * pixel) : []);
      ctx.strokeStyle = this.theme.colour;
      ctx.lineWidth = pixel;
      ctx.globalAlpha = label ? 1 : 0.4;
      ctx.beginPath();
      ctx.moveTo(axis === "x" ? at : left, axis === "x" ? top : at);
      ctx.lineTo(axis === "x" ? at : left + width, axis === "x" ? top + height : at);
      ctx.stroke();
      const [length, line] = [ctx.measureText(label).width, (FONT_SIZE + 2) * pixel];
      const beside = at + length + 8 * pixel < left + width ? at + 8 * pixel : at - length - 4 * pixel;
      const x = axis === "x" ? beside : left + width - length - 4 * pixel;
      const y = axis === "x" ? top + pixel : at - top < line ? at + 3 * pixel : at - line;
      if (!label || taken.some(([a, b, c]) => x < b && x + length > a && Math.abs(y - c) < line)) continue;
      taken.push([x, x + length + 4 * pixel, y]);
      ctx.strokeStyle = this.theme.background;
      ctx.setLineDash([]);
      ctx.lineWidth = 3 * pixel;
      ctx.strokeText(label, x, y);
      ctx.fillText(label, x, y);
    }
    ctx.restore();
  }
}
