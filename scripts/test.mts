/** Every check. What could not run is listed at the end; with CI=true that is a failure instead. */
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { x as execute } from "tinyexec";
import { pythonForChecks } from "./python.mts";
import { ROOT } from "./support.mts";
import { makeVsix } from "./vsix.mts";

type Step = [title: string, command: string, args: string[], cwd?: string];

const skipLog = join(ROOT, "out", "skipped.txt");

/** Stops at the first failure. Steps that run beside others print when they end, so that their lines do not mix. */
async function passes(steps: Step[], { isBeside = false } = {}): Promise<boolean> {
  for (const [title, command, args, cwd = ROOT] of steps) {
    if (!isBeside) console.log(`\n== ${title}`);
    const { exitCode, stdout, stderr } = await execute(command, args, {
      nodeOptions: { cwd, env: { MERCI_SKIP_LOG: skipLog }, stdio: isBeside ? "pipe" : "inherit" },
    });
    if (isBeside) console.log(`\n== ${title}\n${stdout}${stderr}`);
    if (exitCode === 0) continue;
    console.error(`Failed: ${title}`);
    return false;
  }
  return true;
}

function pythonSteps(): Step[] {
  const python = pythonForChecks();
  if (!python) {
    const cause = "Python 3.11 or later is missing, or could not install ./trainer[test]";
    if (process.env["CI"] === "true") throw new Error(`CI must run the Python checks, but ${cause}.`);
    appendFileSync(skipLog, `Skipped the trainer's tests, ruff and mypy: ${cause}.\n`);
    return [];
  }
  const trainer = join(ROOT, "trainer");
  return [
    ["Format of the Python", python, ["-m", "ruff", "format", "--check", "scripts", "bench", "trainer"]],
    ["Lint of the Python", python, ["-m", "ruff", "check", "scripts", "bench", "trainer"]],
    ["Types of the Python scripts", python, ["-m", "mypy", "scripts", "bench"]],
    ["Types of the trainer", python, ["-m", "mypy"], trainer],
    ["Tests of the trainer", python, ["-m", "pytest", "--quiet"], trainer],
  ];
}

mkdirSync(join(ROOT, "out"), { recursive: true });
writeFileSync(skipLog, "");

console.log("\n== The VSIX, for the tests");
await makeVsix();

// Each of these two takes one core.
const early = await Promise.all([
  passes(pythonSteps(), { isBeside: true }),
  passes(
    [
      ["Format", "prettier", ["--check", "--log-level", "warn", "."]],
      ["Lint", "eslint", ["--max-warnings", "0", "."]],
      ["Types", "tsc", []],
      ["Types of the panel", "tsc", ["--project", "webview"]],
      ["Tests of the packages", "vitest", ["run", "--project", "packages"]],
    ],
    { isBeside: true },
  ),
]);
if (!early.every(Boolean) || !(await passes([["Tests", "vitest", ["run", "--project", "!packages"]]]))) process.exit(1);

console.log(readFileSync(skipLog, "utf8") || "Nothing was skipped.");
