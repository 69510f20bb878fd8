import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { estimateAdvantages } from "../../src/method/estimators";
import { NEEDS_FIELDS, suggestFields } from "../../src/rollouts/import";
import { fileOf, fixture, merciLens, parseLines } from "../support/files";
import { folderOf, groupSizes, groupsOf, read, readPaths, tracesOf } from "../support/importing";

const written = (name, options = {}) => readPaths(fixture("formats", name), options);
const asking = (content) => [
  { role: "system", content: "Be brief." },
  { role: "user", content },
];
const column = (traces, key) => traces.map((trace) => trace[key]);

function expectLoggedAdvantages(traces) {
  expect(groupSizes(traces)).toEqual([4, 4, 4, 4]);
  for (const group of groupsOf(traces)) {
    expect(Math.max(...column(group, "advantage"))).toBeGreaterThan(0.5);
    const errors = estimateAdvantages(column(group, "reward"), "trl").map((ours, at) => ours - group[at].advantage);
    expect(Math.max(...errors.map(Math.abs))).toBeLessThan(1e-5);
  }
}

describe("TRL's own files", () => {
  it("give the logged advantages, with the reward columns told from the other numbers", async () => {
    const { traces, warnings } = await written("trl");
    expectLoggedAdvantages(traces);
    expect(warnings).toEqual([]);
    expect(new Set(traces.flatMap(({ rewards }) => Object.keys(rewards)))).toEqual(
      new Set(["length_reward", "parity"]),
    );
    expect(traces[0]).toMatchObject({ step: 1, messages: asking("What is 2 + 3?"), first_id: 210, note: "no reward" });
  });

  it.each(["2,0.25", "parity=0.25,length_reward=2"])("take the trainer's weights as %s", (weights) => {
    const { stdout, stderr } = merciLens("import", fixture("formats", "trl-weighted"), "--reward-weights", weights);
    expectLoggedAdvantages(parseLines(stdout));
    expect(stderr).toBe("");
  });

  it("are warned of when the weights are missing, and refused when they name no column", async () => {
    expect((await written("trl-weighted")).warnings).toEqual([
      expect.stringMatching(/does not give the logged advantages.*--reward-weights/),
    ]);
    await expect(written("trl", { rewardWeights: { typo: 1 } })).rejects.toThrow('a weight for "typo"');
  });

  it.each(["format_reward", "format"])("warn of leaving out %s only if it may have had a weight", async (name) => {
    const rows = (second) =>
      [1, 0, 0].map((accuracy, at) => ({
        ...{ step: 1, prompt: "p", completion: `c${at}`, accuracy_reward: accuracy, [name]: second[at] },
        advantage: accuracy ? 0.5 : -0.25,
      }));
    expect((await read(rows([0, 1, 1]))).warnings).toEqual([
      expect.stringMatching(/taken to be accuracy_reward, though .*--reward-weights/),
    ]);
    expect((await read(rows([0, 1, 0]))).warnings).toEqual([]);
  });
});

describe("Inspect's own logs", () => {
  it.each(["inspect.eval", "inspect.json"])("%s groups epochs, and joins the reasoning", async (name) => {
    const { traces, warnings } = await written(name);
    const inOrder = groupsOf(traces).flat();
    expect(warnings).toEqual([]);
    expect(inOrder.map(({ group, epoch, reward, correct, answer }) => [group, epoch, reward, correct, answer])).toEqual(
      [
        ["sum-5", 1, 1, true, "5"],
        ["sum-5", 2, 1, true, "5"],
        ["sum-8", 1, 0, false, "8"],
        ["sum-8", 2, 0, false, "8"],
      ],
    );
    expect(inOrder[3].messages).toEqual(asking("What is 4 + 4?"));
    expect(inOrder[3]).toMatchObject({
      response: `<think>${"I add them. ".repeat(12)}</think>It is 5`,
      finish_reason: "length",
    });
  });

  it("resolves attachments, reads a partial grade, and skips a failed sample", async () => {
    const sample = (id, changes) => ({
      ...{ id, epoch: 1, messages: [{ role: "user", content: "attachment://q" }], attachments: { q: "Why?" } },
      ...{ output: { choices: [{ message: { content: "So." } }] }, scores: { judge: { value: "P" } }, ...changes },
    });
    const samples = [sample(1), sample(2, { output: {}, error: { message: "timed out" } })];
    const { traces, warnings } = await read(JSON.stringify({ samples }), {}, "log.json");
    expect(traces).toMatchObject([{ messages: [{ content: "Why?" }], response: "So.", reward: 0.5 }]);
    expect(traces[0].correct).toBeUndefined();
    expect(warnings[0]).toMatch(/record 2: the sample failed \(timed out\)/);
  });
});

