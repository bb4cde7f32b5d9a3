// Turns the worker's reports into the frames that the widget's view and plots take.

import type { AtomStyle, Wall } from "../scene/appearance";
import type { FrameHeader, Vector } from "../transport/protocol";
import type { Blobs, Card, Description, Shape } from "./description";
import type { Setup } from "./engine";
import type { Report } from "./messages";
import { placer } from "./placing";

type Message = [FrameHeader, DataView[]];

const viewOf = ({ buffer }: ArrayBufferView): DataView => new DataView(buffer);

/** Between the shapes at its sliders' ends. */
function shapeOf(
  { sliders }: Card,
  { shape, ends }: NonNullable<Card["wall"]>,
  { numbers }: Setup,
  shift: Vector,
): Shape {
  const slid = (read: (shape: Shape) => number): number =>
    sliders.reduce((sum, { place, value, low, high }, k) => {
      return sum + ((read(ends[k][1]) - read(ends[k][0])) * (numbers[place] - value)) / (high - low);
    }, read(shape));
  const entries = Object.entries(shape).map(([key, value]) => [
    key,
    Array.isArray(value)
      ? value.map((x, a) => (x === null ? x : shift[a] + slid((each) => (each[key] as number[])[a])))
      : slid((each) => each[key] as number),
  ]);
  return Object.fromEntries(entries);
}

export class Frames {
  private readonly place: ReturnType<typeof placer>;
  private firstSpread?: number;

  constructor(
    private readonly description: Description,
    private readonly blobs: Blobs,
  ) {
    const { placing, buffers } = description.view;
    this.place = placer(placing, blobs, new Float32Array(blobs[buffers[0]].buffer));
  }

  /** What shows until the engine has started. */
  opening(setup: Setup): Message {
    const { header, buffers } = this.description.view;
    return this.dressed(
      header,
      setup,
      buffers.map((blob) => viewOf(this.blobs[blob])),
      1,
    );
  }

  of(report: Report): Message {
    const { header, buffers, atoms } = this.description.view;
    const { sequence, playing, step, time, temperature, fresh, markers, setup } = report;
    const { positions, shift, spread } = this.place(report.positions);
    this.firstSpread ??= spread;
    const energies = setup.ticks.map((on, k) => (on ? report.energies[k] : Number.NaN));
    const rows = Float64Array.of(
      time,
      ...[report.kinetic, ...energies].map((energy) => energy / atoms.total),
    );
    const views = [positions, rows, ...buffers.slice(2).map((blob) => this.blobs[blob])].map(viewOf);
    const now = { ...header, sequence, batch: 1, playing, step, time, temperature, fresh, markers, shift };
    return this.dressed(now, setup, views, spread / this.firstSpread);
  }

  /** With the ticks, and the walls and sticks that go with them. The solute has grown by `growth`. */
  private dressed(header: FrameHeader, setup: Setup, views: DataView[], growth: number): Message {
    const { view, cards } = this.description;
    const terms = header.terms.map((term, k) => ({ ...term, on: setup.ticks[k] }));
    const walls = cards.flatMap((card, k) =>
      card.wall && terms[k].on
        ? ({ colour: terms[k].colour, ...shapeOf(card, card.wall, setup, header.shift) } as Wall)
        : [],
    );
    const sticks = [view.bonds, ...view.bondsOfTerms.filter((_, k) => terms[k].on)];
    const bonds = Uint16Array.from(sticks.flatMap((blob) => [...new Uint16Array(this.blobs[blob].buffer)]));
    const { layout, view: own } = header.extras ?? {};
    const { focus } = own.data as AtomStyle;
    const data = {
      ...(own.data as object),
      walls,
      focus: focus && { ...focus, radius: focus.radius * growth },
    };
    const extras = { layout, view: { data, buffers: { ...own.buffers, bonds: views.length } } };
    return [{ ...header, terms, extras }, [...views, viewOf(bonds)]];
  }
}
