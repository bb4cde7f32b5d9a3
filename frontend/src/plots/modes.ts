// The Modes panel, which takes the place of the energy plots. The other half is mdwidget/ui/panels/modes.py.

import type { AnyModel } from "@anywidget/types";
import { append, create, onModel, write } from "../dom";
import type { Scene } from "../scene/scene";
import { bytes, type ModeState, type Request, type SpectrumState } from "../transport/protocol";
import { MOST_LINES, Spectrum, wavenumberText } from "./spectrum";

/** In ms: a key held down asks the kernel for a mode no more often than this. */
const ASKING_INTERVAL = 80;

export class Modes {
  private readonly element: HTMLElement;
  private readonly summary: HTMLElement;
  private readonly caution: HTMLElement;
  private readonly spectrum: Spectrum;
  private readonly list: HTMLElement;
  private readonly hint: HTMLElement;
  private readonly top: HTMLElement;
  private readonly relaxBox: HTMLInputElement;
  private wavenumbers: number[] = [];
  private serial?: number;
  private index = 0;
  private animated = "";
  private timer = 0;

  constructor(
    private readonly stage: HTMLElement,
    private readonly model: AnyModel,
    private readonly scene: Scene,
    signal: AbortSignal,
  ) {
    this.element = append(stage, "mdw-modes");
    this.element.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the arrow keys
    this.top = append(this.element, "mdw-modes-top");
    append(this.top, "mdw-heading", "Normal modes by wavenumber (cm⁻¹)");
    const title = "Minimise the box too: to zero stress, or to the barostat's pressure";
    const label = create(this.top, "label", { title });
    this.relaxBox = create(label, "input", { type: "checkbox" });
    label.append("Relax the box");
    this.relaxBox.addEventListener("change", () => {
      model.send({ type: "relax-box", on: this.relaxBox.checked } satisfies Request);
    });
    this.summary = append(this.element, "mdw-summary");
    this.caution = append(this.element, "mdw-caution");
    this.summary.role = this.caution.role = "status";
    this.spectrum = new Spectrum(this.element, (index) => this.choose(index));
    this.list = append(this.element, "mdw-mode-list");
    this.hint = append(this.element, "mdw-hint");
    this.element.addEventListener("keydown", (event) => this.press(event));

    const update = (): void => this.update();
    for (const name of ["spectrum", "mode"]) onModel(model, `change:${name}`, signal, update);
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    update();
  }

  private update(): void {
    const state: SpectrumState = this.model.get("spectrum");
    const { busy, serial, wavenumbers = [], before = [] } = state;
    this.stage.classList.toggle("mdw-with-modes", busy !== undefined);
    this.element.ariaBusy = String(busy === true);
    this.relaxBox.checked = state.relaxBox === true;
    const label = this.relaxBox.parentElement as HTMLElement;
    if (state.relaxBox === undefined) label.remove();
    else if (!label.parentElement) this.top.append(label);
    write(this.summary, state.summary ?? "");
    write(this.caution, state.caution ?? "");
    this.caution.hidden = !state.caution;
    const choosing = wavenumbers.length ? "Click a mode, or use the arrow keys. " : "";
    const ghost = before.length ? "Dashed: before the last change. " : "";
    write(this.hint, `${choosing}${ghost}The ticks act on a copy here; Play returns to the run.`);
    if (serial !== this.serial || serial === undefined) {
      this.serial = serial;
      this.wavenumbers = wavenumbers;
      this.spectrum.draw(wavenumbers, before);
      this.drawList();
    }
    this.scene.frozen = busy === true;
    this.animate(state);
  }

  private animate({ serial, positions, cell }: SpectrumState): void {
    const mode: ModeState = this.model.get("mode");
    if (!positions) {
      this.animated = "";
      this.scene.vibrate(null);
    } else if (mode.vector && mode.serial === serial && this.animated !== `${serial} ${mode.index}`) {
      this.animated = `${serial} ${mode.index}`;
      if (!this.timer) this.point(mode.index);
      const value = this.wavenumbers[mode.index];
      const kind = value > 0 ? "" : value < 0 ? ", imaginary" : ", no restoring force";
      this.scene.vibrate({
        rest: new Float32Array(bytes(positions)),
        vector: new Float32Array(bytes(mode.vector)),
        caption: `Mode ${mode.index + 1} · ${wavenumberText(value)} cm⁻¹${kind}`,
        cell,
      });
    }
  }

  private drawList(): void {
    const listed = this.wavenumbers.length <= MOST_LINES ? this.wavenumbers : [];
    this.list.replaceChildren();
    for (const [index, value] of listed.entries()) {
      const properties = { textContent: wavenumberText(value), title: `Mode ${index + 1}`, tabIndex: -1 };
      create(this.list, "button", { ...properties, onclick: () => this.choose(index) });
    }
  }

  private press(event: KeyboardEvent): void {
    const all = this.wavenumbers.length;
    const page = Math.ceil(all / 20);
    const arrows = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
    const moves: Record<string, number> = { ...arrows, PageDown: -page, PageUp: page, Home: -all, End: all };
    if (!(event.key in moves) || all === 0) return;
    event.preventDefault();
    event.stopPropagation();
    this.choose(Math.min(all - 1, Math.max(0, this.index + moves[event.key])));
  }

  private choose(index: number): void {
    this.point(index);
    this.spectrum.element.focus({ preventScroll: true });
    const { serial = 0 } = this;
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      this.model.send({ type: "mode", serial, index: this.index } satisfies Request);
    }, ASKING_INTERVAL);
  }

  private point(index: number): void {
    this.index = index;
    this.spectrum.point(index);
    for (const [i, button] of [...this.list.children].entries()) button.ariaPressed = String(i === index);
  }
}
