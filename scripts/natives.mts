import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { ROOT } from "./support.mts";

export const THIS_PLATFORM = `${process.platform}-${process.arch}`;

type Needs = (path: string[], target: string) => boolean;

const runtimeNeeds: Needs = ([top, script, platform, arch, file = ""], target) => {
  // These name the feed that install-cuda downloads from.
  if (top === "script") return script === undefined || script.startsWith("install-metadata");
  if (top !== "bin" || platform === undefined) return top !== "lib";
  if (arch === undefined) return target.startsWith(`${platform}-`);
  // The CUDA provider is too large to ship, and macOS's library is there a second time under its full version.
  return target === `${platform}-${arch}` && !/_providers_|\.\d+\.\d+\.\d+\.dylib$/.test(file);
};

/** The packages that cannot be bundled, and which of their files a platform needs. */
export const NATIVE_PACKAGES: Record<string, Needs> = {
  "onnxruntime-node": runtimeNeeds,
  "onnxruntime-common": ([top]) => top !== "lib",
  tokenizers: ([file], target) => !file!.endsWith(".node") || file!.startsWith(`tokenizers.${target}`),
};

/**
 * Copies them to where the bundles in `dist` find them. As a dependency, the runtime would run its install script for
 * everyone who installs our package, and that script downloads the CUDA provider.
 */
export function placeNatives(dist: string, target = THIS_PLATFORM): void {
  for (const [name, needs] of Object.entries(NATIVE_PACKAGES)) {
    const [source, copy] = [join(ROOT, "node_modules", name), join(dist, "node_modules", name)];
    const manifestIn = (folder: string): string => readFileSync(join(folder, "package.json"), "utf8");
    // A copy of the same release stays, which spares copying it at every build.
    if (existsSync(join(copy, "package.json")) && manifestIn(copy) !== manifestIn(source)) {
      rmSync(copy, { recursive: true });
    }
    const filter = (path: string): boolean =>
      !/\.(?:map|d\.ts)$/.test(path) && needs(relative(source, path).split(sep), target);
    cpSync(source, copy, { recursive: true, force: false, filter });
  }
}
