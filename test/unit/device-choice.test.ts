/** The CPU stands in for every GPU here: it is given the graphs that they would get, and its results can be spoiled. */
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";
import { openRunner } from "../../src/model/devices/choose";
import { describeDiagnosis, diagnose } from "../../src/model/devices/doctor";
import { verdictFolder } from "../../src/model/devices/verdicts";
import { fileOf, fixture, fresh, linesOf, recorder, tiny } from "../support/files";
import { branchingSequences, readAll, worstError } from "../support/reference";

const machine = vi.hoisted(() => ({}));

vi.mock("../../src/model/devices/availability", async (original) => ({
  ...(await original()),
  seemsPresent: (device) => machine.present.includes(device),
  obstacleTo: (device) => (machine.present.includes(device) ? null : "there is none"),
}));

vi.mock("../../src/tensor/runtime", async (original) => {
  const runtime = await original();
  async function createSession(graph, { device = "cpu" } = {}) {
    if (device === "cpu") return runtime.createSession(graph);
    const placement = { device, precision: graph.nodes.some(castsToHalf) ? "fp16" : "fp32" };
    machine.onLoad(placement, graph);
    const session = await runtime.createSession(graph);
    const run = async (feeds) => {
      const outputs = await session.run(feeds);
      const result = outputs.hidden ?? outputs.logits;
      const error = machine.errorOf({ ...placement, feeds, rows: result.dims[0] });
      if (error !== 0) result.data.set(result.data.map((value) => value + error));
      return outputs;
    };
    return { ...session, run };
  }
  const castsToHalf = ({ opType, attribute }) => opType === "Cast" && attribute[0].i === 10n;
  return { ...runtime, createSession };
});

vi.mock("../../src/model/devices/verdicts", async (original) => ({
  ...(await original()),
  async runCheck({ source, placement }) {
    machine.checks.push(`${placement.device} ${placement.precision}`);
    const model = await openCheckpoint(source ?? tiny("qwen2"), recorder());
    const verdict = await checkDevice(model, placement, false, () => {});
    return verdict.outcome === "passed" ? { ...verdict, speedup: machine.speedup } : verdict;
  },
}));

beforeEach(() => {
  vi.stubEnv("XDG_CACHE_HOME", fresh("cache"));
  Object.assign(machine, { present: ["cuda"], speedup: 10, checks: [], errorOf: () => 0, onLoad() {} });
});

const open = (name = "qwen2") => openCheckpoint(tiny(name), recorder());

async function chosen(options, name = undefined) {
  const reporter = recorder();
  const runner = await openRunner(await open(name), options, reporter);
  await runner.release();
  return [`${runner.placement.device} ${runner.placement.precision}`, ...reporter.warnings];
}

describe.each(["cuda", "webgpu"])("the graphs for %s", (device) => {
  it.each([
    ["qwen3", "fp32", 1e-4],
    ["mistral", "fp32", 1e-4],
    ["gpt2-lora", "fp32", 1e-4],
    ["qwen2", "fp16", 1e-2],
  ])("give the CPU's states for %s in %s", async (name, precision, tolerance) => {
    machine.present = [device];
    const [checkpoint, sequences] = [await open(name), branchingSequences(100)];
    const states = await readAll(checkpoint, sequences, { device, precision });
    expect(worstError(states.flat(), (await readAll(checkpoint, sequences)).flat())).toBeLessThan(tolerance);
  });
});

describe("the check", () => {
  it.each([
    ["a step of 64 tokens differs", ({ feeds, rows }) => Number(feeds.stream && rows === 64) || 0],
    ["a sampling step of 3 differs", ({ feeds, rows }) => Number(feeds.stream && rows === 3) || 0],
    ["the logits differs", ({ feeds }) => (feeds.states ? 100 : 0)],
    ["is not finite", ({ rows }) => (rows === 128 ? NaN : 0)],
  ])("finds that the result for %s", async (message, errorOf) => {
    machine.errorOf = errorOf;
    await expect(chosen({ device: "cuda" })).rejects.toThrow(
      new RegExp(`cuda in fp16: .*${message}.*; cuda in fp32: `),
    );
  });
});

describe("auto", () => {
  it("takes the CPU, with no check and no warning, where there is no GPU", async () => {
    machine.present = [];
    expect([await chosen({ device: "auto" }), machine.checks]).toEqual([["cpu fp32"], []]);
  });

  it.each([
    ["cuda fp16", [], []],
    ["cuda fp32", ["cuda fp16"], [/^Running on cuda in fp32. Passed over cuda in fp16: its result for /]],
    ["webgpu fp16", ["cuda fp16", "cuda fp32"], [/cuda in fp16: .*; cuda in fp32: /]],
    ["cpu fp32", ["cuda fp16", "cuda fp32", "webgpu fp16", "webgpu fp32"], [/^Running on cpu .* webgpu in fp32: /]],
  ])("takes %s when %j are wrong, and says so", async (expected, wrong, warnings) => {
    machine.present = ["cuda", "webgpu"];
    machine.errorOf = ({ device, precision }) => Number(wrong.includes(`${device} ${precision}`));
    expect(await chosen({ device: "auto" })).toEqual([expected, ...warnings.map((one) => expect.stringMatching(one))]);
  });

  it("passes over a device that is slower than the CPU, which can still be asked for", async () => {
    machine.speedup = 0.5;
    expect(await chosen({ device: "auto" })).toEqual(["cpu fp32", expect.stringContaining("0.50 times the CPU's")]);
    expect(await chosen({ device: "cuda" })).toEqual(["cuda fp16"]);
  });
});

