// The anywidget entry point: the atoms beside the energy plots.

// Of two equally specific rules, the one in the later style sheet wins.
import "uplot/dist/uPlot.min.css";
import "./shell/widget.css";
import "./shell/drawers.css";
import "./plots/modes.css";
import "./shell/terms.css";
import "./plots/plots.css";
import "./scene/scene.css";
import type { RenderProps } from "@anywidget/types";
import { append } from "./dom";
import { Modes } from "./plots/modes";
import { Plots } from "./plots/plots";
import { Branch } from "./scene/branch";
import { Layouts } from "./scene/layout";
import { Scene } from "./scene/scene";
import { makeAccessible, whenPlaced } from "./shell/accessibility";
import { watchSliders } from "./shell/readouts";
import { reveal } from "./shell/reveal";
import { mendColabSliders } from "./shell/sliders";
import { Connection } from "./transport/connection";
import { link } from "./transport/link";
import { poll } from "./transport/poll";
import { decode, type Opening } from "./transport/protocol";

function render({ model, el }: RenderProps): () => void {
  const life = new AbortController();
  const { signal } = life;
  const opening: Opening = model.get("opening");
  const first = decode(opening.header, opening.buffers);
  const layouts = new Layouts();
  layouts.attach(first);
  const stage = append(el, "mdw-stage");
  el.classList.add("mdw-stage-frame");
  const connection = new Connection(model);
  const { send } = connection;
  const scene = new Scene(stage, opening.atoms, first, signal, send);
  const plots = opening.controls.includes("plots") ? new Plots(stage, opening, send, signal) : null;
  stage.classList.toggle("mdw-bare", !plots);
  plots?.take(first);
  const branch = new Branch(stage, opening.atoms, scene, send, signal);
  new Modes(stage, model, scene, signal);
  whenPlaced(stage, signal, (root) => {
    makeAccessible(root, signal);
    watchSliders(root, send, signal);
    mendColabSliders(root, signal);
    poll(model, send, root, signal);
    connection.watch(root, el, signal);
    reveal(root, signal);
  });
  link(model, send, stage, signal, {
    take: (frame) => {
      layouts.attach(frame);
      plots?.take(frame);
    },
    draw: (frame) => {
      if (!frame.layout || (frame.branch && !frame.branch.layout)) return;
      branch.draw(frame.branch);
      scene.draw(frame);
    },
  });
  return () => life.abort();
}

export default { render };
