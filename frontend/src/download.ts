// Passes what the Export drawer made to the browser: a file to download, or text for the clipboard.

import type { RenderProps } from "@anywidget/types";
import { create, onModel } from "./dom";

type Message =
  { type: "file"; name: string; mime: string } | { type: "text"; text: string } | { type: "nothing" };

/** In ms: long enough for the browser to have read the file. */
const FILE_LIFE = 60_000;

function render({ model, el }: RenderProps): () => void {
  const life = new AbortController();
  // Every view of the widget gets the message, and only the one whose button was pressed should act.
  let waiting = 0;
  const count = ({ target }: Event): void => {
    if (target instanceof Element && target.closest("button")?.closest(".mdw-export")?.contains(el))
      waiting++;
  };
  document.addEventListener("click", count, { capture: true, signal: life.signal });

  async function receive(message: Message, buffers: DataView<ArrayBuffer>[]): Promise<void> {
    if (waiting === 0) return;
    waiting--;
    if (message.type === "file") {
      const href = URL.createObjectURL(new Blob(buffers, { type: message.mime }));
      // VS Code hears of a download only by a click that reaches its page.
      const link = create(document.body, "a", { href, download: message.name });
      link.click();
      link.remove();
      setTimeout(() => URL.revokeObjectURL(link.href), FILE_LIFE);
    } else if (message.type === "text") {
      try {
        await navigator.clipboard.writeText(message.text);
        model.send({ copied: true });
      } catch {
        model.send({ copied: false });
      }
    }
  }

  onModel(model, "msg:custom", life.signal, receive);
  return () => life.abort();
}

export default { render };
