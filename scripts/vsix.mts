import { createVSIX } from "@vscode/vsce";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative, sep } from "node:path";
import { ROOT } from "./support.mts";

const TARGET = `${process.platform}-${process.arch}`;
export const VSIX = join(ROOT, `merci-lens-${TARGET}.vsix`);

/** The packages that cannot be bundled, and which of their files this platform needs. */
const NATIVE_PACKAGES: Record<string, (path: string[]) => boolean> = {
  "onnxruntime-common": ([top]) => top !== "lib",
  "onnxruntime-node": ([top, , platform = process.platform, arch = process.arch, file = ""]) =>
    top === "bin" ? `${platform}-${arch}` === TARGET && !/cuda|tensorrt/.test(file) : !["lib", "script"].includes(top!),
  tokenizers: ([file]) => !file!.endsWith(".node") || file!.startsWith(`tokenizers.${TARGET}`),
};

/** Packs what `npm run build` made, from a staging folder, so that only this platform's binaries go in. */
export async function makeVsix(): Promise<void> {
  const stage = mkdtempSync(join(tmpdir(), "merci-vsix-"));
  try {
    const filter = (path: string): boolean => !/\.(?:map|d\.ts)$/.test(basename(path));
    for (const name of ["dist", "media", "docs", "LICENSE"].filter((name) => existsSync(join(ROOT, name)))) {
      cpSync(join(ROOT, name), join(stage, name), { recursive: true, filter });
    }
    for (const [name, needs] of Object.entries(NATIVE_PACKAGES)) {
      const source = join(ROOT, "node_modules", name);
      mkdirSync(join(stage, "dist", "node_modules"), { recursive: true });
      cpSync(source, join(stage, "dist", "node_modules", name), {
        recursive: true,
        filter: (path) => filter(path) && needs(relative(source, path).split(sep)),
      });
    }
    const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Record<string, unknown>;
    const staged = {
      ...manifest,
      files: ["dist", "media", "docs", "LICENSE", "README.md"],
      scripts: {},
      devDependencies: {},
    };
    writeFileSync(join(stage, "package.json"), JSON.stringify(staged, null, 2));
    cpSync(join(ROOT, "README.md"), join(stage, "README.md"));
    await createVSIX({
      cwd: stage,
      packagePath: VSIX,
      target: TARGET,
      dependencies: false,
      allowMissingRepository: true,
      rewriteRelativeLinks: false,
    });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
