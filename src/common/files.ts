import { accessSync, constants, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { messageOf, UserError } from "./errors";
import { remedy } from "./remedies";
import { sweepTemporaries, withTemporaries } from "./temporary";

export interface WritesFile {
  out: string;
  /** Replace `out` if it exists. */
  force?: boolean;
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

const ENDING = /(?:\.merci)?\.(?:jsonl?|ndjson|parquet|eval|csv|tsv|pt|txt|md)(?:\.gz)?$|\.gz$/i;

/** What files made from this one are named after. Any other dot is part of the name, as in the folder `qwen.grpo`. */
export function stemOf(path: string): string {
  return isFolder(path) ? basename(path) : basename(path).replace(ENDING, "");
}

/** For what can be made again. */
export function cacheFolder(name: string): string {
  return join(process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache"), "merci-lens", name);
}

export function readJsonFile(path: string): Record<string, unknown> {
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return { ...JSON.parse(text) } as Record<string, unknown>;
  } catch (error) {
    throw new UserError(`${path} is not valid JSON (${messageOf(error)}). Restore the file.`);
  }
}

/** A failed write does not say which file it was. */
export function naming(path: string, error: unknown): Error {
  return error instanceof Error && "code" in error ? Object.assign(error, { path }) : (error as Error);
}

export type Content = string | Iterable<string | Uint8Array> | AsyncIterable<string>;

/** No file is touched until all are written. They then appear in order; one with no content is removed. */
export function writeTogether(files: readonly [path: string, content: Content | null][]): Promise<void> {
  return withTemporaries(
    files.map(([path]) => path),
    async (temporaries) => {
      const inTurn = async (
        act: (path: string, temporary: string, content: Content | null) => Promise<void> | null,
      ): Promise<void> => {
        for (const [at, [path, content]] of files.entries())
          await act(path, temporaries[at]!, content)?.catch((error) => Promise.reject(naming(path, error)));
      };
      await inTurn((_, temporary, content) =>
        content === null ? null : writeFile(temporary, content, { flush: true }),
      );
      await inTurn((path, temporary, content) =>
        content === null ? rm(path, { force: true }) : rename(temporary, path),
      );
    },
  );
}

/** The file appears whole or not at all. */
export function writeAtomically(path: string, content: Content): Promise<void> {
  return writeTogether([[path, content]]);
}

export function sameFile(a: string, b: string): boolean {
  if (!existsSync(a) || !existsSync(b)) return false;
  const [first, second] = [statSync(a, { bigint: true }), statSync(b, { bigint: true })];
  return first.dev === second.dev && first.ino === second.ino;
}

/** For an output, and for each file that is written or removed beside one. */
export function refuseIfInput(path: string, inputs: readonly string[]): void {
  if (isFolder(path)) throw new UserError(`${path} is a folder. Name a file to write.`);
  if (inputs.some((input) => sameFile(path, input))) {
    throw new UserError(`${path} is also an input, and inputs are never changed. Choose another output.`);
  }
}

/** Refuses an output that would destroy something, before any slow work is spent on it. */
export function prepareOutput(path: string, inputs: readonly string[], replace: boolean): void {
  sweepTemporaries(dirname(path));
  refuseIfInput(path, inputs);
  if (existsSync(path) && !replace) {
    throw new UserError([`${path} exists already. Choose another name`, remedy("force", " to replace it"), "."]);
  }
  mkdirSync(dirname(path), { recursive: true });
}
