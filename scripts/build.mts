import { build, type BuildOptions } from "esbuild";
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fingerprint } from "../src/common/digest";
import { NOTICES, noticesOf, packageHolding } from "./notices.mts";
import { NATIVE_PACKAGES, placeNatives } from "./natives.mts";

function buildId(): string {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  return fingerprint(
    ...["package-lock.json", ...sources.sort().map((path) => join("src", path))].map((path) => readFileSync(path)),
  );
}

const common: BuildOptions = { bundle: true, outdir: "dist", sourcemap: true, metafile: true, logLevel: "warning" };
const node: BuildOptions = {
  ...common,
  platform: "node",
  target: "node20",
  // Parsing is half of a command's start. Names stay, for the sake of stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  external: ["vscode", ...Object.keys(NATIVE_PACKAGES)],
  // What is cached of a run is trusted only by the code that made it.
  define: { "process.env.MERCI_LENS_BUILD": JSON.stringify(buildId()) },
  // The runtime is imported late, and must still be found the way require finds it.
  supported: { "dynamic-import": false },
};

/** Each `NAME.child.ts` is the entry of a child process, and becomes `dist/NAME.js`. */
const children = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".child.ts"))
  .map((path) => ({ in: join("src", path), out: basename(path, ".child.ts") }));

const builds = await Promise.all([
  build({ ...node, entryPoints: { cli: "src/cli/main.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  build({ ...node, entryPoints: [...children, { in: "src/extension/main.ts", out: "extension" }] }),
  build({
    ...common,
    entryPoints: { webview: "webview/main.ts", report: "webview/report/main.ts" },
    target: "chrome123",
    minify: true,
    // A report is one file, so KaTeX's fonts go into the style sheet, in one format.
    loader: { ".woff2": "dataurl", ".woff": "empty", ".ttf": "empty" },
    sourcemap: false,
  }),
]);
chmodSync("dist/cli.js", 0o755);
placeNatives("dist");

const bundled = builds.flatMap(({ metafile }) =>
  Object.keys(metafile!.inputs).flatMap((file) => packageHolding(file) ?? []),
);
const native = Object.keys(NATIVE_PACKAGES).map((name) => join("node_modules", name));
writeFileSync(join("dist", NOTICES), noticesOf([...bundled, ...native]));
