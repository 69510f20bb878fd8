/** The CPU stands in for every GPU here: it is given the graphs that they would get, and its results can be spoiled. */
import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { worded } from "../../src/common/remedies";
import { fit } from "../../src/jobs/fit";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";
import { openRunner } from "../../src/model/devices/choose";
import { describeDiagnosis, diagnose } from "../../src/model/devices/doctor";
import { GPU_UNUSED } from "../../src/model/devices/options";
import { forgetRefusals, verdictFolder } from "../../src/model/devices/verdicts";
import { openSampler } from "../../src/model/sampler";
import { openSafetensors } from "../../src/model/tensor/safetensors";
import { fileOf, fixture, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";
import { traceFor } from "../support/made-up";
import { branchingSequences, readAll, worstError } from "../support/reference";
import { emulateRounding, FP16_BITS } from "../support/rounding";

const machine = vi.hoisted(() => ({ host: "a" }));

vi.mock("../../src/model/devices/availability", async (original) => ({
  ...(await original()),
  seemsPresent: (device) => machine.present.includes(device),
  obstacleTo: (device) => (machine.present.includes(device) ? null : "there is none"),
}));

vi.mock("../../src/model/devices/nvidia", async (original) => ({
  ...(await original()),
  knownGpus: () => machine.gpus,
}));

vi.mock("node:os", async (original) => ({ ...(await original()), hostname: () => machine.host }));

vi.mock("../../src/model/tensor/runtime", async (original) => {
  const runtime = await original();
  async function createSession(graph, { device = "cpu", once, supplies } = {}) {
    if (device === "cpu") return runtime.createSession(graph, { once, supplies });
    const placement = { device, precision: graph.nodes.some(castsToHalf) ? "fp16" : "fp32" };
    machine.onLoad(placement, graph);
    const session = await runtime.createSession(graph);
    const run = async (feeds) => {
      const outputs = await session.run(feeds);
      const result = outputs.hidden ?? outputs.logits ?? outputs.result;
      const error = machine.errorOf({ ...placement, graph, feeds, rows: result.dims[0] });
      const spoil = typeof error === "function" ? error : (value) => value + error;
      if (error !== 0) result.data.set(result.data.map((value, at) => spoil(value, Math.floor(at / result.dims[1]))));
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
  Object.assign(machine, {
    present: ["cuda"],
    gpus: [],
    host: "a",
    speedup: 10,
    checks: [],
    errorOf: () => 0,
    onLoad() {},
  });
});

const open = (name = "qwen2") => openCheckpoint(name.includes("/") ? name : tiny(name), recorder());

/** Another checkpoint of the same shape: the tiny qwen2, with one of its tensors multiplied. */
function scaled(tensorName, factor) {
  const folder = variantOf("qwen2");
  const path = join(folder, "model.safetensors");
  const [bytes, { offset, length, dtype }] = [readFileSync(path), openSafetensors(path).tensors.get(tensorName)];
  expect(dtype).toBe("BF16");
  for (let at = offset; at < offset + length; at += 2) {
    const value = Buffer.of(0, 0, bytes[at], bytes[at + 1]);
    value.writeFloatLE(value.readFloatLE() * factor);
    value.copy(bytes, at, 2);
  }
  writeFileSync(path, bytes);
  return folder;
}

const roundHalvesTo = (bits) =>
  onTestFinished(emulateRounding(({ precision }) => (precision === "fp16" ? bits : null)));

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
    ["a step of 128 tokens differs", ({ rows }) => (rows === 128 ? (value, row) => value + Number(row === 127) : 0)],
    ["the logits differs", ({ feeds }) => (feeds.states ? 100 : 0)],
    ["is not finite", ({ rows }) => (rows === 128 ? NaN : 0)],
  ])("finds that the result for %s", async (message, errorOf) => {
    machine.errorOf = errorOf;
    await expect(chosen({ device: "cuda" })).rejects.toThrow(
      new RegExp(`cuda in fp16: .*${message}.*; cuda in fp32: `),
    );
  });

  it.each(["qwen2", "gpt2-lora", "qwen3-moe", "gemma3", "olmo3"])("passes the rounding of fp16 in %s", async (name) => {
    roundHalvesTo(FP16_BITS);
    expect(await chosen({ device: "cuda" }, name)).toEqual(["cuda fp16"]);
  });

  it("is not swayed by one token that rounding has moved by some percent", async () => {
    machine.errorOf = ({ feeds, rows }) =>
      feeds.stream && rows >= 16 ? (value, row) => value * (row === 3 ? 1.05 : 1) : 0;
    expect(await chosen({ device: "cuda", precision: "fp16" })).toEqual(["cuda fp16"]);
  });

  it("allows a few tokens to take other experts, and no more", async () => {
    const spoiling =
      (tokens) =>
      ({ graph, rows }) =>
        graph.uses("TopK") && rows === 128 ? (value, row) => value + 100 * Number(row < tokens) : 0;
    machine.errorOf = spoiling(3);
    expect(await chosen({ device: "cuda", precision: "fp16" }, "qwen3-moe")).toEqual(["cuda fp16"]);
    machine.errorOf = spoiling(50);
    await expect(chosen({ device: "cuda", precision: "fp32" }, "qwen3-moe")).rejects.toThrow("128 tokens differs");
  });

  it("refuses products that are much coarser than fp16's", async () => {
    roundHalvesTo(4);
    expect(await chosen({ device: "cuda" })).toEqual(["cuda fp32", expect.stringContaining("from the CPU")]);
  });

  it("finds an overflow in a later layer of a checkpoint whose shape has passed, and remembers it", async () => {
    roundHalvesTo(FP16_BITS);
    const large = scaled("model.layers.1.mlp.up_proj.weight", 2 ** 17);
    const stepsDown = ["cuda fp32", expect.stringContaining("this model's values overflow in half precision")];
    expect([await chosen({ device: "cuda" }), await chosen({ device: "cuda" }, large)]).toEqual([
      ["cuda fp16"],
      stepsDown,
    ]);
    expect([await chosen({ device: "cuda" }, large), machine.checks]).toEqual([stepsDown, ["cuda fp16", "cuda fp32"]]);
    expect(await chosen({ device: "cuda" })).toEqual(["cuda fp16"]);
  });

  it.each([
    ["qwen2", { layer_types: null, use_sliding_window: false }, [0]],
    [
      "qwen2",
      { layer_types: ["full_attention", "sliding_attention"], use_sliding_window: true, sliding_window: 8 },
      [0, 1],
    ],
  ])("runs one layer of each kind of %s with %j", async (name, config, expected) => {
    const layers = [];
    machine.onLoad = (_, { inputs }) =>
      layers.push(
        ...inputs.flatMap((input) => /^past(\d*[02468])$/.exec(input.name)?.[1] ?? []).map((slot) => slot / 2),
      );
    await checkDevice(await open(variantOf(name, config)), { device: "cuda", precision: "fp32" }, false, () => {});
    expect(layers).toEqual(expected);
  });
});

