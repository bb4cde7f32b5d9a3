// 3Dmol.js has no ambient light: black rims look ragged on small atoms, and hide their colour.

import type { GLViewer } from "3dmol";

/** A private member of its renderer: check it when the pinned version changes. */
interface Renderer {
  buildProgram(fragmentShader: string, vertexShader: string, ...others: unknown[]): unknown;
  mdwidgetLit?: boolean;
}

const lit = (shader: string): string =>
  shader.replace("max( dotProduct, 0.0 )", "0.3 + 0.7 * max(dotProduct, 0.0)");

/** For every viewer of this one's library, since a renderer that replaces a lost one builds its shaders at once. */
export function addAmbientLight(viewer: GLViewer): void {
  const renderers: Renderer = Object.getPrototypeOf(viewer.getRenderer());
  if (renderers.mdwidgetLit) return;
  renderers.mdwidgetLit = true;
  const build = renderers.buildProgram;
  renderers.buildProgram = function (fragments, vertices, ...others) {
    return build.call(this, lit(fragments), lit(vertices), ...others);
  };
}
