// Elements, and listeners that end when their `signal` aborts.

import type { AnyModel } from "@anywidget/types";

type Listener = Parameters<AnyModel["on"]>[1];
type Tags = HTMLElementTagNameMap;

export function create<Tag extends keyof Tags>(
  parent: Element,
  tag: Tag,
  properties: Partial<Tags[Tag]>,
): Tags[Tag] {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/** Append a new div. Its text is never read as markup. */
export function append(parent: HTMLElement, className: string, textContent = ""): HTMLDivElement {
  return create(parent, "div", { className, textContent });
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

export function onVisible(element: Element, signal: AbortSignal, callback: (visible: boolean) => void): void {
  const observer = new IntersectionObserver((entries) =>
    callback(entries[entries.length - 1].isIntersecting),
  );
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

export function onModel(
  model: Pick<AnyModel, "on" | "off">,
  event: string,
  signal: AbortSignal,
  callback: Listener,
): void {
  model.on(event, callback);
  signal.addEventListener("abort", () => model.off(event, callback));
}
