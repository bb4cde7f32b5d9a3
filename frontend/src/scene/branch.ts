// Branch B's scene, which stands beside A's for as long as the frames carry a branch.

import { append, write } from "../dom";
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
      this.shown = { scene, label: append(scene.element, "mdw-branch-label"), life };
    }
    const { label } = this.shown;
    write(label, frame.caption ?? "B");
    if (label.title !== label.textContent) label.title = label.textContent; // a long one is cut off
    this.shown.scene.draw(frame);
  }
}
