/** The real CUDA provider, from its wheel, on stubs of NVIDIA's libraries. It places and copies, and computes nothing. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { PYTHON_INDEX, NVIDIA_WHEELS } from "../../src/model/devices/cuda";
import { findWheel } from "../../src/model/devices/packages";
import { stubMachine, whyNoCuda } from "../support/cuda";
import { fileOf, fixture, fresh, linesOf, ROOT, tiny } from "../support/files";
import { canRun } from "../support/needs";
import { runCli } from "../support/server";

describe.runIf(canRun("the CUDA provider on stub libraries", !whyNoCuda, whyNoCuda))("the CUDA provider", () => {
  const input = fileOf([{ prompt: "p", response: "qzqz" }]);
  let machine;
  beforeAll(async () => void (machine = await stubMachine(fresh("machine"))));

  async function score(flags, env = {}) {
    const [out, head] = [fresh(), fixture("heads/linear.safetensors")];
    const args = ["score", input, "--model", tiny("qwen2"), "--head", head, "--out", out, ...flags];
    const { stderr } = await runCli(args, { ...machine.env, ...env });
    return { stderr, device: existsSync(out) ? linesOf(out)[0].merci.device : null };
  }

  it("takes every node of every architecture, in both precisions, and of a head", () => {
    const models = readdirSync(fixture("checkpoints"))
      .map(tiny)
      .filter((folder) => readdirSync(folder).some((name) => name.endsWith(".safetensors")));
    const args = ["--import", "tsx", join(ROOT, "test/support/load-on-cuda.mts"), ...models];
    const env = { ...process.env, LD_LIBRARY_PATH: `${machine.provider}:${machine.libraries}` };
    const { control, ...found } = JSON.parse(execFileSync(process.execPath, args, { env }));
    expect(control).toContain("assigned to the default CPU EP");
    expect([found["a head's map"], found["a head's counts"]]).toEqual(["cuda", "cuda"]);
    expect(Object.keys(found).length).toBeGreaterThanOrEqual(2 * models.length);
    expect(Object.entries(found).filter(([, place]) => place !== "cuda")).toEqual([]);
  });

  it("runs from the user's folder with a Python environment's libraries, and the check rejects its results", async () => {
    const { stderr, device } = await score(["--device", "cuda", "--gpu", "1"], { VIRTUAL_ENV: machine.environment });
    expect(stderr).toMatch(/cuda in fp16: its result for a step of 16 tokens .*; cuda in fp32: its result for /);
    expect(device).toBe(null);
  });

  it("has a missing library named, by doctor and before a short job goes on with the CPU", async () => {
    const missing = "libcublasLt.so.13, a library of CUDA 13, was not found. Run merci-lens install-cuda";
    const { stdout } = await runCli(["doctor"], machine.env);
    expect(stdout).toContain("GPU 1: Stub GPU, driver 580.95.05, 25.2 of 25.8 GB free");
    expect(stdout).toMatch(new RegExp(`^cuda +unavailable +${missing}`, "m"));
    const { stderr, device } = await score(["--gpu", "0"]);
    expect(stderr).toMatch(new RegExp(`warning: Running on cpu in fp32. Passed over cuda: ${missing}.*\\nLoading`));
    expect(device).toBe("cpu");
  });

  it.each([
    [{ STUB_CUDA_ERROR: "35", STUB_DRIVER: "535.183.01" }, "driver 580 or later, and this machine's is 535.183.01"],
    [{ STUB_CUDA_ERROR: "2" }, "cuda in fp16: CUDA failure 2: the stub's error;"],
  ])("has its own complaint passed on, with %j", async (env, complaint) => {
    const flags = ["--device", "cuda", "--cuda-libraries", machine.libraries, "--model", tiny("llama")];
    expect((await score(flags, env)).stderr).toContain(complaint);
  });

  it("is not tried on a GPU that is not there", async () => {
    expect((await score(["--gpu", "2"])).stderr).toContain("There is no GPU 2: nvidia-smi lists 0, 1.");
  });

  it("needs NVIDIA's wheels at versions that the index has", async () => {
    for (const wheel of NVIDIA_WHEELS) expect((await findWheel(PYTHON_INDEX, wheel)).hash).toMatch(/^#sha256=/);
  });
});
