import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll } from "vitest";
import { worded } from "../../src/common/remedies";

export const ROOT = resolve(__dirname, "../..");
export const CLI = join(ROOT, "dist/cli.js");
export const fixture = (...parts) => join(ROOT, "test/fixtures", ...parts);
export const tiny = (name) => fixture("checkpoints", name);

const scratch = mkdtempSync(join(tmpdir(), "merci-test-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A path that nothing is at yet. */
export const fresh = (name = "file") => join(mkdtempSync(join(scratch, "é ")), name);

/** conda-forge's launcher splits its arguments at spaces, so a profile's path has none. */
export const freshProfile = () => mkdtempSync(join(scratch, "profile-"));

export function fileOf(content, name = "rollouts.jsonl") {
  const path = fresh(name);
  writeFileSync(path, Array.isArray(content) ? content.map((row) => `${JSON.stringify(row)}\n`).join("") : content);
  return path;
}

export const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const linesOf = (path) => parseLines(readFileSync(path, "utf8"));

export function editJson(path, edit) {
  writeFileSync(path, JSON.stringify(edit(JSON.parse(readFileSync(path, "utf8")))));
}

/** A copy of a tiny checkpoint with some config fields changed. */
export function variantOf(name, changes = {}) {
  const folder = fresh(name);
  cpSync(tiny(name), folder, { recursive: true });
  editJson(join(folder, "config.json"), (config) => ({ ...config, ...changes }));
  return folder;
}

/** `warnings` are the `messages` as the command line words them. */
export function recorder() {
  const [messages, warnings, stages] = [[], [], []];
  function warn(message) {
    messages.push(message);
    warnings.push(worded(message, "terminal"));
  }
  return { messages, warnings, stages, warn, progress: (step) => stages.push(step) };
}

export const merciLens = (...args) =>
  spawnSync(process.execPath, [CLI, ...args], { encoding: "utf8", maxBuffer: 1 << 28 });
