/** Builds the archive of bench/self-test/README.md. It has the checkout's layout, so that the benchmarks' code finds its files. */
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { Terminal } from "../src/cli/terminal";
import { DEFAULT_MODEL } from "../src/common/defaults";
import { findCheckpoint } from "../src/model/checkpoint-folders";
import { THIS_PLATFORM } from "./natives.mts";
import { EXAMPLE, ROOT } from "./support.mts";

const NAME = "merci-lens-self-test";
const ARCHIVE = join(ROOT, "out", `${NAME}.tar.xz`);
const MAX_BYTES = 60e6;
const VULKAN_LOADERS = ["/usr/lib/x86_64-linux-gnu/libvulkan.so.1", "/usr/lib/chromium/libvulkan.so.1"];

function refuse(message: string): never {
  console.error(message);
  process.exit(1);
}

const output = (command: string, ...args: string[]): string =>
  execFileSync(command, args, { cwd: ROOT, encoding: "utf8" });

if (THIS_PLATFORM !== "linux-x64") refuse("The archive holds this machine's Node, so build it on Linux x64.");
if (/libnode|libicu|libuv/.test(output("ldd", process.execPath))) {
  refuse("This Node needs libraries that another machine may lack. Run this with a build from the Node project.");
}
const loader = VULKAN_LOADERS.find(existsSync) ?? refuse("The archive holds a Vulkan loader. Install libvulkan1.");
const { tokenizerFolder } = await findCheckpoint(DEFAULT_MODEL, "description", new Terminal());

const stage = mkdtempSync(join(tmpdir(), "merci-self-test-"));
const sources = {
  node: process.execPath,
  "self-test": "bench/self-test/launch.sh",
  "README.md": "bench/self-test/README.md",
  LICENSE: "LICENSE",
  dist: "dist",
  "lib/libvulkan.so.1": loader,
  "bench/baseline.py": "bench/models/baseline.py",
  "bench/record-usage.mjs": "bench/models/record-usage.mjs",
  "trainer/merci_trainer": "trainer/merci_trainer",
  "tokenizer/tokenizer.json": join(tokenizerFolder, "tokenizer.json"),
  "tokenizer/tokenizer_config.json": join(tokenizerFolder, "tokenizer_config.json"),
  [relative(ROOT, EXAMPLE.run)]: EXAMPLE.run,
};
const filter = (path: string): boolean => !/\.map$|^__pycache__$|_providers_/.test(basename(path));
for (const [place, source] of Object.entries(sources)) {
  cpSync(source, join(stage, NAME, place), { recursive: true, dereference: true, filter });
}
await build({
  entryPoints: ["bench/self-test/main.mts"],
  outfile: join(stage, NAME, "bench", "self-test.mjs"),
  bundle: true,
  platform: "node",
  format: "esm",
  define: { "process.env.MERCI_LENS_COMMIT": JSON.stringify(output("git", "describe", "--always", "--dirty").trim()) },
  // Bundled CommonJS packages ask for Node's own modules through require.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
});
mkdirSync(dirname(ARCHIVE), { recursive: true });
output("tar", "--create", "--use-compress-program", "xz -2 -T0", "--file", ARCHIVE, "--directory", stage, NAME);
rmSync(stage, { recursive: true });

const { size } = statSync(ARCHIVE);
if (size > MAX_BYTES) refuse(`The archive takes ${Math.round(size / 1e6)} MB, and must stay under ${MAX_BYTES / 1e6}.`);
console.log(`${relative(ROOT, ARCHIVE)}, ${Math.round(size / 1e6)} MB`);
