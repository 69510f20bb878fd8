/** Every check, quickest first. What could not run is listed at the end; with CI=true that is a failure instead. */
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { findProgram, ROOT, runOrExit } from "./support.mts";
import { makeVsix } from "./vsix.mts";

const skipLog = join(ROOT, "out", "skipped.txt");
const skipped: string[] = [];

function step(title: string, command: string, ...args: string[]): void {
  console.log(`\n== ${title}`);
  runOrExit(findProgram(command) ?? command, args, { env: { ...process.env, MERCI_SKIP_LOG: skipLog } });
}

mkdirSync(join(ROOT, "out"), { recursive: true });
rmSync(skipLog, { force: true });

step("Format", "prettier", "--check", "--log-level", "warn", ".");
step("Lint", "eslint", "--max-warnings", "0", ".");
step("Types", "tsc");
step("Types of the panel", "tsc", "--project", "webview");
if (findProgram("ruff") && findProgram("mypy")) {
  step("Format of the Python scripts", "ruff", "format", "--check", "scripts", "bench");
  step("Lint of the Python scripts", "ruff", "check", "scripts", "bench");
  step("Types of the Python scripts", "mypy", "scripts", "bench");
} else skipped.push("Skipped the checks of the Python scripts: ruff and mypy are not on the PATH.\n");

console.log("\n== The VSIX, for the editor tests");
await makeVsix();
step("Tests", "vitest", "run");

if (existsSync(skipLog)) skipped.push(readFileSync(skipLog, "utf8"));
console.log(skipped.length > 0 ? skipped.join("") : "Nothing was skipped.");