describe("a long job", () => {
  const start = async (options, tokens) => {
    const reporter = recorder();
    await (await openRunner(await open(), options, reporter, { tokens })).release();
    return reporter.warnings;
  };

  it("stops where the GPU cannot be used, unless the CPU is asked for", async () => {
    machine.errorOf = () => 1;
    await expect(start({ device: "auto" }, 1e12)).rejects.toMatchObject({
      kind: GPU_UNUSED,
      message: expect.stringMatching(
        /^This job would take long on the CPU.* differs from the CPU .*pass --device cpu\.$/,
      ),
    });
    expect(await start({ device: "cpu" }, 1e12)).toEqual([]);
    expect(await start({ device: "auto" }, 1000)).toEqual([expect.stringMatching(/^Running on cpu/)]);
  });

  it("goes on where the GPU is only slower, or there is none", async () => {
    machine.speedup = 0.5;
    expect(await start({ device: "auto" }, 1e12)).toEqual([expect.stringMatching(/^Running on cpu/)]);
    machine.present = [];
    expect(await start({ device: "auto" }, 1e12)).toEqual([]);
  });
});

it("says before sampling on CUDA that the cache will be copied, where that is much", async () => {
  machine.present = ["cuda", "webgpu"];
  const checkpoint = await open(variantOf("qwen2", { max_position_embeddings: 1e6 }));
  const warningsOf = async (device, maxTokens) => {
    const [reporter, demand] = [recorder(), { prompts: 1, groupSize: 16, promptTokens: 0, maxTokens }];
    await (await openSampler(checkpoint, { device, precision: "fp32" }, reporter, demand)).release();
    return reporter.warnings;
  };
  const { layers, kvHeads, headSize } = checkpoint.architecture.shape;
  const oneGigabyte = 1e9 / (16 * 2 * 4 * layers * kvHeads * headSize);
  expect(await warningsOf("cuda", oneGigabyte)).toEqual([expect.stringMatching(/up to 1 GB each time.*--server/)]);
  expect([await warningsOf("cuda", 100), await warningsOf("webgpu", oneGigabyte)]).toEqual([[], []]);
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

  const checksAfter = async (name = undefined) => (await chosen(cuda, name), machine.checks.length);
  const verdicts = () =>
    readdirSync(verdictFolder())
      .filter((name) => name.endsWith(".json"))
      .map((name) => join(verdictFolder(), name));

  it("is remembered for one shape on one GPU, and a damaged one is made again", async () => {
    const trained = scaled("model.layers.0.mlp.up_proj.weight", 1.5);
    expect([await checksAfter(), await checksAfter(), await checksAfter(trained)]).toEqual([1, 1, 1]);
    for (const name of readdirSync(verdictFolder())) writeFileSync(join(verdictFolder(), name), "{");
    expect([await checksAfter(), await checksAfter("qwen3")]).toEqual([2, 3]);
    vi.stubEnv("CUDA_VISIBLE_DEVICES", "7");
    expect(await checksAfter()).toBe(4);
  });

  it("holds on another host with the same GPU and driver, and not with another of either", async () => {
    const checksOn = (host, name, driver) => (
      Object.assign(machine, { host, gpus: [{ name, driver }] }),
      checksAfter()
    );
    expect([await checksOn("a", "H100", "580.1"), await checksOn("b", "H100", "580.1")]).toEqual([1, 1]);
    expect([await checksOn("b", "A100", "580.1"), await checksOn("b", "H100", "590.1")]).toEqual([2, 3]);
  });

  it("is dropped when the device has gone wrong since, and that refusal lasts a day", async () => {
    await chosen(cuda);
    machine.errorOf = () => 1;
    await expect(chosen(cuda)).rejects.toThrow("this model's states differ from the CPU's");
    machine.errorOf = () => 0;
    await expect(chosen(cuda)).rejects.toThrow("this model's states differ from the CPU's");
    const yesterday = new Date(Date.now() - 25 * 3600_000);
    for (const path of verdicts()) utimesSync(path, yesterday, yesterday);
    expect([await chosen(cuda), machine.checks.length]).toEqual([["cuda fp32"], 2]);
  });

  it("of wrong can be forgotten, which leaves the passes", async () => {
    machine.errorOf = ({ precision }) => Number(precision === "fp16");
    await chosen({ device: "cuda" });
    Object.assign(machine, { errorOf: () => 0, checks: [] });
    forgetRefusals();
    expect([await chosen({ device: "cuda" }), await chosen(cuda), machine.checks]).toEqual([
      ["cuda fp16"],
      ["cuda fp32"],
      ["cuda fp16"],
    ]);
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
    const report = worded(describeDiagnosis(await diagnose(recorder(), tiny("qwen2"))), "terminal");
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

describe("a kernel head", () => {
  const traces = Array.from({ length: 6 }, (_, at) =>
    traceFor(at >> 1, { response: traceFor(at, {}, 110 * at + 9).response }),
  );
  const isCounting = ({ feeds }) => "weights0" in feeds;
  async function scoredOn(device, head) {
    const [out, reporter] = [fresh(), recorder()];
    await score({ inputs: [fileOf(traces)], model: tiny("qwen2"), head, out, device, precision: "fp32" }, reporter);
    return { u: linesOf(out).flatMap((line) => line.inverse_counts), warnings: reporter.warnings };
  }
  async function fittedOn(device) {
    const [out, inputs] = [fresh("head.safetensors"), [fileOf([traceFor("a", {}, 600), traceFor("b", {}, 600)])]];
    await fit({ inputs, model: tiny("qwen2"), out, device, precision: "fp32" }, recorder());
    return out;
  }
  const closeTo = (values) => values.map((u) => expect.closeTo(u, 4));

  it("is fitted and counts on the backbone's device, in one shape, with the CPU's numbers", async () => {
    const runs = [];
    machine.errorOf = (run) => (run.graph.outputs[0].name === "result" && runs.push([isCounting(run), run.rows]), 0);
    const head = await fittedOn("cuda");
    expect(new Set(runs.splice(0).map(String))).toEqual(new Set(["false,512"]));
    const { u, warnings } = await scoredOn("cuda", head);
    expect(new Set(runs.map(String))).toEqual(new Set(["false,512", "true,512"]));
    expect([u, warnings]).toEqual([closeTo((await scoredOn("cpu", head)).u), []]);
  });

  it.each([
    ["views", (run) => !isCounting(run) && run.graph.outputs[0].name === "result"],
    ["counts", isCounting],
  ])("goes to the CPU, and says so once, if the device gets its %s wrong", async (_, isSpoiled) => {
    const head = await fittedOn("cpu");
    machine.errorOf = (run) => (isSpoiled(run) ? (value) => 1.01 * value : 0);
    const { u, warnings } = await scoredOn("cuda", head);
    expect(warnings).toEqual(["The head runs on the CPU, since it fails its check on cuda: its result differs by 1%."]);
    expect(u).toEqual(closeTo((await scoredOn("cpu", head)).u));
  });
});

describe("int8", () => {
  const int8 = { device: "auto", precision: "int8" };

  it("runs on the CPU even beside a GPU, and is checked once", async () => {
    expect([await chosen(int8), await chosen(int8), machine.checks]).toEqual([
      ["cpu int8"],
      ["cpu int8"],
      ["cpu int8"],
    ]);
  });

  it("is refused for a GPU, for experts, and for a checkpoint that its rounding changes too much", async () => {
    await expect(chosen({ ...int8, device: "cuda" })).rejects.toThrow(
      "only the CPU can run it, and cuda was asked for",
    );
    await expect(chosen(int8, "qwen3-moe")).rejects.toThrow("In int8: it is a mixture of experts");
    await chosen(int8);
    const sharp = scaled("model.layers.1.self_attn.q_proj.weight", 64);
    await expect(chosen(int8, sharp)).rejects.toThrow(/In int8: this model's states differ from fp32's by \d+%/);
  });

  it("is timed only for a long job whose host can offer it", async () => {
    async function speedups(options, tokens) {
      const heard = [];
      const reporter = { ...recorder(), progress: ({ int8 }) => int8 && heard.push(int8.speedup) };
      const runner = await openRunner(await open(), options, reporter, { tokens });
      await runner.release();
      return [runner.placement.precision, ...heard];
    }
    expect(await speedups({ timesInt8: true }, 1000)).toEqual(["fp32"]);
    expect(await speedups({}, 1e12)).toEqual(["fp32"]);
    expect(await speedups({ timesInt8: true, precision: "fp32" }, 1e12)).toEqual(["fp32"]);
    expect(machine.checks).toEqual([]);
    expect(await speedups({ timesInt8: true }, 1e12)).toEqual(["fp32", 10]);
  });
});
