// Mends the sliders of Colab's widget manager, which has a pre-release of ipywidgets 8's controls.

interface NoUiSlider {
  on(event: string, callback: () => void): void;
  updateOptions(options: object, fireSetEvent: boolean): void;
}

export function mendColabSliders(root: HTMLElement, signal: AbortSignal): void {
  if (!root.closest("colab-lumino-adapter")) return;
  const mended = new WeakSet<NoUiSlider>();
  function mendAll(): void {
    for (const track of root.querySelectorAll<HTMLElement & { noUiSlider: NoUiSlider }>(".noUi-target")) {
      if (mended.has(track.noUiSlider)) continue;
      mended.add(track.noUiSlider);
      mend(track.noUiSlider, track.closest(".widget-slider"));
    }
  }
  const observer = new MutationObserver(mendAll);
  observer.observe(root, { childList: true, subtree: true });
  signal.addEventListener("abort", () => observer.disconnect());
  mendAll();
}

function mend(slider: NoUiSlider, control: Element | null): void {
  // Stop 5 comes out as 5.000000000000001, which has no label, and stop 7 as 6.999999999999999.
  if (control?.matches(".mdw-whole-stops"))
    slider.updateOptions({ format: { from: Number, to: Math.round } }, false);
  // Only a drag is reported. A click on the track, or an arrow key, changes the read-out and nothing else.
  if (control?.matches(".mdw-on-release"))
    slider.on("change", () => {
      const enter = new KeyboardEvent("keydown", { key: "Enter", keyCode: 13, bubbles: true });
      control.querySelector(".widget-readout")?.dispatchEvent(enter);
    });
}
