// Atoms, bonds, cartoons, contacts and arrows, drawn by 3Dmol.js.

import type { GLViewer } from "3dmol";
import type { Images, Vector } from "../transport/protocol";
import { type AtomStyle, type Colour, rgb } from "./appearance";
import { ANGSTROM_PER_NM, add, at, dot, type Lens } from "./camera";
import { type Arrow, anchor, type Picture } from "./depiction";
import { Balls, Sticks } from "./meshes";
import { Ribbon } from "./ribbon";
import { borrowViewer, keepAlive, Resolution } from "./viewers";

/** In pixels. */
const THINNEST = 0.8;
/** So many atoms as sticks cover about as many pixels as one ball. */
const STICKS_PER_BALL = 4;

/** The radii are in nm. */
export const CONTACTS = {
  hydrogenBonds: { noun: "hydrogen bond", colour: "#00b3c4", radius: 0.011 },
  saltBridges: { noun: "salt bridge", colour: "#ff7a00", radius: 0.016 },
};
const DASHES = 3;
export const CONTACT_KINDS = ["hydrogenBonds", "saltBridges"] as const;

/** Not amber against the warm end of a colour bar. */
export const arrowColour = (style: AtomStyle): string => (style.bar ? "#19c3a0" : "#ffb000");

export function nearestImage(offset: Vector, images: Images): Vector {
  return images.reduce((rest, [vector, plane]) => add(rest, vector, -Math.round(dot(rest, plane))), offset);
}

/** A mesh is slow to make, so it is made with room to spare. */
const roomFor = (shapes: number): number => shapes && 256 * Math.ceil((1.1 * shapes) / 256);

export class Painter {
  private readonly viewer: GLViewer;
  private readonly balls: Balls;
  private readonly sticks: Sticks;
  private readonly ribbon: Ribbon;
  private readonly rungs: Ribbon;
  private readonly resolution: Resolution;

  constructor(parent: HTMLElement, signal: AbortSignal) {
    this.viewer = borrowViewer(parent, signal, () => {
      this.balls.dispose();
      this.sticks.dispose();
      this.ribbon.dispose();
      this.rungs.dispose();
    });
    this.balls = new Balls(this.viewer);
    this.sticks = new Sticks(this.viewer);
    this.ribbon = new Ribbon(this.viewer);
    this.rungs = new Ribbon(this.viewer);
    this.resolution = new Resolution(this.viewer, signal);
  }

  paint(lens: Lens, style: AtomStyle, picture: Picture): void {
    const { viewer, balls, sticks } = this;
    const { places, radii, arrows } = picture;
    keepAlive(viewer);
    const drawn = radii.reduce((count, radius) => count + Number(radius > 0), 0);
    this.resolution.follow(style.style === "balls" ? drawn : drawn / STICKS_PER_BALL);
    balls.begin(roomFor(drawn));
    const dashes = style.contacts
      ? (DASHES * (style.hydrogenBonds.length + style.saltBridges.length)) / 2
      : 0;
    let bonds = 0;
    for (const atom of style.bonds) bonds += Number(radii[atom] > 0);
    sticks.begin(roomFor(bonds + 3 * arrows.length + dashes));
    this.ribbon.draw(picture.segments, style.residueColour);
    this.rungs.draw(picture.rungs, style.residueColour);
    for (let i = 0; i < radii.length; i++) if (radii[i]) balls.add(at(places, i), radii[i], style.colour(i));
    this.addBonds(style, picture);
    if (style.contacts) this.addContacts(lens, style, picture);
    const colour = rgb(arrowColour(style));
    for (const arrow of arrows) this.addArrow(lens, at(places, arrow.atom), radii[arrow.atom], arrow, colour);
    balls.finish();
    sticks.finish();
    const distance = lens.distance * ANGSTROM_PER_NM;
    viewer.setProjection(lens.flat ? "orthographic" : "perspective");
    viewer.setSlab(lens.flat ? -30 * distance : -0.95 * distance, 30 * distance);
    viewer.setView(lens.view);
  }

  /** Each atom draws its own half, so a bond through a face of the box ends in a stub on either side. */
  private addBonds({ bonds, colour }: AtomStyle, { places, sticks, images }: Picture): void {
    for (let k = 0; k < bonds.length; k += 2) {
      const [i, j] = [bonds[k], bonds[k + 1]];
      const radius = Math.min(sticks[i], sticks[j]);
      if (!radius) continue;
      const [first, second] = [at(places, i), at(places, j)];
      const along = nearestImage(add(second, first, -1), images);
      this.sticks.add(first, add(first, along, 0.5), radius, colour(i));
      this.sticks.add(second, add(second, along, -0.5), radius, colour(j));
    }
  }

  private addContacts(lens: Lens, style: AtomStyle, picture: Picture): void {
    for (const kind of CONTACT_KINDS) {
      const [pairs, { radius }, colour] = [style[kind], CONTACTS[kind], rgb(CONTACTS[kind].colour)];
      const thickness = Math.max(radius, THINNEST / lens.scale);
      for (let k = 0; k < pairs.length; k += 2) {
        const from = anchor(style, picture, pairs[k]);
        const along = nearestImage(add(anchor(style, picture, pairs[k + 1]), from, -1), picture.images);
        const point = (dash: number): Vector => add(from, along, (dash + 0.5) / (DASHES + 0.5));
        for (let dash = 0; dash < DASHES; dash++)
          this.sticks.add(point(dash), point(dash + 0.5), thickness, colour);
      }
    }
  }

  /** Its two barbs face the viewer. */
  private addArrow(lens: Lens, from: Vector, ball: number, arrow: Arrow, colour: Colour): void {
    const { direction, length } = arrow;
    const radius = Math.max(0.13 * ball, THINNEST / lens.scale);
    const tip = add(from, direction, ball + length);
    const barb = Math.min(0.6 * length, 6 * radius);
    const upward = add([0, 0, 0], lens.up, dot(direction, lens.right));
    const across = add(upward, lens.right, -dot(direction, lens.up));
    const spread = (0.55 * barb) / (Math.hypot(...across) || 1);
    this.sticks.add(from, tip, radius, colour);
    for (const side of [-spread, spread]) {
      this.sticks.add(tip, add(add(tip, direction, -barb), across, side), radius, colour);
    }
  }
}
