import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { worded } from "../../src/common/remedies";
import { importTraces } from "../../src/rollouts/import";
import { fileOf, fresh } from "./files";

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export async function readPaths(paths, options = {}) {
  const warnings = [];
  const imported = await importTraces([paths].flat(), options, (warning) => warnings.push(worded(warning, "terminal")));
  return { traces: imported.map(({ trace }) => trace), warnings };
}

/** Imports a file with these contents, or the paths that a function gives. */
export const read = (contents, options = {}, name = undefined) =>
  readPaths(typeof contents === "function" ? contents() : fileOf(contents, name), options);

export const tracesOf = async (...args) => (await read(...args)).traces;

export const groupsOf = (traces) =>
  [...new Set(traces.map(({ step, group }) => `${step} ${group}`))].map((key) =>
    traces.filter(({ step, group }) => `${step} ${group}` === key),
  );

export const groupSizes = (traces) => groupsOf(traces).map((group) => group.length);

/** A new folder with these files: a list stands for its JSON Lines. */
export function folderOf(files) {
  const folder = fresh("run");
  mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), Array.isArray(content) ? jsonLines(content) : content);
  }
  return folder;
}
