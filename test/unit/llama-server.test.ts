import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { sample } from "../../src/jobs/sample";
import { SAMPLING_DEFAULTS } from "../../src/jobs/sample-request";
import { fileOf, fixture, fresh, linesOf, recorder, tiny } from "../support/files";
import { canRun } from "../support/needs";

const installed = !spawnSync("llama-server", ["--version"]).error;
const KEY = "made-up";

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

describe.runIf(canRun("sampling on llama.cpp", installed, "llama-server is not on the PATH"))("llama.cpp", () => {
  let child, remote;
  beforeAll(async () => {
    const port = await freePort();
    // The same weights as the tiny Qwen2 checkpoint, with a cache as precise as ours.
    const flags = `--host 127.0.0.1 --port ${port} --api-key ${KEY} --alias tiny -t 1 -ctk f32 -ctv f32 -fa off`;
    child = spawn("llama-server", ["-m", fixture("servers/qwen2.gguf"), ...flags.split(" ")], { stdio: "ignore" });
    remote = { server: `http://127.0.0.1:${port}/v1`, serverKey: KEY, servedModel: "tiny" };
    await vi.waitFor(async () => expect((await fetch(`${remote.server}/health`)).ok).toBe(true), { timeout: 60_000 });
  });
  afterAll(() => child.kill("SIGKILL"));

  async function sampled(prompts, more, reporter = recorder()) {
    const out = fresh();
    await sample({ ...SAMPLING_DEFAULTS, policy: tiny("qwen2"), prompts: fileOf(prompts), out, ...more }, reporter);
    return linesOf(out);
  }

  it("sees the prompts that local sampling does, and gives the same greedy answers", async () => {
    const letters = [..."abcdefghijklmnopqrstuvwxyz0123456789"].map((letter) => ({ prompt: letter.repeat(2) }));
    const prompts = [{ question: "How many jars?", system: "Count." }, ...letters];
    const greedy = { groupSize: 1, temperature: 0, maxTokens: 4 };
    const [ours, theirs] = [await sampled(prompts, greedy), await sampled(prompts, { ...greedy, ...remote })];
    const promptOf = (trace) => [trace.prompt, trace.prompt_ids];
    expect(theirs.map(promptOf)).toEqual(ours.map(promptOf));
    // Random weights often write bytes that are no text, and llama.cpp then shows no ids.
    const whole = [...ours.keys()].filter((line) => /^[\0-~]*$/.test(ours[line].response));
    expect(whole.length).toBeGreaterThan(2);
    for (const line of whole) expect({ ...theirs[line], merci: null }).toEqual({ ...ours[line], merci: null });
  });

  it("repeats with its seed, and keeps an answer that it gives up", async () => {
    const [request, reporter] = [{ ...remote, maxTokens: 12, concurrency: 1 }, recorder()];
    const traces = await sampled([{ question: "How many?" }], request, reporter);
    expect(await sampled([{ question: "How many?" }], request)).toEqual(traces);
    expect(new Set(traces.map(({ response }) => response)).size).toBeGreaterThan(2);
    expect(reporter.warnings).toEqual([expect.stringContaining("early (finish_reason: invalid_utf8)")]);
  });

  it("refuses a wrong key", () =>
    expect(sampled([{ prompt: "a" }], { ...remote, serverKey: "wrong" })).rejects.toThrow("refuses the key"));
});
