// Mends the sliders of Colab's widget manager, which has a pre-release of ipywidgets 8's controls.

interface NoUiSlider {
  target: HTMLElement;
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
  // Stop 5 comes out as 5.000000000000001, which has no label, and 530 K as 529.9999999999999.
  slider.updateOptions(
    { format: { from: Number, to: (value: number) => Number(value.toPrecision(12)) } },
    false,
  );
  if (control?.matches(".mdw-on-release")) reportEveryChange(slider);
}

/** Only the end of a drag is reported, so a click on the track or an arrow key is followed by an empty drag. */
function reportEveryChange(slider: NoUiSlider): void {
  let dragging = false;
  slider.on("start", () => {
    dragging = true;
  });
  slider.on("end", () => {
    dragging = false;
  });
  slider.on("change", () => {
    if (dragging) return;
    slider.target.classList.remove("noUi-state-tap"); // with it, the slider ignores the mouse for a while
    const handle = slider.target.querySelector(".noUi-handle");
    handle?.dispatchEvent(new MouseEvent("mousedown", { bubbles: true, buttons: 1 }));
    handle?.dispatchEvent(new MouseEvent("mouseup", { bubbles: true }));
  });
}
