// The anywidget entry point: the atoms beside the energy plots.

import "uplot/dist/uPlot.min.css";
import "./widget.css";
import "./modes.css";
import "./terms.css";
import type { RenderProps } from "@anywidget/types";
import { append } from "./dom";
import { Energies } from "./energies";
import { link } from "./link";
import { Modes } from "./modes";
import { decode, type Opening } from "./protocol";
import { Scene } from "./scene";
import { tendControls } from "./surround";

function render({ model, el }: RenderProps): () => void {
  const life = new AbortController();
  const opening: Opening = model.get("opening");
  const first = decode(opening.header, opening.buffers);
  const stage = append(el, "mdw-stage");
  const scene = new Scene(stage, opening.atoms, first, life.signal);
  const energies = new Energies(stage, opening.plots, life.signal);
  energies.take(first);
  new Modes(stage, model, scene, life.signal);
  tendControls(stage, life.signal);
  link(model, stage, life.signal, {
    take: (frame) => energies.take(frame),
    draw: (frame) => scene.draw(frame),
  });
  return () => life.abort();
}

export default { render };
