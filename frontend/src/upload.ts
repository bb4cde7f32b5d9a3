// The upload button. ipywidgets' own would send a file of any size, and a large one drops the connection.

import type { RenderProps } from "@anywidget/types";
import { create } from "./dom";

function render({ model, el }: RenderProps): void {
  const className = "jupyter-widgets jupyter-button widget-button widget-upload";
  create(el, "button", { className, textContent: "Upload", onclick: () => input.click() });
  const input = create(el, "input", { type: "file", hidden: true });
  input.onchange = async (): Promise<void> => {
    const file = input.files?.[0];
    if (!file) return;
    const content = file.size <= model.get("most_bytes") ? [await file.arrayBuffer()] : [];
    input.value = ""; // so that the same file can be chosen again
    model.send({ name: file.name }, undefined, content);
  };
}

export default { render };
