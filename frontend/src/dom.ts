/** Append a new element. Its text is never read as markup. */
export function append(parent: HTMLElement, className: string, text = ""): HTMLDivElement {
  const element = document.createElement("div");
  element.className = className;
  element.textContent = text;
  parent.append(element);
  return element;
}

/** Cheaper than `textContent`, which replaces a node and so makes JupyterLab recompute its styles. */
export function write(element: HTMLElement, text: string): void {
  if (!element.firstChild) element.append(text);
  else if (element.firstChild.nodeValue !== text) element.firstChild.nodeValue = text;
}

export function fixed(value: number, decimals: number): string {
  const text = Math.abs(value) >= 1e6 ? value.toExponential(1) : value.toFixed(decimals);
  return text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}

export function onResize(element: HTMLElement, signal: AbortSignal, callback: () => void): void {
  const observer = new ResizeObserver(callback);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
