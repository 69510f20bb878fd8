import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { SAMPLING_DEFAULTS } from "../../src/engine/sample-request";
import { sample } from "../../src/engine/sample";
import { openCheckpoint } from "../../src/model/checkpoint";
import { drawToken } from "../../src/model/sampling";
import { answersCorrectly } from "../../src/traces/reward";
import { fileOf, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";

async function sampled(prompts, request = {}) {
  const out = fresh();
  await sample(
    { ...SAMPLING_DEFAULTS, maxTokens: 24, prompts: fileOf(prompts), policy: tiny("qwen2"), out, ...request },
    recorder(),
  );
  return linesOf(out);
}
const idsOf = (traces) => traces.map(({ response_ids: ids }) => ids);

describe("drawing a token", () => {
  const logits = Float32Array.from([0.15, 0.5, 0.05, 0.3], Math.log);

  it.each([
    [1, 1, [0.15, 0.5, 0.05, 0.3]],
    [0.5, 1, [0.0225, 0.25, 0.0025, 0.09].map((square) => square / 0.365)],
    [1, 0.7, [0, 0.625, 0, 0.375]],
    [0, 1, [0, 1, 0, 0]],
  ])("follows temperature %d and top-p %d", (temperature, topP, expected) => {
    const random = seededRandom("draws");
    const shares = [0, 0, 0, 0];
    for (let draw = 0; draw < 20_000; draw++) shares[drawToken(logits, temperature, topP, random)] += 1 / 20_000;
    shares.forEach((share, word) =>
      expect(Math.abs(share - expected[word])).toBeLessThan(expected[word] ? 0.01 : 1e-9),
    );
  });
});

describe("sampling", () => {
  const prompts = [{ question: "How many jars?", answer: 3, topic: "jars" }, { prompt: "Crate 1" }];

  it("gives G different answers to each prompt, through the chat template, rewarded where there is an answer", async () => {
    const traces = await sampled(prompts, { groupSize: 20 });
    expect(traces.map(({ group }) => group).join("")).toBe("1".repeat(20) + "2".repeat(20));
    expect(new Set(traces.map(({ response }) => response)).size).toBeGreaterThan(36);
    expect(traces[0]).toMatchObject({
      topic: "jars",
      prompt: "<|begin|><|turn|>user\nHow many jars?<|end|>\n<|turn|>assistant\n",
    });
    for (const { response, reward } of traces.slice(0, 20))
      expect(reward).toBe(Number(answersCorrectly(response, "3")));
    expect(traces[20].prompt).toBe("Crate 1");
    expect(traces[20]).not.toHaveProperty("reward");
  });

  it("repeats with its seed, and not with another", async () => {
    const first = await sampled(prompts, { seed: 5 });
    expect(await sampled(prompts, { seed: 5 })).toEqual(first);
    expect(idsOf(await sampled(prompts, { seed: 6 }))).not.toEqual(idsOf(first));
  });

  it("ends an answer before its stop token, and leaves the rest of the batch as it was", async () => {
    const free = idsOf(await sampled([prompts[0]]));
    const { tokenizer } = await openCheckpoint(tiny("qwen2"), recorder());
    const letters = [..."abcdefghijklmnopqrstuvwxyz"];
    const stops = letters.map((letter) => tokenizer.idOf(letter));
    const stopped = await sampled([prompts[0]], { stop: letters });
    const ends = free.map((ids) => ids.findIndex((id) => stops.includes(id)));
    expect(new Set(ends).size).toBeGreaterThan(2);
    expect(idsOf(stopped)).toEqual(free.map((ids, row) => (ends[row] < 0 ? ids : ids.slice(0, ends[row]))));
    expect(stopped.map(({ finish_reason: reason }) => reason)).toEqual(
      idsOf(stopped).map((ids) => (ids.length < 24 ? "stop" : "length")),
    );
  });

  it("stops at the end of the context", async () => {
    const policy = variantOf("qwen2", { max_position_embeddings: 6 });
    expect(Math.max(...idsOf(await sampled([{ prompt: "qz" }], { policy })).map((ids) => ids.length))).toBe(4);
  });

  it.each([
    [[{ text: "a" }], {}, "line 1: it has no question, messages or prompt among text"],
    [[{ prompt: "p", answer: [1, 2] }], {}, "its answer should be text or a number"],
    [[{ prompt: "" }], {}, "line 1 cannot be sampled: it is empty"],
    [
      [
        { group: "a", prompt: "p" },
        { group: "a", prompt: "q" },
      ],
      {},
      "line 1 has the same group",
    ],
    [prompts, { stop: ["qzq"] }, "is 3 tokens, and a stop token must be one"],
  ])("refuses %j %j", async (rows, request, message) => {
    await expect(sampled(rows, request)).rejects.toThrow(message);
  });
});

describe("the reward", () => {
  it.each([
    ["so \\boxed{3}, no: \\boxed{4}. That took 9 steps.", "4"],
    ["\\boxed{\\dfrac{1}{2}}", "0.5"],
    ["\\boxed{\\{1, 2\\}}", "\\{1,2\\}"],
    ["\\boxed{7} and then \\boxed{8", "7"],
    ["It costs $1,250.50.", "1250.5"],
    ["10-3", "3"],
    ["\\boxed{18 \\text{ dollars}}", "18"],
    ["\\boxed{90^\\circ}", "90"],
    ["\\boxed{x = 5}", "5"],
    ["\\boxed{\\textbf{7}}", "7"],
    ["\\boxed{\\frac12}", "\\frac{1}{2}"],
    ["\\boxed{-\\frac{3}{4}}", "-0.75"],
    ["\\boxed{1\\frac{1}{2}}", "1.5"],
    ["It is 12 cm^2.", "12"],
    ["so $2\\sqrt{3}$", "2\\sqrt{3}"],
    ["x = −3.", "-3"],
    ["about 3/4", "0.75"],
    ["\\boxed{\\$18.00}", "She makes 9 * 2.\n#### 18"],
  ])("accepts %j for %j", (response, answer) => expect(answersCorrectly(response, answer)).toBe(true));

  it.each([
    ["\\boxed{3} but 4", "4"],
    ["4 and then 5", "4"],
    ["x = -3", "3"],
    ["14", "4"],
    ["so \\frac{1}{2}", "2"],
    ["so $2\\sqrt{3}$", "3"],
    ["so 2^3", "3"],
    ["\\boxed{1 1/2}", "5.5"],
    ["\\boxed{5 \\text{ million}}", "5"],
    ["1/4", "4"],
    ["\\boxed{}", "0"],
    ["no idea", "0"],
    ["\\boxed{1,2}", "12"],
    ["12345678901234567891", "12345678901234567890"],
  ])("rejects %j for %j", (response, answer) => expect(answersCorrectly(response, answer)).toBe(false));
});
