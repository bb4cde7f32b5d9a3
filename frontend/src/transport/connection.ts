// Sends to the kernel, and says over the stage when the kernel has gone or does not answer.

import type { AnyModel } from "@anywidget/types";
import { append, onModel } from "../dom";
import type { Send } from "./protocol";

/** In ms: how long an expected message may take before the kernel is asked, and then its answer. */
const PATIENCE = 2000;
const CHECK_INTERVAL = 250;

const NOTICES = {
  stopped: "The kernel has stopped or restarted. Run this cell again.",
  silent: "Waiting for the kernel, which may be busy. If it has stopped, run this cell again.",
};

export class Connection {
  private refused = false;
  private expectedSince: number | null = null;
  private askedAt: number | null = null;
  private notice: HTMLElement | null = null;

  constructor(private readonly model: AnyModel) {}

  /** JupyterLab throws once the kernel has gone. */
  readonly send: Send = (message) => {
    if (message.type === "poll") this.expectedSince ??= performance.now();
    try {
      this.model.send(message);
      this.refused = false;
    } catch {
      this.refused = true;
    }
  };

  /** An idle widget asks nothing, so that it keeps no kernel from being culled. */
  watch(root: HTMLElement, frame: HTMLElement, signal: AbortSignal): void {
    const hear = (message: { playing?: boolean }): void => {
      this.askedAt = null;
      this.expectedSince = message.playing ? performance.now() : null;
    };
    const expect = (): void => {
      this.expectedSince ??= performance.now();
    };
    for (const gesture of ["pointerup", "keyup"])
      root.addEventListener(gesture, expect, { capture: true, signal });
    expect();
    onModel(this.model, "msg:custom", signal, hear);
    const timer = setInterval(() => this.show(root, frame, this.check(root)), CHECK_INTERVAL);
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.show(root, frame, undefined); // an upload puts another stage into the same box
    });
  }

  private check(root: HTMLElement): keyof typeof NOTICES | undefined {
    if (this.refused || root.matches(".jupyter-widgets-disconnected")) return "stopped";
    const now = performance.now();
    if (this.askedAt !== null) return now - this.askedAt > PATIENCE ? "silent" : undefined;
    if (this.expectedSince !== null && now - this.expectedSince > PATIENCE) {
      this.askedAt = now;
      this.send({ type: "poll" });
    }
    return undefined;
  }

  private show(root: HTMLElement, frame: HTMLElement, state: keyof typeof NOTICES | undefined): void {
    if (state === this.notice?.dataset.state) return;
    this.notice?.remove();
    this.notice = state ? append(frame, "mdw-connection", NOTICES[state]) : null;
    if (this.notice) {
      this.notice.role = "alert";
      this.notice.dataset.state = state;
    }
    root.classList.toggle("mdw-stopped", state === "stopped");
    root.classList.toggle("mdw-silent", state === "silent");
    for (const part of root.children)
      if (part instanceof HTMLElement && !part.contains(frame)) part.inert = state === "stopped";
  }
}
