import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const RUN_SIDE = [
  "common",
  "merci",
  "traces",
  "graders",
  "runs",
  "notes",
  "inspect",
  "overview",
  "compare",
  "wording",
  "views",
];
const MODEL_SIDE = ["tensor", "model", "servers", "counters"];

/** Imports point one way: each folder may import only those listed for it. */
const LAYERS = {
  merci: ["common"],
  common: [],
  torch: ["common"],
  traces: ["common", "torch"],
  graders: ["common", "traces"],
  tensor: ["common"],
  model: ["common", "tensor", "torch"],
  servers: ["common", "tensor", "model"],
  counters: ["common", "merci", "torch", "tensor", "model"],
  runs: ["common", "merci", "traces", "graders"],
  notes: ["common", "merci", "runs"],
  inspect: ["common", "merci", "traces", "graders", "runs", "notes"],
  overview: ["common", "merci", "traces", "graders", "runs"],
  compare: ["common", "merci", "traces", "graders", "runs", "overview"],
  wording: ["common", "merci", "runs", "notes", "inspect", "overview", "compare"],
  views: ["common", "merci", "traces", "runs", "notes", "inspect", "overview", "compare", "wording"],
  jobs: [...RUN_SIDE, ...MODEL_SIDE],
  reader: [...RUN_SIDE, "jobs"],
  cli: [...RUN_SIDE, ...MODEL_SIDE, "jobs"],
  extension: [...RUN_SIDE, ...MODEL_SIDE, "jobs", "reader"],
};

/** Packages that one place keeps to itself. */
const OWNERS = {
  vscode: "src/extension/**",
  "onnxruntime-node": "src/tensor/runtime.ts",
  "@vscode/webview-ui-toolkit": "webview/controls.ts",
};

const RECIPE_FOLDERS = {
  regex: "/counters/[^/]+/",
  message: "A recipe's folder is its own. Go through the registry and the interfaces in counters/.",
};

function importRules(files, layers, owned) {
  const barred = Object.keys(LAYERS).filter((layer) => !layers.includes(layer));
  const paths = Object.keys(OWNERS).filter((name) => name !== owned);
  // The glossary imports nothing, so any layer may quote it.
  const patterns = [
    { regex: `^(\\.\\./)+(src/)?(?!wording/terms$)(${barred.join("|")})/`, message: "Imports point one way." },
  ];
  if (!files.startsWith("src/counters/")) patterns.push(RECIPE_FOLDERS);
  return { files: [files], rules: { "no-restricted-imports": ["error", { paths, patterns }] } };
}

const WEBVIEW_LAYERS = ["common", "merci", "runs", "notes", "inspect", "overview", "compare", "wording", "views"];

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
  importRules(OWNERS["onnxruntime-node"], ["tensor", ...LAYERS.tensor], "onnxruntime-node"),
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
