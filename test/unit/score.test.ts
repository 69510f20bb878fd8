import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { ACTIVATIONS } from "../../src/counters/head";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { fileOf, fixture, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";
import { filled, headOf, referenceOf } from "../support/reference";

const LINEAR = fixture("heads", "linear.safetensors");
const MLP = fixture("heads", "mlp.safetensors");
const reference = referenceOf("qwen2");
const { tokenizer } = await openCheckpoint(tiny("qwen2"), recorder());
const STOP = 1;

async function scored(rows, request = {}, reporter = recorder()) {
  const out = request.out ?? fresh();
  await score({ inputs: [fileOf(rows)], model: tiny("qwen2"), head: LINEAR, out, ...request }, reporter);
  return { run: linesOf(out), warnings: reporter.warnings };
}

describe("episodes", () => {
  const textWhere = ({ tokens, inverse_counts: counts }, isMasked) =>
    tokens.filter((_, at) => (counts[at] === null) === isMasked).join("");
  const casesIn = (name) => linesOf(fixture("cases", name));

  it.each([
    ["chat_tools.jsonl", "roles", "stdout: 42"],
    ["nemo_rl/train_data_step3.jsonl", "roles", "Note 1"],
    ["verl_tools/1.jsonl", "markers", "Traceback"],
  ])("mask what the policy did not write in %s, by the %s", async (name, source, output) => {
    const { run, warnings } = await scored(casesIn(name));
    for (const [line] of [run, (await scored(run)).run]) {
      expect(line.merci.mask).toBe(source);
      expect(textWhere(line, true)).toContain(output);
      expect(textWhere(line, false)).toContain("boxed");
      expect(textWhere(line, false)).not.toMatch(/tool_response|information|assistant/);
    }
    expect(warnings.join()).toContain(source);
  });

  it("go by the trainer's mask before the markers", async () => {
    const response = "a\n<information>b</information>";
    const { ids } = await tokenizer.encodeResponse(response);
    const { run } = await scored([
      { prompt: "q", response, response_ids: ids, response_mask: ids.map((_, at) => Number(at > 0)) },
    ]);
    expect([run[0].merci.mask, textWhere(run[0], false)]).toEqual([
      "trainer",
      expect.stringContaining("<information>b"),
    ]);
  });

  it("get their text from the model where only ids were logged", async () => {
    const [prompt, response] = await Promise.all(["Why?", "It is so."].map((text) => tokenizer.encodeResponse(text)));
    const { run } = await scored([{ prompt_tokens: prompt.ids, response_tokens: [...response.ids, STOP] }]);
    expect(run[0]).toMatchObject({ prompt: "Why?", response: "It is so.", tokens: response.pieces });
  });

  it("keep the thinking that their prompt opened", async () => {
    expect((await scored(casesIn("verl_think_prefix.jsonl"))).run[0].prompt).toMatch(/<\|turn\|>assistant\n<think>\n$/);
  });
});

describe("heads from PyTorch", () => {
  it.each([
    ["linear", { head: LINEAR }],
    ...ACTIVATIONS.map((activation) => [`mlp_${activation}`, { head: MLP, activation }]),
  ])("give PyTorch's u, from messages to the run: %s", async (name, request) => {
    const { run } = await scored([{ messages: reference.messages, response: reference.response }], request);
    const expected = reference[`u_${name}`].data;
    expect(run[0].inverse_counts).toHaveLength(expected.length);
    run[0].inverse_counts.forEach((u, token) => expect(Math.abs(u / expected[token] - 1)).toBeLessThan(1e-4));
    expect(run[0]).toMatchObject({
      prompt: reference.prompt,
      merci: { version: 1, prompt: "rebuilt", origin: "rescored" },
    });
  });

  it("orders named layers by their shapes", async () => {
    const head = headOf(
      { "a_out.weight": filled(1, 2, 3), "b_in.weight": filled(0, 3, 32), "b_in.bias": filled(1, 3) },
      { activation: "relu" },
    );
    expect((await scored([{ response: "a" }], { head })).run[0].inverse_counts).toEqual([9]);
  });

  it.each([
    ["does not say which activation", () => MLP],
    ["takes states 16 wide, and those of", () => headOf({ weight: filled(1, 20, 16) })],
    [
      "norm.weight [32] is no part of one",
      () => headOf({ "fc.weight": filled(1, 20, 32), "norm.weight": filled(1, 32) }),
    ],
    ["clear order", () => headOf({ "up.weight": filled(1, 32, 32), "down.weight": filled(1, 32, 32) })],
    ["head.pt", () => fileOf("PK\x03\x04 and so on", "head.pt")],
    ["head format 3", () => headOf({}, { merci: '{"version": 3, "recipe": "kernel"}' })],
    ['the recipe "hashing"', () => headOf({}, { merci: '{"version": 2, "recipe": "hashing"}' })],
  ])("refuses: %s", async (message, head) => {
    await expect(scored([{ response: "a" }], { head: head() })).rejects.toThrow(message);
  });

  it("never passes off a value that is not finite as a masked token", async () => {
    const { run, warnings } = await scored([{ response: "a" }], { head: headOf({ weight: filled(NaN, 2, 32) }) });
    expect(run[0].inverse_counts).toBeNull();
    expect(warnings[0]).toContain("not finite");
  });
});

describe("scoring", () => {
  it("keeps the input's order, and gives each trace what it gets alone", async () => {
    const rows = ["ax", "by", "az", "ax"].map(([prompt, word]) => ({ prompt, response: `${word} jars` }));
    const { run } = await scored(rows);
    for (const [index, row] of rows.entries()) {
      const [alone] = (await scored([row])).run;
      expect(run[index]).toEqual({ ...alone, inverse_counts: alone.inverse_counts.map((u) => expect.closeTo(u, 5)) });
    }
  });

  it("keeps a trace longer than the context as unscored, names it, and goes on", async () => {
    const rows = [8, 9, 0].map((length) => ({
      group: `g${length}`,
      prompt: "qq",
      response: "z".repeat(length),
      reward: 1,
    }));
    const { run, warnings } = await scored(rows, { context: 10 });
    expect(run.map(({ tokens }) => tokens?.length)).toEqual([8, undefined, 0]);
    expect(run[1]).toMatchObject({ ...rows[1], tokens: null, inverse_counts: null });
    expect(warnings).toEqual([expect.stringMatching(/line 2 \(group g9\) is not scored: it has 11 tokens.* is 10/)]);
  });

  it("scores the logged ids rather than the text, without their stop token", async () => {
    const ids = [..."jars"].map((letter) => tokenizer.idOf(letter));
    const { run } = await scored([
      { prompt: "p", response: "jars", response_ids: [...ids, STOP] },
      { prompt: "p", response: "jars" },
    ]);
    expect(run[0].tokens).toEqual([..."jars"]);
    expect(run[1].tokens.length).toBeLessThan(4);
  });

  it("takes the logged prompt ids where the text lacks their special tokens", async () => {
    const promptIds = await tokenizer.encodePrompt("<|turn|>hi");
    const { run } = await scored([
      { prompt: "hi", prompt_ids: promptIds, response: "a" },
      { prompt: "<|turn|>hi", response: "a" },
    ]);
    expect(run[0].inverse_counts).toEqual(run[1].inverse_counts);
  });

  it("falls back on the text for another tokenizer's ids, unless a mask or the prompt depends on them", async () => {
    const row = { prompt: "p", response: "jars", response_ids: [7, 8] };
    const { run, warnings } = await scored([
      row,
      { ...row, response_mask: [1, 0] },
      { response: "a", prompt_ids: [9] },
    ]);
    expect(run.map(({ tokens }) => tokens?.join(""))).toEqual(["jars", undefined, undefined]);
    expect(warnings.join("\n")).toMatch(/response_mask does not line up.*only ids.*tokenized again/s);
  });

  it("gives masked tokens and a written stop token no count, yet keeps them as context", async () => {
    const { run } = await scored([{ response: "qzq<|end|>", response_mask: [1, 0, 1, 1] }, { response: "qzq" }]);
    const [first, , third] = run[1].inverse_counts;
    expect(run[0].inverse_counts.map((u) => u && u.toFixed(4))).toEqual([
      first.toFixed(4),
      null,
      third.toFixed(4),
      null,
    ]);
  });

  it("keeps what a trainer's run masked, though its tokens are cut elsewhere", async () => {
    const { run } = await scored([{ response: "qz三w", tokens: ["qz", "三", "w"], inverse_counts: [0.5, null, 0.3] }]);
    expect(run[0].tokens.filter((_, token) => run[0].inverse_counts[token] !== null)).toEqual(["q", "z", "w"]);
  });

  it("calls a prompt bare where the model has no template, and rebuilds it when rescored by one that has", async () => {
    const first = await scored([{ messages: reference.messages, response: "a" }], {
      model: tiny("gpt2"),
      policy: tiny("gpt2"),
    });
    expect(first.run[0].merci).toMatchObject({ prompt: "bare", log_probs: [expect.any(Number)] });
    expect(first.warnings[0]).toContain("no chat template");
    const { run } = await scored(first.run);
    expect(run[0]).toMatchObject({ prompt: reference.prompt, merci: { prompt: "rebuilt" } });
    expect(run[0].merci).not.toHaveProperty("log_probs");
  });

  it("gives the same log-probabilities across a chunk's edge as from a later start", async () => {
    const [head, tail] = ["qz".repeat(250), "wq".repeat(20)];
    const { run } = await scored(
      [
        { prompt: "z", response: head + tail },
        { prompt: `z${head}`, response: tail },
      ],
      { policy: tiny("qwen2") },
    );
    expect(run[1].merci.log_probs).toHaveLength(40);
    run[1].merci.log_probs.forEach((value, token) => expect(run[0].merci.log_probs[500 + token]).toBeCloseTo(value, 3));
  });

  it("refuses a policy with another tokenizer", async () => {
    await expect(scored([{ response: "jars" }], { policy: tiny("llama") })).rejects.toThrow("differently");
  });
});

describe("nothing is lost", () => {
  const rows = ["one", "two", "three", "four"].map((response) => ({ prompt: "p", response }));

  async function interrupted() {
    const out = fresh();
    const failing = {
      ...recorder(),
      progress: ({ stage, tokens }) => expect(stage !== "Scoring" || tokens <= 7).toBe(true),
    };
    await expect(scored(rows, { out }, failing)).rejects.toThrow();
    appendFileSync(`${out}.partial`, '\n{"key": "cut sho');
    expect(existsSync(out)).toBe(false);
    return out;
  }
  const tokensScored = ({ stages }) => stages.findLast(({ stage }) => stage === "Scoring").tokens;

  it("resumes where it was stopped, to the same run", async () => {
    const [out, resumed, whole] = [await interrupted(), recorder(), recorder()];
    expect((await scored(rows, { out }, resumed)).run).toEqual((await scored(rows, {}, whole)).run);
    expect(tokensScored(resumed)).toBeLessThan(tokensScored(whole));
    expect(existsSync(`${out}.partial`)).toBe(false);
  });

  it.each([
    ["head", () => ({ head: MLP, activation: "relu" })],
    ["model", () => ({ model: variantOf("qwen2", { rms_norm_eps: 0.5 }) })],
  ])("does not mix in what another %s left", async (_, change) => {
    const request = change();
    const { run, warnings } = await scored(rows, { ...request, out: await interrupted() });
    expect(run).toEqual((await scored(rows, request)).run);
    expect(warnings).toEqual([expect.stringContaining("from another model, head, device or input")]);
  });

  it("replaces an output only when told to, and an input never", async () => {
    const out = fileOf(rows);
    const before = readFileSync(out);
    await expect(scored(rows, { out })).rejects.toThrow("exists already");
    await expect(scored(rows, { out, inputs: [out], force: true })).rejects.toThrow("is also an input");
    expect(readFileSync(out)).toEqual(before);
    expect((await scored(rows, { out, force: true })).run[0].tokens.join("")).toBe("one");
  });
});
