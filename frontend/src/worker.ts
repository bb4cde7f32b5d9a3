// The entry point of a page's worker, which holds the engine.

import type { Command, Start } from "./page/messages";
import { Runner } from "./page/runner";

let runner: Runner;
let timer = 0;
let queued = false;
// Unlike a timer, a message has no least delay. Commands that wait get in before it.
const soon = new MessageChannel();

function cycleSoon(): void {
  if (!queued) soon.port2.postMessage(null);
  queued = true;
}

soon.port1.onmessage = () => {
  queued = false;
  clearTimeout(timer);
  const wait = runner.cycle();
  if (wait <= 0) cycleSoon();
  else if (wait < Infinity) timer = setTimeout(cycleSoon, wait);
};

self.onmessage = ({ data }: MessageEvent<Start | Command>) => {
  if (data.type === "start") runner = new Runner(data, (report) => postMessage(report));
  else runner.receive(data);
  if (data.type !== "pull") cycleSoon();
};
