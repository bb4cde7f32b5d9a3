// 3Dmol.js viewers, lent to one view at a time.
//
// Every widget evaluates this bundle anew, each copy of 3Dmol.js opens a WebGL context, and a browser keeps
// only about 16. A viewer cannot be disposed of either. So the page shares one copy, and viewers are reused.

import type { GLViewer } from "3dmol";

interface Loan {
  viewer: GLViewer;
  element: HTMLElement;
}

interface Shared {
  library: Promise<typeof import("3dmol")>;
  spare: Loan[];
}

const page = globalThis as { mdwidgetViewers?: Shared };
page.mdwidgetViewers ??= { library: import("3dmol"), spare: [] };
const shared = page.mdwidgetViewers;

const library = await shared.library;

/** Without one, antialiasing would cost more than half the frame rate. */
function hasGraphicsCard(): boolean {
  const gl = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const renderer = info ? String(gl?.getParameter(info.UNMASKED_RENDERER_WEBGL)) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return gl !== null && !/swiftshader|llvmpipe|software|basic render/i.test(renderer);
}

/** The parent must have a size by now: without one 3Dmol.js starts with no WebGL context. */
export function borrowViewer(parent: HTMLElement, signal: AbortSignal): GLViewer {
  const spare = shared.spare.pop();
  const element = spare?.element ?? document.createElement("div");
  element.className = "mdw-canvas";
  parent.prepend(element);
  const viewer =
    spare?.viewer ??
    new library.GLViewer(element, { backgroundAlpha: 0, antialias: hasGraphicsCard(), disableFog: true });
  viewer.resize();
  signal.addEventListener("abort", () => {
    viewer.clear();
    element.remove();
    shared.spare.push({ viewer, element });
  });
  return viewer;
}
