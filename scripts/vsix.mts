import { createVSIX, listFiles, PackageManager } from "@vscode/vsce";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { placeNatives, THIS_PLATFORM } from "./natives.mts";
import { ROOT } from "./support.mts";

/** onnxruntime has no binary for darwin-x64, so that package only opens runs. */
export const TARGETS = ["linux-x64", "linux-arm64", "darwin-arm64", "darwin-x64", "win32-x64", "win32-arm64"];

const vsixFor = (target: string): string => join(ROOT, `merci-lens-${target}.vsix`);
export const VSIX = vsixFor(THIS_PLATFORM);

/** Fills a folder with what .vscodeignore lets in, and with one platform's binaries in place of this machine's. */
export async function stageExtension(stage: string, target: string): Promise<void> {
  const files = await listFiles({ cwd: ROOT, packageManager: PackageManager.None });
  for (const name of [".vscodeignore", ...files.filter((path) => !path.startsWith("dist/node_modules/"))])
    cpSync(join(ROOT, name), join(stage, name));
  placeNatives(join(stage, "dist"), target);
  const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as object;
  const staged = { ...manifest, scripts: {}, devDependencies: {} };
  writeFileSync(join(stage, "package.json"), JSON.stringify(staged, null, 2));
}

export async function makeVsix(target = THIS_PLATFORM): Promise<void> {
  const stage = mkdtempSync(join(tmpdir(), "merci-vsix-"));
  try {
    await stageExtension(stage, target);
    await createVSIX({
      cwd: stage,
      packagePath: vsixFor(target),
      target,
      dependencies: false,
      allowMissingRepository: true,
      rewriteRelativeLinks: false,
    });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
