/** Remakes the manual's pictures, from the editor tests that take them. */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, ROOT, runOrExit } from "./support.mts";

const PICTURES = [
  { test: "reading", taken: "first-view", name: "trace" },
  { test: "comparison", taken: "comparison", name: "comparison" },
  { test: "comparison", taken: "example-plan", name: "plan" },
  { test: "events", taken: "events", name: "overview" },
];

const tests = new Set(PICTURES.map(({ test }) => `test/editor/${test}.test.ts`));
// As in CI, so that a missing editor is a failure and not a skip.
runOrExit(findProgram("vitest") ?? "vitest", ["run", ...tests], { env: { ...process.env, CI: "true" } });
for (const { taken, name } of PICTURES) {
  copyFileSync(join(ROOT, "out", "screenshots", `${taken}.png`), join(ROOT, "media", "screenshots", `${name}.png`));
}
