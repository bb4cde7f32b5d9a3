// A number typed over a slider's read-out goes to the kernel as text. The other half is mdwidget/ui/controls/readouts.py.
//
// ipywidgets would read "1,500" as 1, and bring any number into the slider's range, both without a word.

import type { Send } from "../transport/protocol";

const KEY = /\bmdw-typed-(\d+)\b/;

function keyOf(target: EventTarget | null): number | undefined {
  const found = KEY.exec((target as Element).closest?.('[class*="mdw-typed-"]')?.className ?? "");
  return found ? Number(found[1]) : undefined;
}

const isReadout = (target: EventTarget | null): boolean =>
  keyOf(target) !== undefined && (target as Element).matches(".widget-readout");

export function watchSliders(root: HTMLElement, send: Send, signal: AbortSignal): void {
  let editing: { readout: HTMLElement; key?: number; before: string } | undefined;
  let dragged: number | undefined;

  function hold(slider: number | undefined, held: boolean): void {
    if (slider !== undefined) send({ type: "slider-held", slider, held });
  }

  function finish(accept: boolean): void {
    if (!editing) return;
    const { readout, key, before } = editing;
    const text = readout.textContent ?? "";
    readout.textContent = before; // until the kernel says what runs
    if (accept && text !== before) send({ type: "typed", slider: key, text });
    hold(key, false);
    editing = undefined;
  }

  function on(source: EventTarget, names: string[], listener: (event: Event) => void): void {
    for (const name of names) source.addEventListener(name, listener, { capture: true, signal });
  }

  on(root, ["focusin", "beforeinput"], ({ target }) => {
    if (editing || !isReadout(target)) return;
    const readout = target as HTMLElement;
    editing = { readout, key: keyOf(target), before: readout.textContent ?? "" };
    hold(editing.key, true);
  });
  on(root, ["keydown"], (event) => {
    const { key } = event as KeyboardEvent;
    if ((key !== "Enter" && key !== "Escape") || !isReadout(event.target)) return;
    event.preventDefault();
    event.stopPropagation();
    finish(key === "Enter");
  });
  // ipywidgets listens for the one, and the jQuery of its version 7 for the other.
  on(root, ["blur", "focusout"], (event) => {
    if (!isReadout(event.target)) return;
    event.stopPropagation();
    finish(true);
  });

  // A slider that follows the run must keep still under the pointer.
  on(root, ["pointerdown"], ({ target }) => {
    dragged = isReadout(target) ? undefined : keyOf(target);
    hold(dragged, true);
  });
  on(window, ["pointerup", "pointercancel"], () => {
    hold(dragged, false);
    dragged = undefined;
  });
}
