// One energy against time, on a scale of its own.

import uPlot from "uplot";
import { append, fixed, write } from "../dom";
import type { Marker } from "../transport/protocol";
import { DASHES, GRID, type Theme } from "./theme";
import { axisWidth, tickLabels } from "./ticks";

export type Values = (number | null)[];

export interface Trace {
  times: number[];
  values: Values;
  on: boolean;
}

/** What all strips have in common at one instant. */
export interface Timeline {
  times: number[];
  range: [number, number];
  /** In pixels: the room that the widest labels of any strip need. */
  axis: number;
  markers: (Marker & { colour: string })[];
}

/** In CSS pixels. */
export const TIME_AXIS_HEIGHT = 20;
const CAPTION_WIDTH = 48;
/** In kJ/mol: the labels of a finer scale would not fit the axis. */
const LEAST_SPAN = 2e-4;
const FONT = "12px system-ui, sans-serif";

/** Round limits around the values, at least `span` apart, and the decimals that tell them apart. */
function limits(values: Values, span: number): { low: number; high: number; decimals: number } | null {
  const known = values.filter((value) => value !== null);
  if (known.length === 0) return null;
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const middle = (least + most) / 2;
  const width = Math.max(most - least, span, 1e-3 * Math.abs(middle), most > least ? LEAST_SPAN : 0) || 1;
  const power = Math.floor(Math.log10(width / 2));
  const unit = 10 ** power * (width / 10 ** power > 10 ? 5 : width / 10 ** power > 4 ? 2 : 1);
  const low = Math.floor((middle - width / 2) / unit) * unit;
  const high = Math.ceil((middle + width / 2) / unit) * unit;
  return { low: least >= 0 ? Math.max(0, low) : low, high, decimals: Math.max(0, -power) };
}

export class Strip {
  readonly element: HTMLElement;
  private readonly reading: HTMLElement;
  private readonly plot: uPlot;
  private timeline: Timeline = { times: [], range: [0, 1], axis: 0, markers: [] };
  private scale: ReturnType<typeof limits> = null;

  /** `name` is the term whose markers get a caption here; the last strip carries the time axis. */
  constructor(
    parent: HTMLElement,
    private readonly theme: Theme,
    label: string,
    colour: string,
    private readonly name: string | null,
    private readonly last = false,
  ) {
    this.element = append(parent, "mdw-strip");
    this.element.style.setProperty("--mdw-colour", colour);
    const caption = append(this.element, "mdw-caption");
    append(caption, "mdw-label", label).title = label;
    this.reading = append(caption, "mdw-reading");
    const axis = { font: FONT, stroke: () => theme.colour, ticks: { show: false }, gap: 4 };
    const line = { stroke: colour, width: 1.5, points: { show: false } };
    const options: uPlot.Options = {
      width: 100,
      height: 50,
      padding: [9, 22, last ? 0 : 9, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: () => this.timeline.range },
        y: { range: () => [this.scale?.low ?? 0, this.scale?.high ?? 1] },
      },
      axes: [
        { ...axis, show: last, size: TIME_AXIS_HEIGHT, gap: 7, space: 60, grid: { show: false } },
        {
          ...axis,
          size: () => Math.max(this.timeline.axis, this.axis),
          grid: { stroke: GRID, width: 1 },
          splits: () => [this.scale?.low ?? 0, this.scale?.high ?? 1],
          values: () => this.labels,
        },
      ],
      series: [{}, line, { ...line, dash: DASHES.map((length) => length * uPlot.pxRatio) }],
      hooks: { draw: [() => this.drawMarkers()] },
    };
    this.plot = new uPlot(options, [[], [], []], this.element);
  }

  /** In pixels: the room that its labels need. */
  get axis(): number {
    return axisWidth(this.labels, FONT);
  }

  private get labels(): string[] {
    if (!this.scale) return ["", ""];
    const { low, high, decimals } = this.scale;
    return Math.max(-low, high) < 1e6
      ? [low, high].map((x) => fixed(x, decimals))
      : tickLabels([low, high], (high - low) / 3);
  }

  resize(width: number, height: number): void {
    const caption = (this.element.firstElementChild as HTMLElement).offsetWidth;
    this.element.style.setProperty("--mdw-height", `${height}px`);
    const axis = this.last ? TIME_AXIS_HEIGHT - 9 : 0;
    this.plot.setSize({ width: Math.max(100, width - caption), height: height + axis });
  }

  /** `other` is the second branch's curve while two are compared. */
  show(timeline: Timeline, { values, on }: Trace, other: Trace | undefined, span = 0): void {
    this.timeline = timeline;
    this.scale = limits(other ? [...values, ...other.values] : values, span);
    const latest = values.at(-1) ?? null;
    const decimals = Math.max(2, this.scale?.decimals ?? 0);
    const reading = !on ? "off" : latest === null ? "" : fixed(latest, decimals);
    const second = other?.values.at(-1) ?? null;
    const beside = other ? ` | ${second === null ? "off" : fixed(second, decimals)}` : "";
    write(this.reading, reading + beside);
    this.element.classList.toggle("mdw-off", !on && second === null);
    this.element.dataset.branchPoints = String(other?.values.length ?? 0);
    this.element.dataset.points = String(values.length);
    this.element.dataset.markers = String(timeline.markers.length);
    const own: uPlot.AlignedData = [timeline.times, values];
    this.plot.setData(other ? uPlot.join([own, [other.times, other.values]]) : [timeline.times, values, []]);
  }

  destroy(): void {
    this.plot.destroy();
    this.element.remove();
  }

  private drawMarkers(): void {
    const { ctx, bbox } = this.plot;
    const pixel = uPlot.pxRatio;
    const bottom = this.last ? bbox.top + bbox.height : ctx.canvas.height;
    ctx.save();
    ctx.lineWidth = pixel;
    ctx.setLineDash([3 * pixel, 3 * pixel]);
    ctx.font = FONT.replace("12px", `${12 * pixel}px`);
    ctx.textBaseline = "top";
    ctx.fillStyle = this.theme.colour;
    const captions: { x: number; words: string[] }[] = [];
    for (const { time, name, on, colour } of this.timeline.markers) {
      const x = Math.round(this.plot.valToPos(time, "x", true)) + 0.5;
      ctx.strokeStyle = colour;
      ctx.beginPath();
      ctx.moveTo(x, 0);
      ctx.lineTo(x, bottom);
      ctx.stroke();
      if (name !== this.name) continue;
      // Toggles too close for a word each, as around a blow-up, share one caption.
      const crowded = captions.findLast((caption) => x < caption.x + CAPTION_WIDTH * pixel);
      if (crowded) crowded.words = [crowded.words.at(-1) ?? "", on ? "on" : "off"];
      else captions.push({ x, words: [on ? "on" : "off"] });
    }
    for (const { x, words } of captions) {
      // On the side where the curve is absent, unless the axis's numbers or the edge are there.
      const text = words.join(", ");
      const room = ctx.measureText(text).width + 4 * pixel;
      const left = (words.at(-1) === "on" && x - room > bbox.left) || x + room > bbox.left + bbox.width;
      ctx.textAlign = left ? "right" : "left";
      ctx.fillText(text, x + (left ? -4 : 4) * pixel, bbox.top + 3 * pixel);
    }
    this.element.dataset.captions = captions.map(({ words }) => words.join(", ")).join("; ");
    ctx.restore();
  }
}
