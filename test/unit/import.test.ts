import { describe, expect, it } from "vitest";
import { fileOf } from "../support/files";
import { folderOf, groupSizes, read, tracesOf } from "../support/importing";

describe("our own format", () => {
  it("carries unknown fields, and moves one whose name is ours under source", async () => {
    expect(await tracesOf([{ group: 17, response: "r", note: { a: 1 }, tokens: [5, 6], answer: 42 }])).toEqual([
      { group: "17", response: "r", answer: "42", note: { a: 1 }, source: { tokens: [5, 6] } },
    ]);
  });

  it("groups by step and prompt where there is no group", async () => {
    const rows = ["1a", "1b", "1a", "2a"].map(([step, prompt]) => ({ step: Number(step), prompt, response: "r" }));
    expect(groupSizes(await tracesOf(rows))).toEqual([2, 1, 1]);
  });

  it("never lets a group span files, also once it is printed and read again", async () => {
    const rows = (own) => ["r", own].map((response) => ({ group: "q", response }));
    const traces = await tracesOf(() => ["s", "t", "u"].map((own) => fileOf(rows(own))));
    expect(groupSizes(traces)).toEqual([2, 2, 2]);
    expect(await tracesOf(traces)).toEqual(traces);
  });

  it("keeps ids apart that a double would merge", async () => {
    const text = ["12345678901234567890", "12345678901234567891"].map(
      (id) => `{"group":${id},"response":"NaN","reward":0.12345678901234567}`,
    );
    expect(await tracesOf(text.join("\n"))).toEqual([
      { group: "12345678901234567890", response: "NaN", reward: 0.12345678901234566 },
      { group: "12345678901234567891", response: "NaN", reward: 0.12345678901234566 },
    ]);
  });

  it("does not make a response its own context", async () => {
    const messages = [
      { role: "user", content: [{ type: "text", text: "q" }] },
      { role: "assistant", content: "r" },
    ];
    expect((await tracesOf([{ messages, response: "r" }]))[0].messages).toEqual([{ role: "user", content: "q" }]);
  });

  it("takes a question for the prompt only where there is none", async () => {
    const rows = [
      { question: "a", response: "r" },
      { question: "b", prompt: "p", response: "r" },
    ];
    expect(await tracesOf(rows)).toMatchObject([
      { prompt: "a", merci: { prompt: "bare" } },
      { prompt: "p", question: "b" },
    ]);
  });

  it("warns when traces with no prompt fall into one group", async () => {
    const { warnings } = await read([
      { query: "a", response: "r" },
      { query: "b", response: "r" },
    ]);
    expect(warnings).toEqual([expect.stringContaining("neither a prompt nor a group")]);
  });
});

describe("verl", () => {
  const input = (question) => `system\nBe brief.\nuser\n${question}\nassistant\n`;

  it("rebuilds messages, groups rows that are not adjacent, and reads Python's values", async () => {
    const rows = [
      ["a", "1.0", '"True"'],
      ["b", "NaN", "0.0"],
      ["a", "-1.0", '"False"'],
    ].map(
      ([question, score, acc]) =>
        `{"input":${JSON.stringify(input(question))},"output":"o","gts":"4","score":${score},"step":3,"acc":${acc}}`,
    );
    const traces = await tracesOf(rows.join("\n"));
    expect(traces.map(({ reward, correct }) => [reward, correct])).toEqual([
      [1, true],
      [undefined, false],
      [-1, false],
    ]);
    expect(groupSizes(traces)).toEqual([2, 1]);
    expect(traces[0]).toMatchObject({
      step: 3,
      answer: "4",
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "a" },
      ],
    });
  });

  it("rebuilds Llama 3's messages without its preamble", async () => {
    const llama =
      "system\n\nCutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\nBe brief.user\n\nWhy?assistant\n\n";
    const [{ messages }] = await tracesOf([{ input: llama, output: "o", score: 1 }]);
    expect(messages.map(({ content }) => content)).toEqual(["Be brief.", "Why?"]);
  });

  it.each(["What is 2 + 2?", input("a\nuser\nb")])("calls %j bare rather than guess its turns", async (text) => {
    expect(await tracesOf([{ input: text, output: "o", score: 1 }])).toMatchObject([
      { prompt: text, merci: { prompt: "bare" } },
    ]);
  });

  it("keeps a trace whose acc is a fraction, without calling it right or wrong", async () => {
    const [trace] = await tracesOf([{ input: "i", output: "o", score: 0.5, acc: 0.5 }]);
    expect([trace.reward, trace.acc, trace.correct]).toEqual([0.5, 0.5, undefined]);
  });

  it("groups by uid less its last two parts", async () => {
    const rows = ["p_1_0_0", "p_1_1_0", "p_2_0_0"].map((uid) => ({ uid, input: "same", output: "o", score: 0 }));
    expect((await tracesOf(rows)).map(({ group }) => group)).toEqual(["p_1", "p_1", "p_2"]);
  });

  it("reads a folder in the order of its steps", async () => {
    const dump = (step) => [{ input: "i", output: "o", step }];
    const folder = folderOf({ "10.jsonl": dump(10), "9.jsonl": dump(9), "9.merci.jsonl": [{ response: "ours" }] });
    expect((await tracesOf(() => [folder])).map(({ step }) => step)).toEqual([9, 10]);
  });

  it("does not take an instruction data set's outputs for rollouts", async () => {
    await expect(read([{ instruction: "a", input: "b", output: "c" }])).rejects.toThrow("instruction, input, output");
  });
});

