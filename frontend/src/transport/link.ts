// Asks the kernel for frames while the view can be seen, and no faster than they are drawn.

import type { AnyModel } from "@anywidget/types";
import { onModel, onVisible } from "../dom";
import { decode, type Frame, type FrameHeader, type Request } from "./protocol";

/** In ms. A silence this long in mid-play may mean that frames were lost with the connection. */
const PATIENCE = 3000;

export interface Consumer {
  /** Called for every frame. */
  take(frame: Frame): void;
  /** Called with the newest frame, at most once per screen refresh. */
  draw(frame: Frame): void;
}

export function link(
  model: Pick<AnyModel, "on" | "off">,
  send: (request: Request) => void,
  element: HTMLElement,
  signal: AbortSignal,
  consumer: Consumer,
): void {
  const view = Math.random().toString(36).slice(2);
  let onScreen = false;
  let watching = false;
  let acknowledged = 0;
  let redraw = 0;
  let watchdog = 0;

  function askAgainAfter(delay: number): void {
    watchdog = window.setTimeout(() => {
      send({ type: "hello", view });
      askAgainAfter(2 * delay);
    }, delay);
  }

  function receive(header: FrameHeader, buffers: DataView[]): void {
    if (!watching || header.sequence === undefined) return; // the latter is not a frame
    const frame = decode(header, buffers);
    clearTimeout(watchdog);
    if (frame.playing) askAgainAfter(PATIENCE);
    consumer.take(frame);
    cancelAnimationFrame(redraw);
    redraw = requestAnimationFrame(() => {
      try {
        consumer.draw(frame);
      } finally {
        if (frame.sequence - acknowledged >= frame.batch) {
          acknowledged = frame.sequence;
          send({ type: "ack", sequence: acknowledged });
        }
      }
    });
  }

  function watch(wanted: boolean): void {
    if (wanted === watching) return;
    watching = wanted;
    clearTimeout(watchdog);
    send({ type: watching ? "hello" : "bye", view });
    if (watching) askAgainAfter(PATIENCE);
  }

  const update = (): void => watch(onScreen && document.visibilityState === "visible");
  onVisible(element, signal, (visible) => {
    onScreen = visible;
    update();
  });
  document.addEventListener("visibilitychange", update, { signal });
  onModel(model, "msg:custom", signal, receive);

  signal.addEventListener("abort", () => {
    cancelAnimationFrame(redraw);
    watch(false);
    send({ type: "gone" });
  });
}
