// A number typed over a slider's read-out goes to the kernel as text. The other half is mdwidget/ui/transport/readouts.py.
//
// ipywidgets would read "1,500" as 1, and bring any number into the slider's range, both without a word.

import type { Send } from "../transport/protocol";

const KEY = /\bmdw-typed-(\d+)\b/;

function keyOf(target: EventTarget | null): number | undefined {
  const found = KEY.exec((target as Element).closest?.('[class*="mdw-typed-"]')?.className ?? "");
  return found ? Number(found[1]) : undefined;
}

export function watchSliders(root: HTMLElement, send: Send, signal: AbortSignal): void {
  const options = { capture: true, signal };
  let editing: { readout: HTMLElement; key: number; before: string } | undefined;
  let dragged: number | undefined;

  function finish(accept: boolean): void {
    if (!editing) return;
    const { readout, key, before } = editing;
    const text = readout.textContent ?? "";
    readout.textContent = before; // until the kernel says what runs
    if (accept && text !== before) send({ type: "typed", slider: key, text });
    send({ type: "slider-held", slider: key, held: false });
    editing = undefined;
  }

  function begin({ target }: Event): void {
    const [readout, key] = [target as HTMLElement, keyOf(target)];
    if (editing || key === undefined || !readout.matches(".widget-readout")) return;
    editing = { readout, key, before: readout.textContent ?? "" };
    send({ type: "slider-held", slider: key, held: true });
  }

  root.addEventListener("focusin", begin, options);
  root.addEventListener("beforeinput", begin, options);
  root.addEventListener(
    "keydown",
    (event) => {
      const ends = event.key === "Enter" || event.key === "Escape";
      if (!ends || keyOf(event.target) === undefined) return;
      if (!(event.target as Element).matches(".widget-readout")) return;
      event.preventDefault();
      event.stopPropagation();
      finish(event.key === "Enter");
    },
    options,
  );
  // ipywidgets listens for the one, and the jQuery of its version 7 for the other.
  for (const name of ["blur", "focusout"]) {
    root.addEventListener(
      name,
      (event) => {
        if (keyOf(event.target) === undefined || !(event.target as Element).matches(".widget-readout"))
          return;
        event.stopPropagation();
        finish(true);
      },
      options,
    );
  }

  // A slider that follows the run must keep still under the pointer.
  root.addEventListener(
    "pointerdown",
    ({ target }) => {
      dragged = (target as Element).matches(".widget-readout") ? undefined : keyOf(target);
      if (dragged !== undefined) send({ type: "slider-held", slider: dragged, held: true });
    },
    options,
  );
  for (const name of ["pointerup", "pointercancel"]) {
    window.addEventListener(
      name,
      () => {
        if (dragged !== undefined) send({ type: "slider-held", slider: dragged, held: false });
        dragged = undefined;
      },
      options,
    );
  }
}
