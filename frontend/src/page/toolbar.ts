// The controls of a page's first screen, and its messages.

import { append, create, write } from "../dom";
import type { Term } from "../transport/protocol";
import type { Description } from "./description";
import type { Command, Report } from "./messages";
import type { Settings } from "./settings";
import { NumberSlider } from "./slider";

/** In ms: how often a measured temperature changes, so that it can be read. */
const READING_INTERVAL = 1000;
const RESTARTED =
  "The atoms had strayed too far for these terms, so they are back at their starting positions.";

export function button(
  parent: HTMLElement,
  textContent: string,
  title: string,
  onclick: () => void,
): HTMLButtonElement {
  return create(parent, "button", { textContent, title, onclick });
}

/** Marks a control with its term's colour. */
export function coloured<Kind extends HTMLElement>(element: Kind, { colour }: Term): Kind {
  element.classList.add("mdw-term");
  element.style.borderLeftColor = colour;
  return element;
}

export class Toolbar {
  private readonly playing: HTMLButtonElement[] = [];
  private readonly checkboxes: HTMLInputElement[] = [];
  private readonly temperature?: NumberSlider;
  private readonly banner: HTMLElement;
  private readonly message: HTMLElement;
  private readonly recover: HTMLButtonElement;
  private notice: Report["notice"] = null;
  private readAt = -Infinity;

  constructor(
    root: HTMLElement,
    private readonly description: Description,
    private readonly settings: Settings,
    private readonly send: (command: Command) => void,
  ) {
    const { controls, temperature, view, cards } = description;
    const shows = (name: string): boolean => controls.includes(name);
    const row = append(root, "mdw-bar");
    if (shows("play")) {
      this.playing.push(button(row, "Play", "Run the simulation", () => send({ type: "play" })));
      this.playing.push(button(row, "Pause", "Stop the clock", () => send({ type: "pause" })));
    }
    if (shows("step")) button(row, "Step", "Pause, and take one time step", () => send({ type: "step" }));
    if (shows("reset"))
      button(row, "Reset", "Back to the starting positions and velocities", () => this.reset());
    if (shows("temperature")) {
      const scale = { ...temperature, low: temperature.least, high: temperature.end };
      this.temperature = new NumberSlider(row, "Temperature", "K", scale, (kelvin) =>
        send({ type: "temperature", kelvin }),
      );
      this.temperature.element.title = "Rescales the velocities, and sets the thermostat if there is one";
      this.temperature.write(temperature.value);
    }
    if (shows("speed")) this.addSpeed(row);
    const ticks = append(root, "mdw-bar");
    for (const [k, term] of shows("checkboxes") ? view.header.terms.entries() : []) {
      const label = coloured(create(ticks, "label", { title: cards[k].description }), term);
      const box = create(label, "input", { type: "checkbox", checked: term.on, autocomplete: "off" });
      box.onchange = () => settings.tick(k, box.checked);
      label.append(term.label);
      this.checkboxes.push(box);
    }
    this.banner = Object.assign(append(root, "mdw-bar mdw-banner"), { hidden: true, role: "alert" });
    this.message = create(this.banner, "span", {});
    this.recover = button(this.banner, "Reset", "Back to the start, with the first terms", () =>
      this.reset(),
    );
  }

  follow({ playing, notice, temperature }: Report): void {
    for (const [k, own] of this.playing.entries()) own.ariaPressed = String(playing === (k === 0));
    if (
      !this.description.temperature.held &&
      (!playing || performance.now() - this.readAt > READING_INTERVAL)
    ) {
      this.temperature?.show(temperature);
      this.readAt = performance.now();
    }
    if (notice === this.notice) return;
    this.notice = notice;
    const blownUp = notice === "blown up";
    this.banner.hidden = notice === null;
    this.banner.classList.toggle("mdw-warning", blownUp);
    this.recover.hidden = !blownUp;
    write(this.message, blownUp ? this.diagnosis() : RESTARTED);
  }

  fail(text: string): void {
    this.banner.classList.add("mdw-warning");
    [this.banner.hidden, this.recover.hidden] = [false, true];
    write(this.message, text);
  }

  private diagnosis(): string {
    const off = this.description.view.header.terms.filter(
      (term, k) => term.on && !this.settings.now.ticks[k],
    );
    const names = new Intl.ListFormat("en-GB").format(off.map(({ label }) => label));
    const mayChange = ["checkboxes", "terms", "temperature"].some((name) =>
      this.description.controls.includes(name),
    );
    const remedy = off.length
      ? `Tick ${names} again, or press`
      : mayChange
        ? "Change a term or the temperature, or press"
        : "Press";
    return `The run blew up, and is paused at its last stable state. ${remedy} Reset.`;
  }

  /** After a blow-up, the ticks and the sliders go back too. */
  private reset(): void {
    this.settings.reset(this.notice === "blown up");
    for (const [k, box] of this.checkboxes.entries()) box.checked = this.settings.now.ticks[k];
    this.temperature?.write(this.description.temperature.value);
  }

  private addSpeed(row: HTMLElement): void {
    const { speeds, speed, dt } = this.description;
    const element = Object.assign(append(row, "mdw-range"), { title: "Simulated time per second" });
    create(element, "span", { textContent: "Speed" });
    const range = create(element, "input", { type: "range", ariaLabel: "Speed", max: String(speeds.length) });
    const readout = create(element, "span", { className: "mdw-speed" });
    const show = (): number => {
      const chosen = speeds[range.valueAsNumber] ?? Infinity;
      range.ariaValueText = readout.textContent = chosen < Infinity ? `${chosen} ps/s` : "max";
      return chosen;
    };
    range.valueAsNumber = speeds.indexOf(speed);
    range.oninput = () => this.send({ type: "pace", pace: show() / dt });
    show();
  }
}
