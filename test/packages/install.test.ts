import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { EXAMPLE } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { fileOf, fresh, freshProfile, linesOf, ROOT } from "../support/files";
import { canRun } from "../support/needs";
import { canUseModel } from "../support/pretrained";

// npm hands its scripts this checkout's settings and tools, which a user's shell does not have.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name)));
env.PATH = process.env.PATH.split(":")
  .filter((folder) => !folder.includes("node_modules"))
  .join(":");

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

/** The files as they stand, committed or not. Nothing is installed or built in the copy, as in a fresh clone. */
function copyOfCheckout() {
  const folder = freshProfile();
  const files = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  return folder;
}

function tarball() {
  const folder = copyOfCheckout();
  return join(folder, run(folder, "npm", "pack", "--silent").trim().split("\n").at(-1));
}

function gitUrl() {
  const folder = copyOfCheckout();
  const git = (...args) => run(folder, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args);
  git("init");
  git("add", ".");
  git("commit", "--no-gpg-sign", "--message", "Snapshot");
  return `git+${pathToFileURL(folder)}`;
}

const TESTS = "the installs of the command line";
const isPossible = process.platform !== "win32" && existsSync(join(ROOT, ".git"));

describe.runIf(
  canRun(TESTS, isPossible, "they need a git checkout on Linux or macOS", { optionalInCi: true }) &&
    (await canUseModel(DEFAULT_MODEL, TESTS)),
)("the command line", () => {
  it.each([
    ["npm pack", tarball],
    ["a git URL", gitUrl],
  ])("installs from %s, and scores with a real model", (_, source) => {
    const prefix = freshProfile();
    run(prefix, "npm", "install", "--global", "--prefix", prefix, source());

    // With no dependency there is no install script, which is how the runtime would download CUDA.
    const installed = join(prefix, "lib/node_modules/merci-lens");
    expect(existsSync(join(installed, "node_modules"))).toBe(false);
    expect(existsSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"))).toBe(true);

    const [[bundled], out] = [linesOf(EXAMPLE.run), fresh()];
    const head = join(installed, "media/example/example.head.safetensors");
    run(prefix, join(prefix, "bin/merci-lens"), "score", fileOf([bundled]), "--head", head, "--out", out);
    expect(linesOf(out)[0].inverse_counts).toEqual(bundled.inverse_counts.map((u) => expect.closeTo(u, 2)));
  });
});
