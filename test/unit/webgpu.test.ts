/** The real WebGPU provider, on the software Vulkan that comes with Chromium. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fileOf, fixture, fresh, linesOf, ROOT, tiny } from "../support/files";
import { traceFor } from "../support/made-up";
import { canRun } from "../support/needs";
import { referenceOf } from "../support/reference";
import { runCli } from "../support/server";

const DRIVER = "vk_swiftshader_icd.json";
const folder = ["/usr/lib/chromium", "/opt/google/chrome"].find((place) => existsSync(join(place, DRIVER)));

describe.runIf(canRun("WebGPU on software Vulkan", folder, `Chromium's ${DRIVER} is missing`))("WebGPU", () => {
  const env = { LD_LIBRARY_PATH: folder, VK_ICD_FILENAMES: `${folder}/${DRIVER}`, XDG_CACHE_HOME: fresh("cache") };
  const model = tiny("qwen2");
  const input = fileOf([0, 0, 1].map((group, row) => traceFor(group, { response: "qz".repeat(40 * row + 9) + row })));

  async function run(...args) {
    const out = fresh();
    const { status, stderr } = await runCli([...args, "--out", out], env);
    return { stderr, lines: status === 0 ? linesOf(out) : null };
  }
  const score = (...flags) =>
    run("score", input, "--model", model, "--head", fixture("heads/linear.safetensors"), ...flags);

  it("is checked by doctor, and then scores and samples as the CPU does with no second check", async () => {
    const { devices, auto } = JSON.parse((await runCli(["doctor", "--model", model, "--json"], env)).stdout);
    expect(devices.filter(({ outcome }) => outcome !== "unavailable")).toMatchObject([
      { device: "cpu", precision: "fp32", outcome: "passed" },
      { device: "cpu", precision: "int8", outcome: "passed" },
      { device: "webgpu", precision: "fp16", outcome: "failed" },
      { device: "webgpu", precision: "fp32", outcome: "passed" },
    ]);
    expect(auto.device).toBe("cpu");

    const [here, there] = [await score("--device", "auto"), await score("--device", "webgpu")];
    expect(here.stderr).toMatch(/Running on cpu in fp32\. .* webgpu in fp32: it runs at /);
    expect(there.stderr).toMatch(/Running on webgpu in fp32\. Passed over webgpu in fp16: .*f16/);
    expect(there.stderr).not.toContain("Checking webgpu in fp32");
    expect(there.lines.map(({ merci, inverse_counts: counts }) => [merci.device, counts])).toEqual(
      here.lines.map(({ inverse_counts: counts }) => ["webgpu", counts.map((u) => expect.closeTo(u, 4))]),
    );

    const head = fresh("head.safetensors");
    await runCli(["fit", fileOf([traceFor("a", {}, 300), traceFor("b", {}, 300)]), "--model", model, "--out", head]);
    const count = (device) => run("score", input, "--head", head, "--device", device, "--precision", "fp32");
    const [onCpu, onDevice] = [await count("cpu"), await count("webgpu")];
    expect(onDevice.stderr).not.toContain("The head runs on the CPU");
    expect(onDevice.lines.map((line) => line.inverse_counts)).toEqual(
      onCpu.lines.map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 4))),
    );

    const { prompt, greedy_ids: greedy } = referenceOf("qwen2");
    const sampling = [
      "-n",
      "2",
      "--temperature",
      "0",
      "--max-tokens",
      "16",
      "--device",
      "webgpu",
      "--precision",
      "fp32",
    ];
    const { lines } = await run("sample", fileOf([{ prompt }]), "--policy", model, ...sampling);
    expect(lines.map(({ response_ids: ids }) => ids)).toEqual([greedy, greedy]);
  }, 300_000);

  it("has its wrong results caught by the check", () => {
    const script = ["--import", "tsx", join(ROOT, "test/support/check-fused-attention.mts"), tiny("llama")];
    const verdict = JSON.parse(execFileSync(process.execPath, script, { env: { ...process.env, ...env } }));
    expect(verdict).toEqual({ outcome: "wrong", reason: expect.stringMatching(/a step of \d+ tokens differs/) });
  }, 300_000);
});
