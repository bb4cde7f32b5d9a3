// Atoms whose distance, angle or torsion is plotted. The other half is mdwidget/ui/panels/picking.py.

import { append, create, fixed, write } from "../dom";
import type { Frame, Send, Vector } from "../transport/protocol";
import { add, at, cross, dot } from "./camera";
import type { Shown } from "./drag";
import { placeOf } from "./layout";
import { type Layer, line, ring } from "./outlines";
import { nearestImage } from "./painter";

interface State {
  allowed: boolean;
  /** In order. Null while nothing is being picked. */
  picked: number[] | null;
  /** The atoms of each other variable that the page on show plots. */
  plotted: number[][];
  hint: string;
}

/** In pixels: the widest ring around an atom once the picking is over. Whole rings would hide a molecule. */
const MARK = 7;
const NOTHING: State = { allowed: false, picked: null, plotted: [], hint: "" };

/** The distance, angle or torsion of the atoms that these arms join. */
function reading(arms: Vector[]): string {
  const [a, b, c] = arms;
  if (!b) return `${fixed(Math.hypot(...a), 3)} nm`;
  const angle = c
    ? Math.atan2(Math.hypot(...b) * dot(a, cross(b, c)), dot(cross(a, b), cross(b, c)))
    : Math.atan2(Math.hypot(...cross(a, b)), -dot(a, b));
  return `${fixed((180 * angle) / Math.PI, 0)}°`;
}

export class Picking {
  private state = NOTHING;
  private readonly bar: HTMLElement;
  private readonly hint: HTMLElement;
  private readonly undo: HTMLButtonElement;
  private readonly labels: HTMLElement[] = [];

  constructor(
    private readonly scene: HTMLElement,
    private readonly send: Send,
  ) {
    this.bar = Object.assign(append(scene, "mdw-picking"), { hidden: true });
    this.hint = create(this.bar, "span", { role: "status" });
    this.undo = create(this.bar, "button", { textContent: "Undo", title: "Let go of the last atom" });
    this.undo.addEventListener("click", () => this.takeBack());
    const done = create(this.bar, "button", {
      textContent: "Done",
      title: "Keep the plot, and stop picking",
    });
    done.addEventListener("click", () => this.finish());
    // The scene would capture the pointer, recentre, or take Enter for the drag.
    for (const name of ["pointerdown", "dblclick", "keydown"]) {
      this.bar.addEventListener(name, (event) => event.stopPropagation());
    }
  }

  get allowed(): boolean {
    return this.state.allowed;
  }

  get active(): boolean {
    return this.state.picked !== null;
  }

  pick(atom: number): void {
    this.send({ type: "pick", atom });
  }

  takeBack(): void {
    this.send({ type: "pick-undo" });
  }

  finish(): void {
    if (this.active) this.send({ type: "pick-done" });
  }

  take(frame: Frame): void {
    this.state = (frame.extras.measure?.data as State | undefined) ?? NOTHING;
    const { picked, hint } = this.state;
    if (this.bar.hidden === this.active) this.bar.hidden = !this.active;
    if (this.undo.hidden !== !picked?.length) this.undo.hidden = !picked?.length;
    write(this.hint, hint);
  }

  draw(shown: Shown, layer: Layer): void {
    const { picked, plotted } = this.state;
    const rows = picked?.length ? [picked, ...plotted] : plotted;
    while (this.labels.length > rows.length) this.labels.pop()?.remove();
    for (const [i, atoms] of rows.entries()) {
      this.labels[i] ??= append(this.scene, "mdw-measured");
      this.drawRow(shown, layer, atoms, this.labels[i], i);
    }
  }

  private drawRow(shown: Shown, layer: Layer, atoms: number[], label: HTMLElement, row: number): void {
    const { lens, style, picture } = shown;
    const places = atoms.map((atom) => placeOf(style.layout, atom));
    const whole = places.every((place) => place >= 0); // some may be hidden
    const points = places.filter((place) => place >= 0).map((place) => at(picture.positions, place));
    const seen = points.map((point) => lens.project(point));
    const radii = places.filter((place) => place >= 0).map((place) => picture.radii[place]);
    const widest = atoms === this.state.picked ? Infinity : MARK;
    let path = seen
      .map((point, i) =>
        point.scale > 0 ? ring(point, Math.min((radii[i] * point.scale || MARK - 2) + 2, widest)) : "",
      )
      .join("");
    let beyond = "";
    const arms = (whole ? points.slice(1) : []).map((to, i) => {
      const [from, apart] = [points[i], add(to, points[i], -1)];
      const arm = nearestImage(apart, picture.images);
      if (Math.hypot(...add(arm, apart, -1)) < 1e-4) path += line(lens, [from, to]);
      // Through a face of the box, each atom is joined to the other's nearest image.
      else {
        for (const ends of [
          [from, add(from, arm)],
          [to, add(to, arm, -1)],
        ]) {
          beyond += line(lens, ends);
          path += ring(lens.project(ends[1]), 2);
        }
      }
      return arm;
    });
    const kind = `mdw-measure mdw-measure-${row % 2}`;
    layer.add("mdw-halo", path + beyond);
    layer.add(kind, path);
    layer.add(`${kind} mdw-beyond`, beyond);

    write(label, arms.length ? reading(arms) : `Atom ${atoms.join(", ")}`);
    if (label.hidden !== !points.length) label.hidden = !points.length;
    if (!points.length) return;
    // At the middle of a distance or of a torsion's axis, or at an angle's vertex.
    const first = arms.length > 1 ? 1 : 0;
    const anchor = lens.project(arms.length % 2 ? add(points[first], arms[first], 0.5) : points[first]);
    const x = Math.min(Math.max(anchor.x + 10, 0), lens.width - 66);
    const y = Math.min(Math.max(anchor.y + (row % 2 ? 12 : -28), 0), lens.height - 20);
    label.style.transform = `translate(${x.toFixed(0)}px, ${y.toFixed(0)}px)`;
    label.dataset.row = String(row % 2);
  }
}