describe("a row of several responses", () => {
  const row = {
    idx: 7,
    question: "q",
    gt: "4",
    solution: "reference",
    code: ["a", "b"],
    pred: ["4", "5"],
    score: [true, false],
  };

  it("reads Qwen2.5-Math's parallel lists and system message", async () => {
    const traces = await tracesOf([{ ...row, system: "s", response: ["a", "b"], answer: "four" }]);
    expect(traces[1]).toEqual({
      group: "7",
      messages: [
        { role: "system", content: "s" },
        { role: "user", content: "q" },
      ],
      ...{ response: "b", reward: 0, correct: false, answer: "4", pred: "5", solution: "reference" },
      source: { answer: "four" },
    });
  });

  it("gives ToRA's traces no reward, and keeps rows with one idx apart", async () => {
    const traces = await tracesOf([row, row].map((one) => ({ ...one, score: undefined })));
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces[0]).toMatchObject({ prompt: "q", merci: { prompt: "bare" } });
    expect(traces[0]).not.toHaveProperty("reward");
  });

  it("does not pair responses with a list of another length", async () => {
    const { traces, warnings } = await read([row, { ...row, score: [true] }]);
    expect(traces).toHaveLength(2);
    expect(warnings[0]).toMatch(/line 2, response 1: "score\[\]": it should be a list of 2/);
  });

  it("reads GSM8K's model solutions, and not the reference", async () => {
    const solutions = {
      question: "q",
      ground_truth: "reference",
      small: { is_correct: false, solution: "a" },
      large: { is_correct: true, solution: "b" },
    };
    expect(await tracesOf([solutions])).toMatchObject([
      { group: "1", name: "small", response: "a", reward: 0, correct: false },
      { group: "1", name: "large", response: "b", reward: 1, correct: true },
    ]);
  });

  it("numbers rows alike with and without blank lines between them", async () => {
    const line = JSON.stringify({ ...row, idx: undefined });
    expect((await tracesOf(`\n${line}\n \n${line}`)).map(({ group }) => group)).toEqual(["1", "1", "2", "2"]);
  });

  it("follows --field paths, and says when one finds nothing", async () => {
    const fields = { response: "a.b[].c", reward: "a.b[].r", prompt: "a.q", answer: "typo" };
    const { traces, warnings } = await read(
      [
        {
          a: {
            q: "p",
            b: [
              { c: "x", r: 1 },
              { c: "y", r: 0 },
            ],
          },
        },
      ],
      { fields },
    );
    expect(traces).toMatchObject([
      { prompt: "p", response: "x", reward: 1 },
      { prompt: "p", response: "y", reward: 0 },
    ]);
    expect(groupSizes(traces)).toEqual([2]);
    expect(warnings).toEqual([expect.stringContaining('no record has a value at "typo"')]);
  });
});
