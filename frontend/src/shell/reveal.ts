// Brings the whole widget into the window when its cell has just been run.

/** In ms: the notebook goes on adjusting its own scrolling while the output grows. */
const SETTLING = 1500;

/** Shift+Enter scrolls to the next cell before the output has its height, which pushes the top out of sight. */
export function reveal(root: HTMLElement, life: AbortSignal): void {
  if (!root.closest(".jp-Cell.jp-mod-active, .jp-Cell:has(+ .jp-mod-active)")) return;
  const done = new AbortController();
  const signal = AbortSignal.any([life, done.signal, AbortSignal.timeout(SETTLING)]);
  for (const gesture of ["wheel", "pointerdown", "keydown"])
    window.addEventListener(gesture, () => done.abort(), { capture: true, passive: true, signal });

  // A widget that is wholly out of sight was scrolled away from, while its kernels compiled.
  const observer = new IntersectionObserver(
    (entries) => {
      const { isIntersecting, intersectionRatio, intersectionRect, boundingClientRect } =
        entries[entries.length - 1];
      if (!isIntersecting || intersectionRatio > 0.99) return;
      const topIsHidden = intersectionRect.top > boundingClientRect.top + 1;
      root.scrollIntoView({ block: topIsHidden ? "start" : "nearest" });
    },
    { threshold: [0, 0.25, 0.5, 0.75, 0.9, 0.99] },
  );
  observer.observe(root);
  signal.addEventListener("abort", () => observer.disconnect());
}
