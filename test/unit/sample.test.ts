import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { SAMPLING_DEFAULTS } from "../../src/jobs/sample-request";
import { sample } from "../../src/jobs/sample";
import { openCheckpoint } from "../../src/model/checkpoint";
import { drawToken } from "../../src/model/sampling";
import { answersCorrectly } from "../../src/rollouts/graders/maths";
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
    for (const { response, reward, finish_reason } of traces.slice(0, 20))
      expect(reward).toBe(Number(answersCorrectly(response, "3", finish_reason)));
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

  it("previews the answers as they grow, a few times a second, and ends on the finished group", async () => {
    const [out, previews, started] = [fresh(), [], performance.now()];
    const request = { ...SAMPLING_DEFAULTS, groupSize: 3, maxTokens: 40, policy: tiny("qwen2"), out };
    await sample({ ...request, prompts: fileOf(prompts) }, { ...recorder(), preview: (data) => previews.push(data) });
    expect(previews.length).toBeLessThanOrEqual(1 + (performance.now() - started) / 200);
    expect(previews[0]).toEqual({
      prompt: 1,
      prompts: 2,
      question: "How many jars?",
      answers: Array(3).fill({ text: "", finished: false }),
    });
    const traces = linesOf(out);
    for (const { prompt, answers } of previews) {
      answers.forEach(({ text }, index) =>
        expect(traces[3 * (prompt - 1) + index].response.startsWith(text)).toBe(true),
      );
    }
    expect(previews.at(-1).answers).toEqual(
      traces.slice(3).map(({ response }) => ({ text: response, finished: true })),
    );
  });

  it("goes on from an interrupted job to the same answers", async () => {
    const request = {
      ...SAMPLING_DEFAULTS,
      maxTokens: 24,
      prompts: fileOf(prompts),
      policy: tiny("qwen2"),
      out: fresh(),
    };
    const progress = ({ stage, done }) => stage === "Sampling" && done === 1 && expect.unreachable("interrupted");
    await expect(sample(request, { ...recorder(), progress })).rejects.toThrow("interrupted");
    const resumed = recorder();
    await sample(request, resumed);
    expect(resumed.stages.find(({ stage }) => stage === "Sampling").done).toBe(1);
    expect(linesOf(request.out)).toEqual(await sampled(prompts));
  });

  it("stops at the end of the context", async () => {
    const policy = variantOf("qwen2", { max_position_embeddings: 6 });
    expect(Math.max(...idsOf(await sampled([{ prompt: "qz" }], { policy })).map((ids) => ids.length))).toBe(4);
  });

  it.each([
    [[{ text: "a" }], {}, "line 1: it has no question, problem, messages or prompt among text"],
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

it("takes a problem as a question", async () => {
  const [asked, posed] = [
    await sampled([{ question: "a + b", answer: "4" }]),
    await sampled([{ problem: "a + b", answer: "4" }]),
  ];
  expect(posed).toEqual(asked);
});
