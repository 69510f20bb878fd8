import { build, type BuildOptions } from "esbuild";
import { chmodSync } from "node:fs";

const common: BuildOptions = { bundle: true, outdir: "dist", sourcemap: true, logLevel: "warning" };
const node: BuildOptions = {
  ...common,
  platform: "node",
  target: "node20",
  external: ["vscode", "onnxruntime-node", "tokenizers"],
  // The runtime is imported late, and must still be found the way require finds it.
  supported: { "dynamic-import": false },
};

await Promise.all([
  build({ ...node, entryPoints: { cli: "src/cli/main.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  build({ ...node, entryPoints: { worker: "src/engine/worker.ts", extension: "src/extension/main.ts" } }),
  build({
    ...common,
    entryPoints: { webview: "webview/main.ts", report: "webview/report/main.ts" },
    target: "chrome123",
    minify: true,
    sourcemap: false,
  }),
]);
chmodSync("dist/cli.js", 0o755);
