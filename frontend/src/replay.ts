// Plays stored frames in a py3Dmol view, and draws its cartoon. It is built apart from the widget, and copied into
// each view that needs it.

import type { GLViewer } from "3dmol";
import { dress, type Molecule, unpacked } from "./scene/saved";

export { dress };

const FRAME_INTERVAL = 50; // ms

/** `packed` is base64 of uint16 [frame][atom][axis]; a coordinate is `low + unit * value`. */
interface Trajectory {
  low: number;
  unit: number;
  packed: string;
  molecule?: Molecule;
}

export function play(viewer: GLViewer, { low, unit, packed, molecule }: Trajectory): void {
  const values = new Uint16Array(unpacked(packed));
  const atoms = viewer.selectedAtoms({});
  const count = values.length / (3 * atoms.length);
  const canvas = viewer.getCanvas();
  const bar = document.createElement("div");
  const button = bar.appendChild(document.createElement("button"));
  const slider = bar.appendChild(document.createElement("input"));
  bar.style.cssText = "position:absolute;left:8px;right:8px;bottom:6px;z-index:1;display:flex;gap:8px";
  button.style.width = "5em";
  Object.assign(slider, { type: "range", min: 0, max: count - 1, value: 0, ariaLabel: "Frame" });
  slider.style.flex = "1";
  canvas.after(bar);

  const draw = molecule ? dress(viewer, molecule) : redraw;
  if (molecule) draw(0);

  function redraw(): void {
    void viewer.getModel().setFrame(0);
    viewer.render();
  }

  let playing = false;
  let visible = false;
  let timer = 0;

  function show(frame: number): void {
    slider.valueAsNumber = frame;
    atoms.forEach((atom, index) => {
      const at = 3 * (frame * atoms.length + index);
      [atom.x, atom.y, atom.z] = [0, 1, 2].map((axis) => low + unit * values[at + axis]);
    });
    draw(frame);
  }

  function update(wanted: boolean): void {
    playing = wanted;
    button.textContent = playing ? "Pause" : "Play";
    clearInterval(timer);
    if (playing && visible) {
      timer = window.setInterval(() => show((slider.valueAsNumber + 1) % count), FRAME_INTERVAL);
    }
  }

  button.onclick = (): void => update(!playing);
  slider.oninput = (): void => {
    update(false);
    show(slider.valueAsNumber);
  };
  new IntersectionObserver((entries) => {
    visible = entries[entries.length - 1].isIntersecting;
    update(playing);
  }).observe(canvas);
  update(true);
}
