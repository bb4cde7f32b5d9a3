// The mouse, fingers and keys on a scene.

import type { Camera } from "./camera";
import { CLICK, type Drag, type Shown } from "./drag";
import type { Naming } from "./naming";
import type { Picking } from "./picking";

/** In pixels: how near an atom a press must be, and how far an arrow key goes. */
const [MOUSE_SLACK, FINGER_SLACK, KEY_STEP] = [2, 12, 20];
/** In pixels. A finger wanders further than a mouse in what is meant as a tap. */
const TAP = 9;
const ARROWS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-KEY_STEP, 0],
  ArrowRight: [KEY_STEP, 0],
  ArrowUp: [0, -KEY_STEP],
  ArrowDown: [0, KEY_STEP],
};

export interface Target {
  element: HTMLElement;
  drag: Drag;
  picking: Picking;
  naming: Naming;
  camera(): Camera;
  shown(): Shown | undefined;
  mayPull(): boolean;
  mayPick(): boolean;
  recentre(): void;
}

export function listen(target: Target, signal: AbortSignal): void {
  const { element, drag, picking, naming } = target;
  /** The press under way, for as long as it may turn out to be a click. */
  let click: { at: [number, number]; within: number; atom?: number } | undefined;
  const pointers = new Map<number, [number, number]>();
  const on = <Name extends keyof HTMLElementEventMap>(
    name: Name,
    handle: (event: HTMLElementEventMap[Name], shown: Shown) => void,
  ): void => {
    const listener = (event: HTMLElementEventMap[Name]): void => {
      const shown = target.shown();
      if (shown) handle(event, shown);
    };
    element.addEventListener(name, listener, { signal, passive: false });
  };

  function place(event: MouseEvent): [number, number] {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  function atomUnder(event: PointerEvent, shown: Shown): number | undefined {
    if (!target.mayPull() || event.shiftKey || event.ctrlKey || event.button > 0) return undefined;
    return drag.atomAt(shown, ...place(event), event.pointerType === "touch" ? FINGER_SLACK : MOUSE_SLACK);
  }

  function pickable(event: PointerEvent, shown: Shown): number | undefined {
    if (!target.mayPick()) return undefined;
    return drag.anyAtomAt(shown, ...place(event), event.pointerType === "touch" ? FINGER_SLACK : MOUSE_SLACK);
  }

  function moveView({ lens }: Shown, right: number, down: number, pan: boolean): void {
    const perPixel = Math.PI / Math.min(lens.width, lens.height);
    if (pan || lens.flat) target.camera().pan(lens, right, down);
    else target.camera().rotate(right * perPixel, down * perPixel);
  }

  on("pointerdown", (event, shown) => {
    if (event.button === 2) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    const atom = pointers.size === 1 ? atomUnder(event, shown) : undefined;
    const within = event.pointerType === "touch" ? TAP : CLICK;
    const plain = pointers.size === 1 && event.button === 0 && !event.shiftKey && !event.ctrlKey;
    click = plain ? { at: place(event), within, atom: pickable(event, shown) } : undefined;
    if (event.pointerType === "touch") naming.touch(shown, ...place(event), FINGER_SLACK);
    if (atom === undefined) drag.drop();
    else drag.grab(shown, atom, place(event), within);
  });

  on("pointermove", (event, shown) => {
    const last = pointers.get(event.pointerId);
    if (!last) {
      naming.hover(shown, ...place(event), MOUSE_SLACK);
      const free = atomUnder(event, shown) !== undefined;
      element.classList.toggle("mdw-over-atom", free);
      element.classList.toggle(
        "mdw-over-pickable",
        free ? target.mayPick() : pickable(event, shown) !== undefined,
      );
      return;
    }
    const [x, y] = place(event);
    pointers.set(event.pointerId, [x, y]);
    if (click && Math.hypot(x - click.at[0], y - click.at[1]) >= click.within) click = undefined;
    if (!click) naming.leave();
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (drag.holding) drag.pullTo(shown, x, y);
    else if (other) {
      const apart = ([a, b]: number[]): number => Math.max(1, Math.hypot(a - other[0], b - other[1]));
      target.camera().magnify(apart([x, y]) / apart(last));
      moveView(shown, (x - last[0]) / 2, (y - last[1]) / 2, true);
    } else moveView(shown, x - last[0], y - last[1], event.ctrlKey || event.buttons === 4);
  });

  on("pointerup", (event) => {
    if (click && pointers.has(event.pointerId) && click.atom !== undefined) picking.pick(click.atom);
    click = undefined;
  });
  for (const name of ["pointerup", "pointercancel", "lostpointercapture"] as const) {
    on(name, (event) => pointers.delete(event.pointerId) && drag.drop());
  }
  on("pointerleave", () => naming.leave());
  on("blur", () => pointers.size || drag.drop());
  on("dblclick", () => target.recentre());
  on("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    target.camera().magnify(Math.exp(-pixels / 600));
  });

  on("keydown", (event, shown) => {
    const { key } = event;
    const arrow = ARROWS[key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow && drag.holding) drag.pullBy(shown, ...arrow);
    else if (arrow) moveView(shown, ...arrow, event.shiftKey);
    else if (key === "+" || key === "=") target.camera().magnify(1.2);
    else if (key === "-") target.camera().magnify(1 / 1.2);
    else if (key === "Home") target.recentre();
    else if (key === "Escape" && drag.picked !== undefined) drag.drop();
    else if (key === "Escape" && picking.active) picking.finish();
    else if (key === "Backspace" && picking.active) picking.takeBack();
    else if (key.toLowerCase() === "m" && target.mayPick() && drag.picked !== undefined)
      picking.pick(drag.picked);
    else if (key.toLowerCase() === "n" && (target.mayPull() || target.mayPick()))
      drag.pickNext(shown, event.shiftKey ? -1 : 1);
    else if (key === "Enter" && !event.shiftKey && target.mayPull()) {
      if (drag.holding) drag.drop();
      else {
        if (drag.picked === undefined) drag.pickNext(shown, 1);
        if (drag.picked !== undefined) drag.grab(shown, drag.picked);
      }
    } else return;
    // JupyterLab would take these keys for its own: an arrow leaves the cell, and Enter edits it.
    event.preventDefault();
    event.stopPropagation();
  });
  signal.addEventListener("abort", () => drag.drop());
}
