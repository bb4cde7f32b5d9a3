// 3Dmol.js viewers, lent to one view at a time.
//
// Every widget evaluates this bundle anew, each copy of 3Dmol.js opens a WebGL context, and a browser keeps
// only about 16. A viewer cannot be disposed of either. So the page shares one copy, and viewers are reused.

import type { GLViewer } from "3dmol";
import { addAmbientLight } from "./lighting";

interface Loan {
  viewer: GLViewer;
  element: HTMLElement;
}

interface Shared {
  library: Promise<typeof import("3dmol")>;
  spare: Loan[];
  /** Whether there is a graphics card. */
  fast?: boolean;
}

/** The most vertex attributes that a shader of 3Dmol.js has. */
const ATTRIBUTES = 5;

const page = globalThis as { mdwidgetViewers?: Shared };
page.mdwidgetViewers ??= { library: import("3dmol"), spare: [] };
const shared = page.mdwidgetViewers;

const library = await shared.library;

/** Without one, drawing at twice the size would cost more than half the frame rate. */
function hasGraphicsCard(): boolean {
  const gl = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const renderer = info ? String(gl?.getParameter(info.UNMASKED_RENDERER_WEBGL)) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return gl !== null && !/swiftshader|llvmpipe|software|basic render/i.test(renderer);
}

/** With no graphics card, the pixels of a crowded picture in motion cost more than all else together. */
export class Resolution {
  private static readonly CROWD = 200; // atoms
  private static readonly AT_REST = 300; // ms
  private rest = 0;

  constructor(
    private readonly viewer: GLViewer,
    signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => {
      clearTimeout(this.rest);
      this.element.classList.remove("mdw-coarse");
    });
  }

  /** Call before drawing. The picture is coarse from its second change on, and sharp again once it rests. */
  follow(atoms: number): void {
    if (shared.fast || atoms < Resolution.CROWD) return;
    if (this.rest) this.set(true);
    clearTimeout(this.rest);
    this.rest = window.setTimeout(() => {
      this.rest = 0;
      this.set(false);
    }, Resolution.AT_REST);
  }

  private get element(): HTMLElement {
    return this.viewer.getCanvas().parentElement as HTMLElement;
  }

  private set(coarse: boolean): void {
    if (this.element.classList.contains("mdw-coarse") === coarse) return;
    this.element.classList.toggle("mdw-coarse", coarse);
    this.viewer.resize();
  }
}

/** The private members of 3Dmol.js's renderer that `streamline` uses: check them when its version changes. */
interface Renderer {
  _gl: WebGL2RenderingContext;
  _offscreen: OffscreenCanvas | null;
  _canvas: HTMLCanvasElement;
  _fb: unknown;
  _currentProgram: unknown;
  _currentGeometryGroupHash: unknown;
  _enabledAttributes: object;
  initFrameBuffer(): void;
  setViewport(): void;
}

/**
 * For every picture, 3Dmol.js resizes its canvas four times, allocates four textures, draws into one and copies
 * that. Only volumes and shadows need any of it. This has it draw straight onto the canvas.
 */
function streamline(viewer: GLViewer): void {
  const renderer = viewer.getRenderer() as unknown as Renderer;
  if (Object.hasOwn(renderer, "setViewport")) return;
  renderer._fb = null;
  renderer.initFrameBuffer = () => {};
  renderer.setViewport = () => {
    const { _gl: gl, _offscreen: offscreen } = renderer;
    const { width, height } = renderer._canvas;
    if (offscreen && offscreen.width !== width) offscreen.width = width;
    if (offscreen && offscreen.height !== height) offscreen.height = height;
    // All viewers share one context, so another may have changed its state.
    gl.disable(gl.SCISSOR_TEST);
    gl.viewport(0, 0, width, height);
    for (let attribute = 0; attribute < ATTRIBUTES; attribute++) gl.disableVertexAttribArray(attribute);
    renderer._enabledAttributes = {};
    renderer._currentProgram = renderer._currentGeometryGroupHash = null;
  };
}

/** Call before drawing. A laptop's sleep can take the WebGL context away; resizing opens another. */
export function keepAlive(viewer: GLViewer): void {
  if (viewer.getRenderer().isLost()) viewer.resize();
  streamline(viewer);
}

/**
 * The parent must have a size by now: without one 3Dmol.js starts with no WebGL context.
 * `onReturn` must remove every model and shape.
 */
export function borrowViewer(parent: HTMLElement, signal: AbortSignal, onReturn: () => void): GLViewer {
  const spare = shared.spare.pop();
  const element = spare?.element ?? document.createElement("div");
  element.className = "mdw-canvas";
  parent.prepend(element);
  const options = { backgroundAlpha: 0, antialias: false, disableFog: true, nomouse: true };
  shared.fast ??= hasGraphicsCard();
  const viewer = spare?.viewer ?? new library.GLViewer(element, { ...options, upscale: shared.fast });
  addAmbientLight(viewer);
  streamline(viewer);
  viewer.resize();
  signal.addEventListener("abort", () => {
    onReturn();
    element.remove();
    shared.spare.push({ viewer, element });
  });
  return viewer;
}
