/** The real CUDA provider, on a machine that has a GPU's driver and lacks CUDA's libraries. */
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { QWEN_05B, writeRandomCheckpoint } from "../../bench/models/random-checkpoint.mts";
import { verdictFolder } from "../../src/model/devices/verdicts";
import { stubMachine, whyNoCuda } from "../support/cuda";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fileOf, fresh, freshProfile, tiny } from "../support/files";
import { canRun } from "../support/needs";

const missing = whyNoEditor || whyNoCuda;
const MISSING_LIBRARY = "libcublasLt.so.13, a library of CUDA 13, was not found";
const JOB = { timeout: 60_000 };

describe.runIf(canRun("the editor tests of a GPU", !missing, missing))("a GPU that cannot be used", () => {
  const workspace = fresh("workspace");
  let editor, machine;

  function writeRollouts(name, count, length) {
    const rows = Array.from({ length: count }, (_, row) => ({
      prompt: `p${row >> 1}`,
      response: `${row} ${"qz ".repeat(length / 3)}`,
      reward: row % 2,
    }));
    cpSync(fileOf(rows), join(workspace, name));
  }
  async function score(file) {
    await editor.command("Notifications: Clear All Notifications");
    await editor.rightClick(file, "Score Rollouts");
    await editor.pick("policy");
  }
  const press = (notification, name) => notification.getByRole("button", { name }).click();

  beforeAll(async () => {
    mkdirSync(workspace);
    const { vocab_size: words } = JSON.parse(readFileSync(join(tiny("qwen2"), "config.json"), "utf8"));
    writeRandomCheckpoint(
      join(workspace, "policy"),
      { ...QWEN_05B, hidden_size: 224, num_hidden_layers: 4, vocab_size: words },
      tiny("qwen2"),
    );
    writeRollouts("short.jsonl", 200, 900);
    writeRollouts("long.jsonl", 2000, 18_000);
    for (const name of ["a.jsonl", "b.jsonl"]) writeRollouts(name, 2, 30);
    machine = await stubMachine(fresh("machine"));
    // Without the second, the editor would take its PATH from a login shell.
    for (const [name, value] of Object.entries({ ...machine.env, VSCODE_CLI: "1" })) vi.stubEnv(name, value);
    editor = await launchEditor(freshProfile(), workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    editor.configureMachine({ "merciLens.gpu": 1 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("has its missing library named while the job can be stopped, beside the device, the rate and the time left", async () => {
    await score("short.jsonl");
    await editor.notification(MISSING_LIBRARY).waitFor(JOB);
    const progress = editor.notification(/cpu in fp32 · [\d,.]+ tokens\/s · .+ left/);
    await progress.waitFor(JOB);
    await editor.screenshot("gpu-warning");
    await press(progress, "Cancel");
    await editor.notification("Cancelled. The finished traces are saved").waitFor();
    expect(editor.workers()).toEqual([]);
  });

  it("stops a long job, tries again with a corrected setting, and takes the CPU only when it is chosen", async () => {
    await score("long.jsonl");
    const stopped = editor.notification("This job would take long on the CPU");
    await stopped.getByRole("button", { name: "Install CUDA Support" }).waitFor(JOB);
    expect([await stopped.innerText(), editor.workers()]).toEqual([expect.stringContaining(MISSING_LIBRARY), []]);
    await editor.screenshot("gpu-long-job");

    editor.configureMachine({
      "merciLens.gpu": 1,
      "merciLens.cudaLibraries": machine.environment,
      "merciLens.device": "auto",
    });
    await editor.page.waitForTimeout(2000);
    await press(stopped, "Try Again");
    const rejected = editor.notification(/This job would take long.*its result for a step of 16 tokens/);
    await rejected.waitFor(JOB);
    await editor.screenshot("gpu-rejected");

    await press(rejected, "Use the CPU");
    const progress = editor.notification("traces · cpu in fp32");
    await progress.waitFor(JOB);
    await press(progress, "Cancel");
    await editor.notification("Cancelled. The finished traces are saved").waitFor();
  });

  it("offers int8 for a long job on the CPU, with the time that it would take, and starts again in it", async () => {
    // The last job timed int8. A fixed speed keeps this test off the clock.
    const [verdict] = readdirSync(verdictFolder()).filter((name) => name.startsWith("cpu-int8-"));
    writeFileSync(
      join(verdictFolder(), verdict),
      JSON.stringify({ outcome: "passed", error: 0.01, speedup: 2, seconds: 1 }),
    );
    await score("long.jsonl");
    await editor.page.getByRole("button", { name: "Use the CPU" }).click(JOB);
    const offer = editor.notification(/This needs about .* more\. Started again with 8-bit numbers .* take about/);
    await offer.waitFor({ timeout: 120_000 });
    await editor.screenshot("int8-offer");
    await press(offer, "Switch to int8");
    const progress = editor.notification("traces · cpu in int8");
    await progress.waitFor(JOB);
    expect(await editor.notification("Cancelled").count()).toBe(0);
    await press(progress, "Cancel");
    await editor.notification("Cancelled. The finished traces are saved").waitFor();
  });

  it("keeps one process for two jobs, until the model is unloaded", async () => {
    const workers = [];
    for (const name of ["a", "b"]) {
      await score(`${name}.jsonl`);
      await editor.jobEnds(`into ${name}.merci.jsonl`, JOB);
      workers.push(editor.workers());
    }
    expect(workers).toEqual([[expect.any(String)], workers[0]]);
    await editor.command("Merci Lens: Unload Model");
    await editor.notification("The model is unloaded").waitFor();
    expect(editor.workers()).toEqual([]);
  });
});
