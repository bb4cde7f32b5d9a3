// Hands what the Export drawer made to the browser: a file to download, or text for the clipboard.

import type { RenderProps } from "@anywidget/types";

type Parcel = { type: "file"; name: string; mime: string } | { type: "text"; text: string };

/** In ms: long enough for the browser to have read the file. */
const FILE_LIFE = 60_000;

function render({ model, el }: RenderProps): () => void {
  const life = new AbortController();
  // Every view of the widget gets the parcel, and only the one whose button was pressed should act.
  let waiting = 0;
  const count = ({ target }: Event): void => {
    if (target instanceof Element && target.closest("button")?.closest(".mdw-export")?.contains(el))
      waiting++;
  };
  document.addEventListener("click", count, { capture: true, signal: life.signal });

  async function receive(
    parcel: Parcel | { type: "nothing" },
    buffers: DataView<ArrayBuffer>[],
  ): Promise<void> {
    if (waiting === 0) return;
    waiting--;
    if (parcel.type === "file") {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob(buffers, { type: parcel.mime }));
      link.download = parcel.name;
      document.body.append(link); // VS Code hears of a download only by the click that reaches its page
      link.click();
      link.remove();
      setTimeout(() => URL.revokeObjectURL(link.href), FILE_LIFE);
    } else if (parcel.type === "text") {
      try {
        await navigator.clipboard.writeText(parcel.text);
        model.send({ copied: true });
      } catch {
        model.send({ copied: false });
      }
    }
  }

  model.on("msg:custom", receive);
  return () => {
    life.abort();
    model.off("msg:custom", receive);
  };
}

export default { render };
