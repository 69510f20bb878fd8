/** Fails if files import each other in a circle, even only for types. The layers in eslint.config.mjs cover folders. */
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import ts from "typescript";
import { ROOT } from "./support.mts";

const RESOLUTION = { moduleResolution: ts.ModuleResolutionKind.Bundler };

function importsOf(file: string): string[] {
  return ts
    .preProcessFile(readFileSync(file, "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .flatMap(({ fileName }) => ts.resolveModuleName(fileName, file, RESOLUTION, ts.sys).resolvedModule ?? [])
    .map(({ resolvedFileName }) => join(resolvedFileName));
}

const visited = new Set<string>();

function cyclesFrom(file: string, path: readonly string[]): string[][] {
  if (path.includes(file)) return [[...path.slice(path.indexOf(file)), file]];
  if (visited.has(file)) return [];
  visited.add(file);
  return importsOf(file).flatMap((next) => cyclesFrom(next, [...path, file]));
}

const cycles = ["src", "webview"]
  .map((folder) => join(ROOT, folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)))
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) => cyclesFrom(file, []));
for (const cycle of cycles) console.error(`Import cycle: ${cycle.map((file) => relative(ROOT, file)).join(" → ")}`);
process.exitCode = cycles.length === 0 ? 0 : 1;