describe("lm-evaluation-harness's own samples", () => {
  it("are read once, under the first filter or the one that is named", async () => {
    const { traces, warnings } = await written("samples_sums.jsonl");
    expect(traces).toMatchObject([
      { group: "0", prompt: "Question: What is 2 + 3?\nAnswer:", response: "Not 8. The answer is 5", correct: true },
      { group: "1", answer: "8", reward: 0, correct: false },
    ]);
    expect(warnings).toEqual([expect.stringContaining("--eval-filter first-number")]);
    expect(column((await written("samples_sums.jsonl", { filter: "first-number" })).traces, "reward")).toEqual([0, 1]);
    await expect(written("samples_sums.jsonl", { filter: "typo" })).rejects.toThrow('none is "typo"');
  });

  it("are refused for a task that only weighs choices", async () => {
    await expect(read([{ doc_id: 0, resps: [[["-1.5", "False"]]], acc: 1 }])).rejects.toThrow("no generated text");
  });
});

describe("binary files in other trainers' layouts", () => {
  it("slime's dump has exact ids, and the predicted answer is no part of the reward", async () => {
    const { traces } = await written("slime.pt");
    expect([groupSizes(traces), column(traces, "reward")]).toEqual([
      [2, 2],
      [-1, 1, -1, -1],
    ]);
    expect(traces[1]).toMatchObject({ step: 7, prompt_ids: [2, 7], response_ids: [9, 2 ** 24 + 1], answer: "5" });
    expect(traces[1].rewards).toEqual({ score: 1, acc: 1 });
    expect([traces[0].response_mask, traces[3].finish_reason]).toEqual([[1, 0], "length"]);
  });

  it("verl's generations have a group a row, and no rewards", async () => {
    const { traces } = await written("verl.parquet");
    expect(traces.map(({ group, response, answer, reward }) => [group, response, answer, reward])).toEqual([
      ["1", "5", "5", undefined],
      ["1", "7", "5", undefined],
      ["2", "8", "8", undefined],
      ["2", "7", "8", undefined],
    ]);
    expect(traces[0]).toMatchObject({ messages: asking("What is 2 + 3?"), id: String(2n ** 60n) });
  });

  it("open-r1's generations are read, and not its solution or its messages", async () => {
    const { traces } = await written("open-r1.parquet");
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces[1]).toMatchObject({ response: "<think>Add and", correct: false, finish_reason: "length" });
    expect(traces[1].messages).toBeUndefined();
  });

  it("are known by their content, and weights are refused", async () => {
    for (const name of ["slime.pt", "verl.parquet", "inspect.eval"]) {
      expect(await read(readFileSync(fixture("formats", name)), {}, "download")).toEqual(await written(name));
    }
    await expect(written("values.pt")).rejects.toThrow("no list of samples");
  });
});

