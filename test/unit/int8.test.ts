import { median, range } from "d3-array";
import { describe, expect, it } from "vitest";
import { offerOfInt8 } from "../../src/extension/int8-offer";
import { openCheckpoint } from "../../src/model/checkpoint";
import { errorsOf } from "../../src/model/devices/errors";
import { IN_BYTES, ON_CPU } from "../../src/model/devices/options";
import { probeStep, statesOn } from "../../src/model/devices/probe";
import { byteWeightsOf } from "../../src/model/forward/byte-weights";
import { Runner } from "../../src/model/forward/runner";
import { allRows } from "../../src/model/tensor/tensor";
import { fileOf, fixture, fresh, linesOf, merciLens, recorder, tiny } from "../support/files";
import { traceFor } from "../support/made-up";

describe("int8", () => {
  const names = "qwen2 qwen2-lora qwen3 llama-sharded mistral gemma3 olmo2 phi3 smollm3 gpt2 gpt2-lora".split(" ");
  it.each(names)("gives %s nearly its exact states, and the same ones layer by layer", async (name) => {
    const checkpoint = await openCheckpoint(tiny(name), recorder());
    const [step, whole] = [await probeStep(checkpoint), await Runner.whole(checkpoint, IN_BYTES)];
    const states = await statesOn(whole, step).finally(() => whole.release());
    const exact = await statesOn(Runner.layerByLayer(checkpoint, ON_CPU), step);
    const error = median(errorsOf(allRows(states), allRows(exact)));
    expect(error).toBeGreaterThan(1e-4);
    expect(error).toBeLessThan(0.05);
    const again = await openCheckpoint(tiny(name), recorder());
    expect(await statesOn(Runner.layerByLayer(again, IN_BYTES), step)).toEqual(states);
  });

  it("uses a byte's range, but has no two neighbouring weights that could saturate 16 bits", async () => {
    const supplies = await byteWeightsOf(await openCheckpoint(tiny("qwen2"), recorder()), [1]);
    const matrices = Object.values(supplies).filter(({ data }) => data instanceof Int8Array);
    expect(matrices).toHaveLength(7);
    for (const { data, dims } of matrices) {
      const [inputs, outputs] = dims;
      for (const output of range(outputs)) {
        const pairs = range(0, inputs, 2).map((input) => [0, 1].map((next) => data[(input + next) * outputs + output]));
        const largest = Math.max(...pairs.flatMap(([a, b]) => [a, b, a + b].map(Math.abs)));
        expect([126, 127, 128]).toContain(largest);
      }
    }
  });

  it("is a flag of score, which the run records", () => {
    const [input, out] = [fileOf([traceFor("a"), traceFor("b")]), fresh()];
    const flags = ["--model", tiny("qwen2"), "--head", fixture("heads/linear.safetensors"), "--precision", "int8"];
    expect(merciLens("score", input, ...flags, "--out", out).stderr).toContain("Running on cpu in int8");
    expect(linesOf(out).map(({ merci }) => [merci.device, merci.precision])).toEqual(
      new Array(2).fill(["cpu", "int8"]),
    );
  });
});

describe("the editor's offer of int8", () => {
  function offersAt(...progress) {
    const offers = [];
    const watch = offerOfInt8({ attempt() {}, offer: async (text) => offers.push(text) }, () => {});
    watch({ stage: "Timed int8", int8: { secondsPerToken: 0.01, speedup: 2 } });
    for (const made of progress) watch({ stage: "Scoring", secondsLeft: 3600, done: 0, total: 100, ...made });
    return offers.map((text) => text.match(/\d+ min/g).join(" to "));
  }

  it("is made once, and promises only what the layers' products can save", () => {
    expect(offersAt({ tokensPerSecond: 100 }, { tokensPerSecond: 100 })).toEqual(["60 min to 30 min"]);
    expect(offersAt({ tokensPerSecond: 50 })).toEqual(["60 min to 45 min"]);
    expect(offersAt({ tokensPerSecond: 10 })).toEqual([]);
  });

  it("allows for the work that would be done again", () => {
    expect(offersAt({ tokensPerSecond: 100, done: 25 })).toEqual(["60 min to 40 min"]);
    expect(offersAt({ tokensPerSecond: 100, done: 50 })).toEqual([]);
  });
});
