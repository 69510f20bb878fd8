import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, UserError } from "./errors";

export interface WritesFile {
  out: string;
  /** Replace `out` if it exists. */
  force?: boolean;
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function readJsonFile(path: string): Record<string, unknown> {
  const text = readFileSync(path, "utf8").replace(/^\uFEFF/, "");
  try {
    return { ...JSON.parse(text) } as Record<string, unknown>;
  } catch (error) {
    throw new UserError(`${path} is not valid JSON (${messageOf(error)}). Restore the file.`);
  }
}

/** A failed write does not say which file it was. */
export function naming(path: string, error: unknown): unknown {
  return error instanceof Error && "code" in error ? Object.assign(error, { path }) : error;
}

/** The file appears whole or not at all. */
export async function writeAtomically(path: string, content: string | Iterable<string | Uint8Array>): Promise<void> {
  const temporary = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    await writeFile(temporary, content, { flush: true });
    await rename(temporary, path);
  } catch (error) {
    throw naming(path, error);
  } finally {
    await rm(temporary, { force: true });
  }
}

function sameFile(a: string, b: string): boolean {
  if (!existsSync(b)) return false;
  const [first, second] = [statSync(a, { bigint: true }), statSync(b, { bigint: true })];
  return first.dev === second.dev && first.ino === second.ino;
}

/** Refuses an output that would destroy something, before any slow work is spent on it. */
export function prepareOutput(path: string, inputs: readonly string[], replace: boolean): void {
  if (isFolder(path)) throw new UserError(`${path} is a folder. Name a file to write.`);
  if (existsSync(path)) {
    if (inputs.some((input) => sameFile(path, input))) {
      throw new UserError(`${path} is also an input, and inputs are never changed. Choose another output.`);
    }
    if (!replace) throw new UserError(`${path} exists already. Choose another name, or pass --force to replace it.`);
  }
  mkdirSync(dirname(path), { recursive: true });
}
