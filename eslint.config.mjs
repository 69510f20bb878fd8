import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const RUN_SIDE = ["common", "method", "rollouts", "runs", "features"];
const MODEL_SIDE = ["model", "counters"];

/** Imports point one way: each folder may import only those listed for it. */
const LAYERS = {
  common: [],
  method: ["common"],
  rollouts: ["common"],
  model: ["common"],
  counters: ["common", "method", "model"],
  runs: ["common", "method", "rollouts"],
  features: RUN_SIDE,
  jobs: [...RUN_SIDE, ...MODEL_SIDE],
  service: [...RUN_SIDE, "jobs"],
  cli: [...RUN_SIDE, ...MODEL_SIDE, "jobs", "service"],
  extension: [...RUN_SIDE, ...MODEL_SIDE, "jobs", "service"],
};

/** Packages that one place keeps to itself. */
const OWNERS = {
  vscode: "src/extension/**",
  "onnxruntime-node": "src/model/tensor/runtime.ts",
  "@vscode/webview-ui-toolkit": "webview/controls.ts",
};

const RECIPE_FOLDERS = {
  regex: "/counters/[^/]+/",
  message: "A recipe's folder is its own. Go through the registry and the interfaces in counters/.",
};

function importRules(files, layers, owned) {
  const barred = Object.keys(LAYERS).filter((layer) => !layers.includes(layer));
  const paths = Object.keys(OWNERS).filter((name) => name !== owned);
  const patterns = [{ regex: `^(\\.\\./)+(src/)?(${barred.join("|")})/`, message: "Imports point one way." }];
  if (!files.startsWith("src/counters/")) patterns.push(RECIPE_FOLDERS);
  return { files: [files], rules: { "no-restricted-imports": ["error", { paths, patterns }] } };
}

const WEBVIEW_LAYERS = ["common", "method", "runs", "features"];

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
  // Tests are not type-checked, so nothing else would notice a name that is gone.
  { files: ["test/**"], languageOptions: { globals: globals.browser }, rules: { "no-undef": "error" } },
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
