import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { outsideTurns } from "../../src/runs/episode";
import { suggestFields } from "../../src/traces/import";
import { fileOf, fixture } from "../support/files";
import { folderOf, groupSizes, jsonLines, read, readPaths, tracesOf } from "../support/importing";

const CASES = Object.entries(JSON.parse(readFileSync(fixture("cases/expected.json"), "utf8")));
const caseOf = (name) => readPaths(fixture(`cases/${name}`));
const outside = (trace) => outsideTurns(trace).turns.map(({ start, end }) => trace.response.slice(start, end));
const turn = (role, content, more) => ({ role, content, ...more });

describe("files in other tools' layouts", () => {
  it.each(CASES.filter(([, { traces }]) => traces))("%s opens with no options", async (name, expected) => {
    const { traces } = await caseOf(name);
    expect(traces.map(({ reward }) => reward ?? null)).toEqual(expected.rewards);
    expect(groupSizes(traces)).toHaveLength(expected.groups);
    traces.forEach((trace, at) => {
      const [own, masked] = [expected.response_contains[at], expected.must_be_masked?.[at]];
      expect(trace.response).toContain(own ?? "");
      if (own) expect(outside(trace).reduce((text, turn) => text.replace(turn, ""), trace.response)).toContain(own);
      if (own) expect(JSON.stringify(trace.messages ?? trace.prompt ?? "")).not.toContain(own);
      if (masked) expect(outside(trace).join()).toContain(masked);
      if (expected.step) expect(trace.step).toBe(expected.step);
      if (expected.advantages) expect(trace.advantage).toBe(expected.advantages[at]);
    });
  });

  it("writes a call as the model did, and gives the prompt its part of a joined string", async () => {
    expect((await caseOf("verifiers_tools.jsonl")).traces[0].response).toContain(
      '<tool_call>\n{"name": "python", "arguments": {"code": "jars = 6\\nprint(jars * 7)"}}\n</tool_call>',
    );
    expect((await caseOf("atropos.table.json")).traces[0].prompt).toMatch(/plums\?.*assistant<\|end_header_id\|>\n\n$/);
    expect((await caseOf("livecodebench.json")).traces[0].prompt).toMatch(/^A shelf/);
  });

  it("tells of advantages that are all NaN, and of a reward that is left out", async () => {
    expect((await caseOf("trl_nan_advantages.parquet")).warnings.join()).toMatch(/every logged advantage is NaN/);
    expect((await read('{"response":"a","eval":{"score":1}}')).warnings.join()).toContain("--field reward=eval.score");
  });

  it("rebuilds a prompt that opens or closes the thinking, and gives DeepSeek's its first token back", async () => {
    const inputs = [
      "user\nq\nassistant\n<think>\n",
      "user\nq\nassistant\n<think>\n\n</think>\n\n",
      "<｜User｜>q<｜Assistant｜>",
    ];
    expect(await tracesOf(jsonLines(inputs.map((input) => ({ input, output: "a", score: 1 }))))).toMatchObject([
      { messages: [turn("user", "q")], merci: { opening: "<think>\n" } },
      { messages: [turn("user", "q")], merci: { opening: "<think>\n\n</think>\n\n" } },
      { prompt: "<｜begin▁of▁sentence｜><｜User｜>q<｜Assistant｜>" },
    ]);
  });

  it("joins the groups of an evaluation's seeds, and never those of training runs", async () => {
    const sizes = async (row) =>
      groupSizes((await readPaths(folderOf({ "seed_1.jsonl": [row], "seed_2.jsonl": [row] }))).traces);
    expect(await sizes({ prompt: "q", response: "a" })).toEqual([2]);
    expect(await sizes({ prompt: "q", response: "a", step: 1 })).toEqual([1, 1]);
  });
});

describe("episodes", () => {
  const log = [turn("user", "q"), turn("assistant", "a"), turn("user", "more"), turn("assistant", "b")];

  it("start after the last user turn, unless they are whole", async () => {
    const row = JSON.stringify({ messages: log });
    expect(await tracesOf(row)).toMatchObject([{ response: "b", messages: log.slice(0, 3) }]);
    for (const options of [{ wholeEpisode: true }, { fields: { response: "messages" } }]) {
      const [trace] = await tracesOf(row, options);
      expect([trace.messages, outside(trace)]).toEqual([log.slice(0, 1), ["\n<user>\nmore\n</user>\n"]]);
    }
  });

  it("have roles in any letter case", async () => {
    const messages = [turn("User", "q"), turn("ASSISTANT ", "a")];
    expect(await tracesOf(JSON.stringify({ messages }))).toMatchObject([{ messages: [log[0]], response: "a" }]);
  });

  it("go by the roles, whatever markers the turns hold", async () => {
    const messages = [
      log[0],
      turn("assistant", "<information>x</information>"),
      turn("tool", "</tool_response>y"),
      log[3],
    ];
    const [trace] = await tracesOf(JSON.stringify({ messages }));
    expect(outside(trace)).toEqual(["\n<tool_response>\n</tool_response>y\n</tool_response>\n"]);
  });
});

describe("a layout that we do not know", () => {
  const rows = (make) =>
    [0, 1, 2, 3].map((at) => make(`What is ${at >> 1} plus one?`, `It must be ${at}, I think.`, at % 2));
  const joined = (q) => `<|im_start|>user\n${q}<|im_end|>\n<|im_start|>assistant\n`;
  const LAYOUTS = {
    "a title and a fixed instruction": jsonLines(
      rows((q, a, r) => ({
        task_title: "Sums",
        instruction: "Answer this as well as you possibly can.",
        problem_text: q,
        model_output: a,
        score: r,
        step: "final",
      })),
    ),
    "one string": jsonLines(rows((q, a, r) => ({ full_text: joined(q) + a, token_rewards: [0, 0, r] }))),
    "an object keyed by id": JSON.stringify({ ...rows((q, a, r) => ({ query: q, reply: a, acc: r })) }),
    "parallel columns": JSON.stringify(
      Object.fromEntries(["problem", "output", "score"].map((key, at) => [key, rows((...values) => values[at])])),
    ),
  };

  it.each(Object.entries(LAYOUTS))("gets flags that read %s rightly", async (_, content) => {
    const { message } = await read(content).catch((error) => error);
    const flags = /\nTry: (.*)$/.exec(message)[1];
    const fields = Object.fromEntries([...flags.matchAll(/--field '?(\w+)=([^\s']+)/g)].map((match) => match.slice(1)));
    const traces = await tracesOf(content, { fields });
    expect(traces.map(({ response, reward }) => [response, reward])).toEqual(rows((_, a, r) => [a, r]));
    expect(traces.map(({ prompt, messages }) => prompt ?? messages[0].content)).toEqual(
      rows((q) => expect.stringContaining(q)),
    );
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect((await suggestFields(fileOf(content))).response[0].path).toBe(fields.response);
  });

  it("gets no flags where two fields are as likely, or the text is the same for each prompt", async () => {
    for (const make of [
      (q, a) => ({ query: q, left: `${a} Left.`, right: a }),
      (q) => ({ query: q, notes: `All about ${q}` }),
      (q) => ({ messages: [turn("user", "Is 1 odd?"), turn("assistant", "It is."), turn("user", q)] }),
    ]) {
      const { message } = await read(jsonLines(rows(make))).catch((error) => error);
      expect(message).toMatch(/It is not clear which field holds the responses\.[^\n]*$/);
    }
  });
});
