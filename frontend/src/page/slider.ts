// A slider, with a number that can be typed.

import { create, fixed } from "../dom";

export interface Scale {
  low: number;
  high: number;
  digits: number;
  whole?: boolean;
  /** The most that may be typed, if that is more than `high`. */
  most?: number;
}

export class NumberSlider {
  readonly element: HTMLElement;
  private readonly range: HTMLInputElement;
  private readonly readout: HTMLInputElement;
  private value = 0;
  private held = false;

  constructor(
    parent: HTMLElement,
    label: string,
    unit: string,
    private readonly scale: Scale,
    onChange: (value: number) => void,
  ) {
    const { low, high, digits, whole, most = high } = scale;
    const step = 10 ** -digits;
    this.element = create(parent, "div", { className: "mdw-range" });
    create(this.element, "span", { textContent: label });
    // The ends are stops, and lie inside the range.
    const [min, max] = [Math.ceil(low / step - 1e-6), Math.floor(high / step + 1e-6)].map((stops) =>
      this.text(stops * step),
    );
    this.range = create(this.element, "input", {
      type: "range",
      ariaLabel: label,
      min,
      max,
      step: this.text(step),
    });
    this.readout = create(this.element, "input", {
      inputMode: "decimal",
      ariaLabel: `${label}, as a number`,
    });
    create(this.element, "span", { className: "mdw-unit", textContent: unit });
    const choose = (value: number): void => {
      this.write(value);
      onChange(value);
    };
    this.range.oninput = () => choose(this.range.valueAsNumber);
    this.range.onpointerdown =
      this.range.onpointerup =
      this.range.onpointercancel =
        ({ type }) => {
          this.held = type === "pointerdown";
        };
    this.readout.oninput = () => this.readout.setCustomValidity("");
    this.readout.onchange = () => {
      const text = this.readout.value.trim().replace("−", "-");
      // 1,300 could be either of two numbers.
      const typed =
        /^-?[1-9]\d{0,2},\d{3}$/.test(text) || !text ? Number.NaN : Number(text.replace(",", "."));
      if (typed >= low && typed <= most) return choose(whole ? Math.round(typed) : typed);
      const [from, to] = [low, most].map((end) => Number(end.toPrecision(3)));
      this.readout.setCustomValidity(`Type a number from ${from} to ${to}, with no mark between thousands.`);
      this.readout.reportValidity();
    };
    this.readout.onblur = () => {
      this.readout.setCustomValidity("");
      this.write(this.value);
    };
  }

  /** Unless it is in use. */
  show(value: number): void {
    if (!this.held && document.activeElement !== this.readout && value !== this.value) this.write(value);
  }

  /** To half a percent at the least. */
  write(value: number): void {
    this.value = value;
    this.range.valueAsNumber = value;
    const isCoarse = Math.abs(Number(this.text(value)) - value) > 5e-3 * Math.abs(value);
    this.readout.value = isCoarse
      ? String(Number(value.toPrecision(3)))
      : fixed(value, Math.max(0, this.scale.digits));
  }

  private text(value: number): string {
    return value.toFixed(Math.min(Math.max(0, this.scale.digits), 100));
  }
}
