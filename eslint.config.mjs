import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

/** Imports point one way: each folder may import only those listed for it. */
const LAYERS = {
  merci: [],
  common: [],
  torch: ["common"],
  traces: ["common", "torch"],
  model: ["common"],
  servers: ["common", "model"],
  cfn: ["common", "merci", "torch", "model"],
  runs: ["common", "merci", "traces"],
  inspect: ["common", "merci", "traces", "runs"],
  compare: ["common", "merci", "traces", "runs"],
  views: ["common", "merci", "traces", "runs", "inspect", "compare"],
  engine: ["common", "merci", "traces", "model", "servers", "cfn", "runs", "inspect", "compare", "views"],
  cli: ["common", "merci", "traces", "model", "servers", "cfn", "runs", "inspect", "compare", "views", "engine"],
  extension: ["common", "merci", "traces", "model", "servers", "cfn", "runs", "inspect", "compare", "views", "engine"],
};

/** Packages that one place keeps to itself. */
const OWNERS = {
  vscode: "src/extension/**",
  "onnxruntime-node": "src/model/runtime.ts",
  "@vscode/webview-ui-toolkit": "webview/controls.ts",
};

function importRules(files, layers, owned) {
  const barred = Object.keys(LAYERS).filter((layer) => !layers.includes(layer));
  const paths = Object.keys(OWNERS).filter((name) => name !== owned);
  const patterns = [{ regex: `^(\\.\\./)+(src/)?(${barred.join("|")})/`, message: "Imports point one way." }];
  return { files: [files], rules: { "no-restricted-imports": ["error", { paths, patterns }] } };
}

const WEBVIEW_LAYERS = ["common", "merci", "runs", "inspect", "compare", "views"];

export default defineConfig(
  { ignores: ["dist", "out"] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts", "webview/**/*.ts", "scripts/**/*.mts", "bench/**/*.mts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  Object.entries(LAYERS).map(([layer, below]) =>
    importRules(`src/${layer}/**`, [layer, ...below], layer === "extension" ? "vscode" : undefined),
  ),
  importRules(OWNERS["onnxruntime-node"], ["model", ...LAYERS.model], "onnxruntime-node"),
  importRules("webview/**", WEBVIEW_LAYERS),
  importRules(OWNERS["@vscode/webview-ui-toolkit"], WEBVIEW_LAYERS, "@vscode/webview-ui-toolkit"),
  {
    files: ["webview/**"],
    rules: {
      // Users' text stays text.
      "no-restricted-properties": [
        "error",
        ...["html", "innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
);