describe("documents and transcripts", () => {
  it("a W&B table from an older TRL", async () => {
    const columns = ["step", "prompt", "completion", "reward"];
    const data = ["a1", "b0", "a0"].map(([prompt, reward]) => ["3", prompt, "r", Number(reward)]);
    const traces = await tracesOf(JSON.stringify({ columns, data }), {}, "completions.table.json");
    expect([groupSizes(traces), column(traces, "reward"), traces[0].step]).toEqual([[2, 1], [1, 0, 0], 3]);
  });

  it("reasoning-gym's results", async () => {
    const completions = [1, 0.2].map((score) => ({ full_model_response: `r${score}`, score }));
    const results = ["a", "b"].map((question) => ({ question, expected_answer: "4", completions }));
    const traces = await tracesOf(JSON.stringify({ categories: [{ datasets: [{ name: "sums", results }] }] }, null, 2));
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces[2]).toMatchObject({ prompt: "b", response: "r1", correct: true, answer: "4", dataset: "sums" });
    expect([traces[3].reward, traces[3].correct]).toEqual([0.2, undefined]);
  });

  it("reasoning beside the answers is joined, unless the answer holds it", async () => {
    const row = { prompt: "q", thinking: ["Hm.", "Oh.", ""], output: ["4", "Oh.</think>5", "6"] };
    expect(column(await tracesOf([row]), "response")).toEqual(["<think>Hm.</think>4", "Oh.</think>5", "6"]);
  });

  it("a batch's output, with its failed requests counted", async () => {
    const choices = [
      { message: { content: "4", reasoning_content: "Hm." }, finish_reason: "stop" },
      { message: { content: null, reasoning: "Oh" }, finish_reason: "length" },
    ];
    const { traces, warnings } = await read([
      { custom_id: "b", response: null, error: { message: "too long" } },
      { custom_id: "a", response: { body: { choices } }, error: null },
    ]);
    expect(traces).toMatchObject([
      { group: "a", response: "<think>Hm.</think>4", finish_reason: "stop" },
      { group: "a", response: "<think>Oh</think>", finish_reason: "length" },
    ]);
    expect(warnings.join()).toMatch(/line 1: the request failed \(too long\).*1 record skipped, 2 traces read/);
  });

  it("chats are grouped by their earlier turns, and a worked example is no response", async () => {
    const reply = (text) => ({ role: "assistant", content: [{ type: "text", text }] });
    const { traces, warnings } = await read([
      ...["a4", "b5", "a6"].map(([question, text]) => ({ messages: [...asking(question), reply(text)] })),
      { messages: [...asking("example"), reply("7"), { role: "user", content: "c" }] },
    ]);
    expect([groupSizes(traces), column(traces, "response")]).toEqual([
      [2, 1],
      ["4", "5", "6"],
    ]);
    expect(traces[0].messages).toEqual(asking("a"));
    expect(warnings[0]).toMatch(/line 4: its messages do not end with an assistant's turn/);
  });

  it.each(["trace.txt", "trace.md"])("%s is one trace", async (name) => {
    const response = "First, add.\n\n| a | b |\n\nSo 4.\n";
    expect(await read(response, {}, name)).toMatchObject({ traces: [{ response }], warnings: [] });
  });
});

describe("a layout that is not known", () => {
  const row = { query: "Why?", solution: "The reference, worked out.", tries: [{ text: "Because.", score: 1 }] };

  it("is refused with the flags that read it, and never read as its reference", async () => {
    const error = await read([row]).catch((error) => error);
    expect(error.kind).toBe(NEEDS_FIELDS);
    expect(error.message).not.toContain("response=solution");
    const flags = [...error.message.matchAll(/--field '?([^\s']+)/g)].flatMap(([, field]) => ["--field", field]);
    expect(parseLines(merciLens("import", fileOf([row]), ...flags).stdout)).toMatchObject([
      { prompt: "Why?", response: "Because.", reward: 1 },
    ]);
  });

  it("has its fields offered, with the reference last and marked", async () => {
    expect((await suggestFields(fileOf([row]))).response).toEqual([
      { path: "tries[].text", preview: "Because.", rank: 3, isProven: true },
      { path: "solution", preview: expect.stringContaining("Probably a reference"), isReference: true },
    ]);
  });

  it("is not guessed at where two fields may be the responses", async () => {
    const rows = [{ prompt: "q", responses: ["a"], completions: ["b"] }];
    await expect(read(rows)).rejects.toThrow(/in responses\[\] or in completions\[\]/);
    expect(await tracesOf(rows, { format: "verl-generation" })).toMatchObject([{ response: "a" }]);
  });

  it("is told where a field was passed over", async () => {
    const { warnings } = await read([{ prompt: "q", response: "a", completion: "b", reasoning: "Hm." }]);
    expect(warnings.join()).toMatch(/--field response=completion.*--field reasoning=reasoning/);
  });
});

describe("a folder", () => {
  const dump = (step) => [{ input: "i", output: "o", step }];

  it("stands for a trainer's subfolder, and says what it leaves out", async () => {
    const folder = folderOf({ "rollouts/1.jsonl": dump(1), "train.jsonl": dump(0), "config.json": "{}" });
    const { traces, warnings } = await readPaths(folder);
    expect(column(traces, "step")).toEqual([1]);
    expect(warnings).toEqual([expect.stringContaining("leaves out 1 other file (train.jsonl)")]);
  });

  it("may hold metrics beside the steps, but not a step that is unreadable", async () => {
    const files = { "1.jsonl": dump(1), "metrics.jsonl": [{ loss: 1 }] };
    expect((await readPaths(folderOf(files))).warnings).toEqual([expect.stringMatching(/^Left out: .*metrics/)]);
    await expect(readPaths(folderOf({ ...files, "2.jsonl": "" }))).rejects.toThrow("2.jsonl is empty");
  });
});
