import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { THIS_PLATFORM } from "../../scripts/natives.mts";
import { EXAMPLE } from "../../scripts/support.mts";
import { stageExtension, TARGETS, VSIX } from "../../scripts/vsix.mts";
import { listZip } from "../../src/common/torch/zip";
import { fileOf, fixture, fresh, linesOf, parseLines, ROOT, tiny } from "../support/files";
import { canRun } from "../support/needs";

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => path.replaceAll("\\", "/"));

async function staged(target) {
  const stage = fresh("stage");
  await stageExtension(stage, target);
  return stage;
}

const WINDOWS = ["DirectML.dll", "dxcompiler.dll", "onnxruntime.dll"];
const LIBRARIES = { linux: ["libonnxruntime.so.1"], darwin: ["libonnxruntime.1.dylib"], win32: WINDOWS };
const TOKENIZERS = { linux: ["-gnu", "-musl"], darwin: [""], win32: ["-msvc"] };

it.each(TARGETS)("the package for %s holds that platform's binaries and no others", async (target) => {
  const [platform, arch] = target.split("-");
  const stage = await staged(target);
  const binaries = filesIn(stage).filter((path) => /\.(?:node|dll|dylib|so(?:\.\d+)*)$/.test(path));
  rmSync(stage, { recursive: true });
  const runtime = target === "darwin-x64" ? [] : [...LIBRARIES[platform], "onnxruntime_binding.node"];
  expect(binaries.sort()).toEqual([
    ...runtime.map((name) => `dist/node_modules/onnxruntime-node/bin/napi-v6/${platform}/${arch}/${name}`),
    ...TOKENIZERS[platform].map((ending) => `dist/node_modules/tokenizers/tokenizers.${target}${ending}.node`),
  ]);
});

describe("a package outside the checkout", async () => {
  const stage = await staged(THIS_PLATFORM);
  const run = (...args) => spawnSync(process.execPath, [join(stage, "dist/cli.js"), ...args], { encoding: "utf8" });
  const fit = () =>
    run(
      "fit",
      fileOf([{ prompt: "q", response: "Each crate has 12 jars." }]),
      "--model",
      tiny("qwen2"),
      "--out",
      fresh(),
    );

  it("runs a model, and has what install-cuda reads", () => {
    expect(fit().status).toBe(0);
    expect(existsSync(join(stage, "dist/node_modules/onnxruntime-node/script/install-metadata.js"))).toBe(true);
  });

  it("with no runtime, as on Intel Macs, opens runs and says why it cannot score", () => {
    rmSync(join(stage, "dist/node_modules/onnxruntime-node/bin"), { recursive: true });
    expect(parseLines(run("explain", EXAMPLE.run, "--json").stdout)).toHaveLength(linesOf(EXAMPLE.run).length);
    const [traces, head] = ["run.merci.jsonl", "head.safetensors"].map((name) => fixture("version-1", name));
    for (const { status, stderr } of [
      fit(),
      run("score", traces, "--head", head, "--model", tiny("qwen2"), "--out", fresh()),
    ]) {
      expect([status, stderr]).toEqual([
        1,
        expect.stringMatching(/^error: .*models cannot run here; run files still open/m),
      ]);
    }
  });
});

describe.runIf(canRun("the check of the VSIX", existsSync(VSIX), "there is none; run npm run package"))(
  "the VSIX",
  () => {
    it("holds every bundle and all media, with its icon, licence and notices", async () => {
      const entries = await listZip(VSIX);
      const text = (name) => String(entries.get(name).read());
      const children = filesIn(join(ROOT, "src")).filter((path) => path.endsWith(".child.ts"));
      const bundles = ["extension", "webview", "report", ...children.map((path) => basename(path, ".child.ts"))];
      const wanted = [
        ...bundles.map((name) => `dist/${name}.js`),
        ...filesIn(join(ROOT, "media")).map((path) => `media/${path}`),
        ...["LICENSE.txt", "readme.md"],
      ];
      expect(wanted.filter((path) => !entries.has(`extension/${path}`))).toEqual([]);
      expect([...entries.keys()].filter((path) => /\.(?:map|ts|py)$/.test(path))).toEqual([]);
      expect(text("extension.vsixmanifest")).toContain(`TargetPlatform="${THIS_PLATFORM}"`);
      expect(text("extension.vsixmanifest")).toContain("<Icon>extension/media/icon.png</Icon>");
      for (const name of ["onnxruntime-node", "tokenizers", "hyparquet", "katex", "d3-scale", "@huggingface/hub"]) {
        expect(text("extension/dist/THIRD-PARTY-NOTICES.txt")).toMatch(new RegExp(`^${name} \\d`, "m"));
      }
    });
  },
);
