// A quantity over two others, with axes and a colour bar. The other half is mdwidget/ui/transport/maps.py.

import { append, create, onResize, write } from "../dom";
import { ramp } from "../scene/appearance";
import { GRID, type Theme } from "./theme";
import { axisWidth, font, roundTicks, thinned } from "./ticks";

type Range = [number, number];

/** The map of one simulation. It has a shade for each cell, with y fastest. */
interface Layer {
  xRange: Range;
  yRange: Range;
  shape: [number, number];
  /** Where the run is now. */
  latest: [number, number] | null;
  /** Empty unless two runs are compared. */
  branch: string;
}

export interface MapSpec {
  xLabel: string;
  yLabel: string;
  zLabel: string;
  /** The value of the last colour. That of the first is 0. */
  high: number;
  colours: string[];
  layers: Layer[];
}

interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** The shade of a cell of which nothing is known. */
const BLANK = 255;
/** In pixels: around the maps and their labels, between two of them, and the colour bar's width. */
const [LEFT, RIGHT, TOP, BOTTOM, GAP, BAR] = [6, 24, 7, 38, 10, 10];
/** A map is at most this many times as wide as it is high. */
const WIDEST = 1.35;

const spanning = (ranges: Range[]): Range => [Math.min(...ranges.flat()), Math.max(...ranges.flat())];
const share = (value: number, [low, high]: Range): number => (value - low) / (high - low);

