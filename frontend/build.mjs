// Bundles the widget into the Python package, with the licences of everything that the bundle holds.
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const target = "../mdwidget/static";
await mkdir(target, { recursive: true });

await build({
  entryPoints: ["widget.ts", "download.ts", "upload.ts", "page.ts", "worker.ts", "gallery.css"].map(
    (name) => `src/${name}`,
  ),
  outdir: target,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  // The package's default entry is a development build of ten times the size.
  alias: { "3dmol": "3dmol/build/3Dmol-min.js" },
  logLevel: "error",
});

await build({
  entryPoints: ["src/replay.ts"],
  outdir: target,
  bundle: true,
  minify: true,
  globalName: "mdwidgetReplay",
  target: "es2022",
  logLevel: "error",
});

// py3Dmol snapshots load this copy, so that they work offline.
await copyFile("node_modules/3dmol/build/3Dmol-min.js", `${target}/3Dmol-min.js`);

const lock = JSON.parse(await readFile("package-lock.json", "utf8"));
const notices = [];
for (const [path, { dev, version }] of Object.entries(lock.packages)) {
  if (path === "" || dev) continue;
  const name = path.split("node_modules/").at(-1);
  notices.push(`${name} ${version}\n\n${await readFile(`${path}/LICENSE`, "utf8")}`);
}
await writeFile(`${target}/LICENSES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
