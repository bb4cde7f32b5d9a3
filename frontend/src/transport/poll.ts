// Fetches what the kernel's background threads have to say, on a host that would lose it: see outbox.py.

import type { AnyModel } from "@anywidget/types";
import { onModel, onVisible } from "../dom";
import type { Send } from "./protocol";

/** In ms: between polls while things change, and while they do not. */
const QUICK = 33;
const SLOW = 300;
/** In ms: how long polls stay quick after news or a gesture. */
const EAGERNESS = 2000;
/** Enough to hide a long round trip, and few enough to wait behind a cell. */
const MOST_UNANSWERED = 6;
/** In ms, and doubled each time: when to ask again, since answers are lost with a connection. */
const PATIENCE = 3000;

type Answer = { type: "polled"; news: boolean; holding: boolean } | { type: "probe" } | { type?: undefined };

export function poll(model: AnyModel, send: Send, root: HTMLElement, signal: AbortSignal): void {
  let onScreen = false;
  let unanswered = 0;
  let patience = PATIENCE;
  let lastAsked = Number.NEGATIVE_INFINITY;
  let lastNews = performance.now();

  function tick(): void {
    if (!onScreen || document.visibilityState !== "visible") return;
    const now = performance.now();
    if (unanswered >= MOST_UNANSWERED) {
      if (now - lastAsked < patience) return;
      patience *= 2;
    } else if (now - lastNews > EAGERNESS && now - lastAsked < SLOW) return;
    lastAsked = now;
    unanswered = Math.min(unanswered + 1, MOST_UNANSWERED);
    send({ type: "poll" });
  }

  function receive(answer: Answer): void {
    if (answer.type === "probe") send({ type: "probed" });
    if (answer.type !== "polled") return;
    if (!answer.holding) clearInterval(timer);
    // After a silence, the other answers may never come.
    unanswered = patience > PATIENCE ? 0 : Math.max(unanswered - 1, 0);
    patience = PATIENCE;
    if (answer.news) hurry();
  }

  function hurry(): void {
    lastNews = performance.now();
  }

  const timer = setInterval(tick, QUICK);
  onVisible(root, signal, (visible) => {
    onScreen = visible;
    hurry();
  });
  for (const gesture of ["pointerdown", "pointerup", "keydown"])
    root.addEventListener(gesture, hurry, { capture: true, signal });
  onModel(model, "msg:custom", signal, receive);
  signal.addEventListener("abort", () => clearInterval(timer));
}
