// The anywidget entry point: the atoms beside the energy plots.

import "uplot/dist/uPlot.min.css";
import "./shell/widget.css";
import "./shell/drawers.css";
import "./plots/modes.css";
import "./shell/terms.css";
import type { RenderProps } from "@anywidget/types";
import { append } from "./dom";
import { Modes } from "./plots/modes";
import { Plots } from "./plots/plots";
import { Branch } from "./scene/branch";
import { Scene } from "./scene/scene";
import { tendControls, whenPlaced } from "./shell/accessibility";
import { watchSliders } from "./shell/readouts";
import { reveal } from "./shell/reveal";
import { mendColabSliders } from "./shell/sliders";
import { Connection } from "./transport/connection";
import { link } from "./transport/link";
import { poll } from "./transport/poll";
import { decode, type Opening, type Send } from "./transport/protocol";

function render({ model, el }: RenderProps): () => void {
  const life = new AbortController();
  const opening: Opening = model.get("opening");
  const first = decode(opening.header, opening.buffers);
  const stage = append(el, "mdw-stage");
  el.classList.add("mdw-stage-frame");
  const connection = new Connection(model);
  const send: Send = connection.send;
  const scene = new Scene(stage, opening.atoms, first, life.signal, send);
  const plots = opening.controls.includes("plots") ? new Plots(stage, opening, send, life.signal) : null;
  stage.classList.toggle("mdw-bare", !plots);
  plots?.take(first);
  const branch = new Branch(stage, opening.atoms, scene, send, life.signal);
  new Modes(stage, model, scene, life.signal);
  whenPlaced(stage, life.signal, (root) => {
    tendControls(root, life.signal);
    watchSliders(root, send, life.signal);
    mendColabSliders(root, life.signal);
    poll(model, connection.send, root, life.signal);
    connection.watch(root, el, life.signal);
    reveal(root, life.signal);
  });
  link(model, connection.send, stage, life.signal, {
    take: (frame) => plots?.take(frame),
    draw: (frame) => {
      branch.draw(frame.branch);
      scene.draw(frame);
    },
  });
  return () => life.abort();
}

export default { render };
