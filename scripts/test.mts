/**
 * `npm test` runs every check. What could not run is listed at the end; with CI=true that is a failure instead.
 * `npm run check` passes --quick, for format, lint, types and the quicker unit tests.
 */
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { join, relative } from "node:path";
import { x as execute } from "tinyexec";
import type { JsonTestResults } from "vitest/node";
import { pythonForChecks } from "./python.mts";
import { ROOT } from "./support.mts";
import { makeVsix } from "./vsix.mts";

type Step = [title: string, command: string, args: string[], cwd?: string];

const vitest = (project: string): string[] => ["run", "--project", project];

/** The files in test/unit that start many processes or read large runs, and would take --quick past three minutes. */
const SLOW_UNIT_TESTS = `
  audit bundled-comparison cli compare comparison-paragraph device-choice events families folders fsdp hub import-damage
  import-following inspect keep-counting kernel luck ngram notes nothing-lost overview plan python-hand-over reader release-50533d6
  released-formats safe-files scans sharing sql-reward two-sides webgpu
`
  .trim()
  .split(/\s+/);

const skipLog = join(ROOT, "out", "skipped.txt");
const editorReport = join(ROOT, "out", "editor-tests.json");
const failed: string[] = [];
const repeated: string[] = [];

/** In the background it takes only idle time, so that the editor stays quick enough, and prints when it ends. */
async function passes([title, command, args, cwd = ROOT]: Step, inBackground: boolean): Promise<boolean> {
  if (!inBackground) console.log(`\n== ${title}`);
  const running = execute(command, args, {
    nodeOptions: { cwd, env: { MERCI_SKIP_LOG: skipLog }, stdio: inBackground ? "pipe" : "inherit" },
  });
  if (inBackground && running.pid) setPriority(running.pid, constants.priority.PRIORITY_LOW);
  const { exitCode, stdout, stderr } = await running;
  if (inBackground) console.log(`\n== ${title}\n${stdout}${stderr}`);
  return exitCode === 0;
}

/** Stops at the first failure. */
async function inTurn(steps: Step[], { inBackground = false } = {}): Promise<void> {
  for (const step of steps) if (!(await passes(step, inBackground))) return void failed.push(step[0]);
}

/**
 * A click or a key can be lost to the editor's own moves of the focus. A file's tests build on each other, so a file
 * that fails is run once more from its start, and is named at the end.
 */
async function testInEditor(): Promise<void> {
  const title = "Tests in the editor";
  rmSync(editorReport, { force: true });
  const reporting = ["--reporter", "default", "--reporter", "json", "--outputFile.json", editorReport];
  if (await passes([title, "vitest", [...vitest("editor"), ...reporting]], false)) return;
  const { testResults } = JSON.parse(readFileSync(editorReport, "utf8")) as JsonTestResults;
  const files = testResults.filter(({ status }) => status === "failed").map(({ name }) => relative(ROOT, name));
  if (files.length === 0) return void failed.push(title);
  repeated.push(...files);
  await inTurn([[`${title}, a second time`, "vitest", [...vitest("editor"), ...files]]]);
}

function skip(checks: string, cause: string): Step[] {
  if (process.env["CI"] === "true") throw new Error(`CI must run ${checks}, but ${cause}.`);
  appendFileSync(skipLog, `Skipped ${checks}: ${cause}.\n`);
  return [];
}

function clusterSteps(): Step[] {
  const python = process.env["MERCI_VERL_PYTHON"];
  if (!python) return skip("the tests on Ray and verl", "MERCI_VERL_PYTHON names no Python that has ./trainer[verl]");
  return [["Tests on Ray and verl", join(ROOT, "trainer", "cluster_tests", "run.sh"), [python]]];
}

function pythonSteps(): Step[] {
  const python = pythonForChecks();
  if (!python) {
    const cause = "Python 3.11 or later is missing, or could not install ./trainer[test]";
    return skip("the trainer's tests, ruff and mypy", cause);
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

/** With `cached`, only changed files are read again. Lint can then miss what a change to another file's types causes. */
function sourceSteps({ cached }: { cached: boolean }): Step[] {
  const cache = (...flags: string[]): string[] => (cached ? flags : []);
  const incremental = (name: string): string[] => cache("--incremental", "--tsBuildInfoFile", `out/cache/${name}`);
  const location = (name: string): string[] => cache("--cache", "--cache-location", `out/cache/${name}`);
  return [
    ["Format", "prettier", ["--check", "--log-level", "warn", ...location("prettier"), "."]],
    ["Lint", "eslint", ["--max-warnings", "0", ...location("eslint"), "."]],
    ["Types", "tsc", incremental("src.tsbuildinfo")],
    ["Types of the panel", "tsc", ["--project", "webview", ...incremental("webview.tsbuildinfo")]],
  ];
}

async function runQuickChecks(): Promise<void> {
  const files = readdirSync(join(ROOT, "test", "unit"))
    .filter((name) => !SLOW_UNIT_TESTS.includes(name.replace(".test.ts", "")))
    .map((name) => `test/unit/${name}`);
  await Promise.all([
    inTurn(sourceSteps({ cached: true })),
    inTurn([["The quicker unit tests", "vitest", [...vitest("unit"), ...files]]]),
  ]);
  console.log(
    `${readFileSync(skipLog, "utf8")}npm test also runs ${SLOW_UNIT_TESTS.length} slower files of unit tests.`,
  );
}

async function runEveryCheck(): Promise<void> {
  console.log("\n== The VSIX, for the tests");
  await makeVsix();
  await Promise.all([
    inTurn(pythonSteps(), { inBackground: true }),
    inTurn(
      [
        ...sourceSteps({ cached: false }),
        ["Import cycles", "tsx", ["scripts/check-cycles.mts"]],
        ["Unused code", "knip", []],
        ["Tests of the packages", "vitest", vitest("packages")],
      ],
      { inBackground: true },
    ),
    // Not in the background, because Ray gives up on a process that is slow to start.
    inTurn([["Tests", "vitest", [...vitest("unit"), "--project", "pretrained"]]])
      .then(testInEditor)
      .then(() => inTurn(clusterSteps())),
  ]);
  if (repeated.length > 0) console.log(`These failed at first, and were run again: ${repeated.join(", ")}.`);
  console.log(readFileSync(skipLog, "utf8") || "Nothing was skipped.");
}

mkdirSync(join(ROOT, "out", "cache"), { recursive: true });
writeFileSync(skipLog, "");
await (process.argv.includes("--quick") ? runQuickChecks() : runEveryCheck());
console.log(failed.length === 0 ? "Every check passed." : `Failed: ${failed.join("; ")}.`);
process.exitCode = failed.length === 0 ? 0 : 1;
