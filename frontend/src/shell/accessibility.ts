// What the ipywidgets around the stage need from a script: the keyboard, names, and a drawer in view.

/** JupyterLab would take these from a control, to move between cells or to edit one. */
const OWN_KEYS = /^(Enter| |Arrow.*|Home|End|Page.*)$/;

/** The stage is drawn before it is put into the page, so the box around it is known only later. */
export function whenPlaced(stage: HTMLElement, signal: AbortSignal, use: (root: HTMLElement) => void): void {
  const observer = new ResizeObserver(() => {
    const root = stage.closest<HTMLElement>(".mdw-explorer");
    if (!root) return;
    observer.disconnect();
    use(root);
  });
  observer.observe(stage);
  signal.addEventListener("abort", () => observer.disconnect());
}

export function makeAccessible(root: HTMLElement, signal: AbortSignal): void {
  function keepOwnKeys(event: KeyboardEvent): void {
    const modified = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
    if (!modified && OWN_KEYS.test(event.key)) event.stopPropagation();
  }
  root.addEventListener("keydown", keepOwnKeys, { signal });
  root.addEventListener("focusin", ({ target }) => describe(target as HTMLElement), { signal });

  // A drawer that opens below the edge of the window would look like a click that did nothing.
  const drawers = new ResizeObserver(([{ target, contentRect }]) => {
    for (const tab of root.querySelectorAll<HTMLElement>(".mdw-tab")) describe(tab);
    if (contentRect.height > 0 && performance.now() < expectedUntil)
      target.scrollIntoView({ block: "nearest" });
  });
  let expectedUntil = 0;
  function expectDrawer({ target }: Event): void {
    const body = root.querySelector(".mdw-drawers");
    if (!body || !(target as Element).closest(".mdw-tab")) return;
    expectedUntil = performance.now() + 3000;
    drawers.observe(body);
  }
  root.addEventListener("click", expectDrawer, { signal });
  signal.addEventListener("abort", () => drawers.disconnect());
}

/** For screen readers: ipywidgets gives a slider's handle no name, and a button no state. */
function describe(control: HTMLElement): void {
  if (control.matches(".mdw-tab")) control.ariaExpanded = String(control.matches(".mdw-current"));
  const label = control.closest(".widget-slider")?.querySelector(".widget-label");
  if (label && control.matches(".noUi-handle")) control.ariaLabel = label.textContent;
}
