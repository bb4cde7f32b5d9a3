// The ticks and the sliders' values, which the worker is told whenever they change.

import type { Description, Slider } from "./description";
import type { Setup } from "./engine";
import type { Command } from "./messages";

export class Settings {
  now: Setup;
  /** Called when the sliders' values have been put back. */
  onRestore = (): void => {};
  private readonly first: Setup;
  private readonly sliders: Slider[];

  constructor(
    { view, cards }: Description,
    private readonly send: (command: Command) => void,
  ) {
    this.sliders = cards.flatMap(({ sliders }) => sliders);
    const numbers = Object.fromEntries(this.sliders.map(({ place, value }) => [place, value]));
    this.now = this.first = { ticks: view.header.terms.map(({ on }) => on), numbers, explicit: false };
  }

  tick(term: number, on: boolean): void {
    this.change({ ticks: this.now.ticks.with(term, on) });
  }

  /** `values` are by place. */
  slide(values: Setup["numbers"]): void {
    const numbers = { ...this.now.numbers, ...values };
    this.change({
      numbers,
      explicit: this.sliders.some(({ ofAtoms, place, value }) => ofAtoms && numbers[place] !== value),
    });
  }

  reset(withTerms: boolean): void {
    if (withTerms) this.now = this.first;
    this.send({ type: "reset", setup: this.now });
    this.onRestore();
  }

  private change(changes: Partial<Setup>): void {
    this.now = { ...this.now, ...changes };
    this.send({ type: "setup", setup: this.now });
  }
}