it.each([
  [{ device: "dml" }, "dml: there is none"],
  [{ device: "cpu", precision: "fp16" }, "fp16 is for GPUs"],
])("never steps down from %j", (options, reason) => expect(chosen(options)).rejects.toThrow(reason));

describe("a verdict", () => {
  const cuda = { device: "cuda", precision: "fp32" };

  it("is remembered for one model on one GPU, and a damaged one is made again", async () => {
    const checksAfter = async (name = undefined) => (await chosen(cuda, name), machine.checks.length);
    expect([await checksAfter(), await checksAfter()]).toEqual([1, 1]);
    writeFileSync(join(verdictFolder(), readdirSync(verdictFolder())[0]), "{");
    expect([await checksAfter(), await checksAfter("qwen2-lora")]).toEqual([2, 3]);
    vi.stubEnv("CUDA_VISIBLE_DEVICES", "7");
    expect(await checksAfter()).toBe(4);
  });

  it("is dropped when the device has gone wrong since", async () => {
    await chosen(cuda);
    machine.errorOf = () => 1;
    await expect(chosen(cuda)).rejects.toThrow("gives other results now");
    expect(readdirSync(verdictFolder())).toEqual([]);
  });

  it("that cannot be kept is a warning", async () => {
    vi.stubEnv("XDG_CACHE_HOME", fileOf(""));
    expect(await chosen(cuda)).toEqual(["cuda fp32", expect.stringContaining("cannot be remembered")]);
  });

  it("of wrong stands until doctor finds otherwise", async () => {
    machine.errorOf = () => 1;
    await expect(chosen(cuda)).rejects.toThrow("differs from the CPU");
    machine.errorOf = ({ precision }) => Number(precision === "fp16");
    await expect(chosen(cuda)).rejects.toThrow("differs from the CPU");
    const report = describeDiagnosis(await diagnose(recorder(), tiny("qwen2")));
    expect(report).toMatch(/^cuda +fp16 +wrong .*\ncuda +fp32 +passed [^]*auto takes cuda in fp32/m);
    machine.checks = [];
    expect([await chosen(cuda), machine.checks]).toEqual([["cuda fp32"], []]);
  });
});

it("goes layer by layer on a device that the whole model does not fit on", async () => {
  machine.onLoad = (_, graph) => {
    if (["past0", "past2"].every((name) => graph.inputs.some((input) => input.name === name))) throw Error("no room");
  };
  expect(await chosen({ device: "cuda" })).toEqual(["cuda fp16", expect.stringMatching(/no room.*layer by layer/)]);
});

it("rescores an edit on the device that is asked for", async () => {
  const request = { model: tiny("qwen2"), head: fixture("heads", "linear.safetensors"), precision: "fp32" };
  const edit = (response, device) => rescore({ ...request, device, trace: { group: "g", response } }, recorder());
  machine.present = ["webgpu"];
  await edit("qzqzqz", "webgpu");
  const [there, here] = [await edit("qzqzww", "webgpu"), await edit("qzqzww", "cpu")];
  expect([there.computed, there.line.merci.device, here.line.merci.device]).toEqual([2, "webgpu", "cpu"]);
  expect(there.line.inverse_counts).toEqual(here.line.inverse_counts.map((u) => expect.closeTo(u, 4)));
});

it.each(["qwen2", "qwen2-lora"])("projects the vocabulary of the policy %s on the device too", async (policy) => {
  const request = { model: tiny("qwen2"), head: fixture("heads", "linear.safetensors"), policy: tiny(policy) };
  const logProbsOn = async (device) => {
    const [inputs, out] = [[fileOf([{ prompt: "p", response: "qz".repeat(50) }])], fresh()];
    await score({ ...request, inputs, out, device, precision: "fp32" }, recorder());
    return linesOf(out)[0].merci.log_probs;
  };
  expect(await logProbsOn("cuda")).toEqual((await logProbsOn("cpu")).map((value) => expect.closeTo(value, 4)));

  const projected = new Set();
  machine.errorOf = ({ feeds, rows }) => (feeds.states && projected.add(rows), 0);
  await logProbsOn("cuda");
  expect([...projected]).toEqual([1, 64]);
});
