// The entry point of a page that `sim.to_html` writes: the widget's view and plots, around an engine in a worker.

import "uplot/dist/uPlot.min.css";
import "./shell/widget.css";
import "./shell/drawers.css";
import "./shell/terms.css";
import "./plots/plots.css";
import "./scene/scene.css";
import "./page/page.css";
import { append, create } from "./dom";
import { type Blobs, type Description, unpack } from "./page/description";
import { Drawers } from "./page/drawers";
import { Frames } from "./page/frames";
import type { Command, Report, Start } from "./page/messages";
import { Pane } from "./page/pane";
import { Settings } from "./page/settings";
import { Toolbar } from "./page/toolbar";
import { Layouts } from "./scene/layout";
import { Scene } from "./scene/scene";
import { link } from "./transport/link";
import { decode, type Send } from "./transport/protocol";

const NEEDS = "It needs a recent browser that has WebAssembly with SIMD.";

const held = (id: string): string => document.getElementById(id)?.textContent ?? "";

function show(
  root: HTMLElement,
  worker: Worker,
  description: Description,
  blobs: Blobs,
  ofEngine: Blobs,
): void {
  const { view, controls, recording, temperature, speed, dt } = description;
  const { signal } = new AbortController();
  const send = (command: Command | Start): void => worker.postMessage(command);
  const settings = new Settings(description, send);
  const names = view.header.terms.map(({ name }) => name);
  send({
    type: "start",
    recording,
    blobs: ofEngine,
    setup: settings.now,
    names,
    temperature: temperature.value,
    pace: speed / dt,
  });

  if (controls.includes("caption")) {
    const about = append(root, "mdw-about");
    create(about, "b", { textContent: description.title });
    about.append(" ", description.caption);
  }
  const toolbar = new Toolbar(root, description, settings, send);
  worker.onerror = ({ message }) => toolbar.fail(`The engine has stopped. ${NEEDS} (${message})`);
  const [frames, layouts] = [new Frames(description, blobs), new Layouts()];
  const first = decode(...frames.opening(settings.now));
  layouts.attach(first);
  const stage = append(root, "mdw-stage");
  const atoms = { ...view.atoms, fixed: new DataView(blobs[view.atoms.fixed].buffer) };
  const scene = new Scene(stage, atoms, first, signal, send as Send);
  const pane = controls.includes("plots") ? new Pane(stage, description, signal) : null;
  stage.classList.toggle("mdw-bare", !pane);
  const drawers = new Drawers(root, description, settings);

  let report: Report;
  const on = (_event: string, receive: (...message: unknown[]) => void): void => {
    worker.onmessage = ({ data }: MessageEvent<Report>) => {
      report = data;
      receive(...frames.of(report));
      toolbar.follow(report);
      drawers.follow(report);
      root.dispatchEvent(new CustomEvent("mdw-report", { detail: report, bubbles: true }));
    };
  };
  // The whole page counts as seen, since on a phone its controls may be on the screen without the atoms.
  link({ on, off: () => {} } as Parameters<typeof link>[0], send as Send, root, signal, {
    take: (frame) => {
      layouts.attach(frame);
      pane?.take(frame, report.energies);
    },
    draw: (frame) => scene.draw(frame),
  });
}

const root = create(document.body, "main", { className: "mdw-explorer" });
try {
  const worker = new Worker(URL.createObjectURL(new Blob([held("mdw-worker")], { type: "text/javascript" })));
  const [description, blobs, ofEngine] = await unpack(held("mdw-pack"));
  show(root, worker, description, blobs, ofEngine);
} catch (error) {
  append(root, "mdw-banner mdw-warning", `This simulation cannot start. ${NEEDS} (${error})`);
}
