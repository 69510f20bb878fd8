/** Every check. What could not run is listed at the end; with CI=true that is a failure instead. */
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pythonForChecks } from "./python.mts";
import { findProgram, ROOT, runOrExit } from "./support.mts";
import { makeVsix } from "./vsix.mts";

const skipLog = join(ROOT, "out", "skipped.txt");

function step(title: string, command: string, args: string[], cwd = ROOT): void {
  console.log(`\n== ${title}`);
  runOrExit(findProgram(command) ?? command, args, { cwd, env: { ...process.env, MERCI_SKIP_LOG: skipLog } });
}

function checkPython(): void {
  const python = pythonForChecks();
  if (!python) {
    const cause = "Python 3.11 or later is missing, or could not install ./trainer[test]";
    if (process.env["CI"] === "true") throw new Error(`CI must run the Python checks, but ${cause}.`);
    return appendFileSync(skipLog, `Skipped the trainer's tests, ruff and mypy: ${cause}.\n`);
  }
  const trainer = join(ROOT, "trainer");
  step("Format of the Python", python, ["-m", "ruff", "format", "--check", "scripts", "bench", "trainer"]);
  step("Lint of the Python", python, ["-m", "ruff", "check", "scripts", "bench", "trainer"]);
  step("Types of the Python scripts", python, ["-m", "mypy", "scripts", "bench"]);
  step("Types of the trainer", python, ["-m", "mypy"], trainer);
  step("Tests of the trainer", python, ["-m", "pytest", "--quiet"], trainer);
}

mkdirSync(join(ROOT, "out"), { recursive: true });
writeFileSync(skipLog, "");

step("Format", "prettier", ["--check", "--log-level", "warn", "."]);
step("Lint", "eslint", ["--max-warnings", "0", "."]);
step("Types", "tsc", []);
step("Types of the panel", "tsc", ["--project", "webview"]);

console.log("\n== The VSIX, for the editor tests");
await makeVsix();
step("Tests", "vitest", ["run"]);
checkPython();

console.log(readFileSync(skipLog, "utf8") || "Nothing was skipped.");
