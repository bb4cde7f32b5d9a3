// The upload button. ipywidgets' own would send a file of any size, and a large one drops the connection.

import type { RenderProps } from "@anywidget/types";

function render({ model, el }: RenderProps): void {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-widgets jupyter-button widget-button widget-upload",
    textContent: "Upload",
    onclick: () => input.click(),
  });
  input.onchange = async (): Promise<void> => {
    const file = input.files?.[0];
    if (!file) return;
    const content = file.size <= model.get("most_bytes") ? [await file.arrayBuffer()] : [];
    input.value = ""; // so that the same file can be chosen again
    model.send({ name: file.name }, undefined, content);
  };
  el.append(button, input);
}

export default { render };