/** A picture with one pixel for each cell. */
function cells({ shape: [columns, rows] }: Layer, shades: Uint8Array, colours: string[]): HTMLCanvasElement {
  const [image, palette] = [new ImageData(columns, rows), ramp(colours)];
  for (let cell = 0; cell < columns * rows; cell++) {
    if (shades[cell] === BLANK) continue;
    const pixel = 4 * ((rows - 1 - (cell % rows)) * columns + Math.floor(cell / rows));
    for (let k = 0; k < 3; k++) image.data[pixel + k] = 255 * palette[shades[cell]][k];
    image.data[pixel + 3] = 255;
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

export class HeatMap {
  private readonly element: HTMLElement;
  private readonly title: HTMLElement;
  private readonly area: HTMLElement;
  private readonly canvas: HTMLCanvasElement;
  private spec: MapSpec | null = null;
  private pictures: HTMLCanvasElement[] = [];
  private size = [0, 0];

  constructor(
    parent: HTMLElement,
    private readonly theme: Theme,
    signal: AbortSignal,
  ) {
    this.element = Object.assign(append(parent, "mdw-map"), { hidden: true });
    const top = append(this.element, "mdw-chart-top");
    this.title = append(top, "mdw-map-title");
    append(top, "mdw-map-key", "Now");
    this.area = Object.assign(append(this.element, "mdw-map-area"), { role: "img" });
    this.canvas = create(this.area, "canvas", {});
    onResize(this.area, signal, () => {
      this.size = [this.area.clientWidth, this.area.clientHeight];
      this.repaint();
    });
  }

  show(spec: MapSpec | null, shades: Uint8Array): void {
    this.spec = spec;
    this.element.hidden = !spec;
    if (!spec) return;
    let used = 0;
    this.pictures = spec.layers.map((layer) => {
      const start = used;
      used += layer.shape[0] * layer.shape[1];
      return cells(layer, shades.subarray(start, used), spec.colours);
    });
    write(this.title, spec.zLabel);
    this.area.ariaLabel = `${spec.zLabel} over ${spec.xLabel} and ${spec.yLabel}`;
    this.element.dataset.layers = String(spec.layers.length);
    this.repaint();
  }

  repaint(): void {
    const { spec, canvas } = this;
    const [width, height] = this.size;
    const ctx = canvas.getContext("2d");
    if (!spec || !ctx || !width || !height) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    ctx.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(ctx, { font: font(), fillStyle: this.theme.colour, imageSmoothingEnabled: false });

    const count = spec.layers.length;
    const tall = Math.max(20, height - TOP - BOTTOM);
    const xRange = spanning(spec.layers.map((layer) => layer.xRange));
    const yRange = spanning(spec.layers.map((layer) => layer.yRange));
    const yTicks = roundTicks(yRange, tall / 28);
    // The axis's title takes the room of two more digits.
    const before = LEFT + axisWidth(yTicks.map(([, label]) => `${label}00`));
    const after = RIGHT + axisWidth(roundTicks([0, spec.high], tall / 28).map(([, label]) => label));
    const wide = Math.max(20, Math.min((width - before - after + GAP) / count - GAP, WIDEST * tall));
    const all = count * (wide + GAP) - GAP;
    const left = Math.round(before + (width - before - after - all) / 2);
    for (let i = 0; i < count; i++) {
      const box = { left: left + i * (wide + GAP), top: TOP, width: wide, height: tall };
      this.drawLayer(ctx, spec.layers[i], this.pictures[i], box, xRange, yRange);
    }

    Object.assign(ctx, { textAlign: "right", textBaseline: "middle" });
    for (const [value, label] of yTicks)
      ctx.fillText(label, left - 5, TOP + tall * (1 - share(value, yRange)));
    const labels = Math.max(0, ...yTicks.map(([, label]) => ctx.measureText(label).width));
    Object.assign(ctx, { textAlign: "center", textBaseline: "bottom" });
    ctx.fillText(spec.xLabel, left + all / 2, height - 1, width);
    ctx.save();
    ctx.translate(
      Math.max(15, left - labels - 10),
      height / 2 - (ctx.measureText(spec.yLabel).width > tall ? 0 : 15),
    );
    ctx.rotate(-Math.PI / 2);
    ctx.fillText(spec.yLabel, 0, 0, height);
    ctx.restore();
    this.drawBar(ctx, spec, { left: left + all + GAP, top: TOP, width: BAR, height: tall });
  }

  private drawLayer(
    ctx: CanvasRenderingContext2D,
    layer: Layer,
    picture: HTMLCanvasElement,
    { left, top, width, height }: Box,
    xRange: Range,
    yRange: Range,
  ): void {
    const x = (value: number): number => left + width * share(value, xRange);
    const y = (value: number): number => top + height * (1 - share(value, yRange));
    Object.assign(ctx, { strokeStyle: GRID, lineWidth: 1, textAlign: "center", textBaseline: "top" });
    const ticks = roundTicks(xRange, width / 45);
    const labels = thinned(
      ticks.map(([, label]) => label),
      ticks.length > 1 ? x(ticks[1][0]) - x(ticks[0][0]) : width,
    );
    for (const [i, [value]] of ticks.entries()) {
      ctx.strokeRect(x(value), top, 0, height);
      ctx.fillText(labels[i], x(value), top + height + 5);
    }
    for (const [value] of roundTicks(yRange, height / 28)) ctx.strokeRect(left, y(value), width, 0);
    const [[x0, x1], [y0, y1]] = [layer.xRange.map(x), layer.yRange.map(y)];
    ctx.drawImage(picture, x0, y1, x1 - x0, y0 - y1);
    ctx.strokeStyle = "rgba(128, 128, 128, 0.6)";
    ctx.strokeRect(left, top, width, height);
    Object.assign(ctx, { strokeStyle: this.theme.background, lineWidth: 4, textAlign: "left" });
    ctx.strokeText(layer.branch, left + 5, top + 5);
    ctx.fillText(layer.branch, left + 5, top + 5);
    if (!layer.latest) return;
    const within = (value: number, low: number, size: number): number =>
      Math.min(Math.max(value, low), low + size);
    ctx.beginPath();
    ctx.arc(
      within(x(layer.latest[0]), left, width),
      within(y(layer.latest[1]), top, height),
      5,
      0,
      2 * Math.PI,
    );
    // Black in white, which shows on every colour of the bar.
    Object.assign(ctx, { strokeStyle: "#fff", lineWidth: 4.5 }).stroke();
    Object.assign(ctx, { strokeStyle: "#000", lineWidth: 2 }).stroke();
  }

  private drawBar(ctx: CanvasRenderingContext2D, spec: MapSpec, { left, top, width, height }: Box): void {
    Object.assign(ctx, { textAlign: "left", textBaseline: "middle" });
    for (const [value, label] of roundTicks([0, spec.high], height / 28)) {
      ctx.fillText(label, left + width + 5, top + height * (1 - value / spec.high));
    }
    const gradient = ctx.createLinearGradient(0, top + height, 0, top);
    for (const [i, colour] of spec.colours.entries())
      gradient.addColorStop(i / (spec.colours.length - 1), colour);
    ctx.fillStyle = gradient;
    ctx.fillRect(left, top, width, height);
  }
}
