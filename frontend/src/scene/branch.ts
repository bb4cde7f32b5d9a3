// Branch B's scene, which stands beside A's for as long as the frames carry a branch.

import { append, onResize, write } from "../dom";
import type { Atoms, Frame, Send } from "../transport/protocol";
import { Scene } from "./scene";

export class Branch {
  private shown?: { scene: Scene; label: HTMLElement; life: AbortController };

  constructor(
    private readonly stage: HTMLElement,
    private readonly atoms: Atoms,
    private readonly leader: Scene,
    private readonly send: Send,
    signal: AbortSignal,
  ) {
    append(leader.element, "mdw-branch-label", "A");
    signal.addEventListener("abort", () => this.draw(undefined));
  }

  draw(frame: Frame | undefined): void {
    this.stage.classList.toggle("mdw-comparing", frame !== undefined);
    if (!frame) {
      this.shown?.life.abort();
      this.shown = undefined;
      return;
    }
    if (!this.shown) {
      const life = new AbortController();
      const scene = new Scene(this.stage, this.atoms, frame, life.signal, this.send, this.leader);
      const label = append(append(scene.element, "mdw-branch-label"), "mdw-branch-words");
      // A long heading wraps, and A's grows with it.
      onResize(label, life.signal, () =>
        this.stage.style.setProperty("--mdw-label-height", `${label.offsetHeight}px`),
      );
      this.shown = { scene, label, life };
    }
    const { label } = this.shown;
    write(label, frame.caption ?? "B");
    if (label.title !== label.textContent) label.title = label.textContent; // a very long one is cut off
    this.shown.scene.draw(frame);
  }
}
