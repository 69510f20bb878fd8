import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const CLI = join(ROOT, "dist", "cli.js");
export const EXAMPLE = {
  questions: join(ROOT, "media", "example", "questions.jsonl"),
  run: join(ROOT, "media", "example", "example.merci.jsonl"),
  head: join(ROOT, "media", "example", "example.head.safetensors"),
};

/** Whether the command succeeded. Its output goes to ours. */
export function succeeds(command: string, args: readonly string[], options: SpawnSyncOptions = {}): boolean {
  // Windows starts a .cmd file only through the shell, which needs the quotes.
  const shell = command.endsWith(".cmd");
  const quoted = (word: string): string => (shell ? `"${word}"` : word);
  return spawnSync(quoted(command), args.map(quoted), { cwd: ROOT, stdio: "inherit", shell, ...options }).status === 0;
}

export function runOrExit(command: string, args: readonly string[], options: SpawnSyncOptions = {}): void {
  if (!succeeds(command, args, options)) process.exit(1);
}

export function findProgram(...names: string[]): string | undefined {
  const suffixes = process.platform === "win32" ? [".cmd", ".exe"] : [""];
  const folders = (process.env["PATH"] ?? "").split(delimiter);
  return names
    .flatMap((name) => folders.flatMap((folder) => suffixes.map((suffix) => join(folder, name + suffix))))
    .find((path) => existsSync(path));
}

export function codeServerEnvironment(codeServer: string): NodeJS.ProcessEnv {
  return {
    ...process.env,
    // conda-forge's launcher takes the first node on the PATH, and the extension host needs the one beside it.
    PATH: [dirname(realpathSync(codeServer)), process.env["PATH"]].join(delimiter),
    // An empty gallery keeps the editor from asking a marketplace for anything.
    EXTENSIONS_GALLERY: "{}",
  };
}
