import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { outsideTurns } from "../../src/runs/episode";
import { suggestFields } from "../../src/rollouts/import";
import { recordShapeOf } from "../../src/rollouts/record-shape";
import { fixture } from "../support/files";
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

  it("asks which is the rollout where messages and another list of turns differ", async () => {
    const [messages, trajectory] = ["I will mend it.", "ls"].map((text) => [
      turn("user", "q"),
      turn("assistant", text),
    ]);
    await expect(read(JSON.stringify({ messages, trajectory }))).rejects.toThrow("in messages[-1] or in trajectory");
    expect((await read(JSON.stringify({ messages, trajectory: messages }))).traces[0].response).toBe("I will mend it.");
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

describe("an episode in a layout that we do not know", () => {
  const ask = (task) => `How many plums has crate ${task}?`;
  const say = (task, attempt) => `I count crate ${task}, try ${attempt}.`;
  const PRINTED = "The tally tool printed a line that is far longer than anything that the policy wrote.";
  const CALL = '<tool_call>\n{"name": "tally", "arguments": {"crate": 1}}\n</tool_call>';
  const attempts = (make) => [0, 1].flatMap((task) => [0, 1].map((attempt) => make(task, attempt, 1 - attempt)));
  const played = (task, attempt, role = "user") => [
    turn("user", ask(task)),
    turn("assistant", say(task, attempt)),
    turn(role, PRINTED),
    turn("assistant", "Done."),
  ];
  const inTwos = (rows) => [rows.slice(0, 2), rows.slice(2)];

  it("has a tool's output masked where a step holds it beside the call", async () => {
    const { traces } = await caseOf("layouts/atif.json");
    expect(traces).toMatchObject([{ messages: [turn("user", "Count the plums.")] }]);
    expect(traces[0].response).toMatch(
      /^I will tally\.\n<tool_call>\n{"name": "tally", "arguments": {}}.*33 plums\.$/s,
    );
    expect(outside(traces[0])).toEqual([
      "\n<tool_response>\nThe tally tool found thirty-three plums in the crates.\n</tool_response>\n",
    ]);
  });

  it.each(["tau2.json", "atropos_groups.jsonl"])("%s has two groups, their rewards and no step", async (name) => {
    const { traces } = await caseOf(`layouts/${name}`);
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces.map(({ reward }) => reward)).toEqual([1, 0, 1, 0]);
    expect(traces.filter((trace) => "step" in trace)).toEqual([]);
    for (const trace of traces) expect(outside(trace).join()).toMatch(/Please take back crate|Noted\./);
  });

  it("has its own keys offered and checked, and not those of the document around it", async () => {
    const path = fixture("cases/layouts/tau2.json");
    expect((await suggestFields(path)).response[0].path).toBe("messages");
    expect((await recordShapeOf(path, { fields: { step: "trial", answer: "gold" } })).missing).toEqual(["gold"]);
  });

  it("may have typed parts that keep their text in `value`", async () => {
    expect((await caseOf("layouts/llamafactory_typed_parts.jsonl")).traces).toMatchObject([
      {
        messages: [turn("user", "A stall has 11 crates of 3 plums. How many plums?")],
        response: "<think>Eleven threes.</think>33 plums.",
      },
    ]);
  });

  const LAYOUTS = {
    "under any key": attempts((task, attempt, r) => ({ history: played(task, attempt), final_reward: r })),
    "deep in a record, beside settings": attempts((task, attempt, r) => ({
      config: { reward: 9, step: 200, few_shot: played(7, 7) },
      run: { log: played(task, attempt, "environment") },
      eval: { score: r, max_score: 1 },
    })),
    "as JSON text": attempts((task, attempt, reward) => ({ dialog: JSON.stringify(played(task, attempt)), reward })),
    "in an agent's `messages`": attempts((task, attempt, reward) => ({
      info: { exit_status: "Submitted" },
      messages: played(task, attempt),
      reward,
    })),
    "in `messages`, where the first answers to one question differ": attempts((task, attempt, reward) => ({
      messages: played(task, attempt),
      reward,
    })),
    "with an id for each episode": attempts((task, attempt, r) => ({
      task_id: `${task}-${attempt}`,
      output: { history: played(task, attempt), scores: { format: 1, total: r } },
    })),
    "with one id for the data set": attempts((task, attempt, reward) => ({
      task_id: "crates",
      history: played(task, attempt),
      reward,
    })),
    "with the environment's own count of steps": attempts((task, attempt, reward) => ({
      history: played(task, attempt),
      ...{ step: 2 + attempt, done: true, reward },
    })),
    "with a time for each turn": attempts((task, attempt, reward) => ({
      history: played(task, attempt).map((one) => ({ ...one, time: `10:0${attempt}` })),
      reward,
    })),
    "ending with the user": attempts((task, attempt, reward) => ({
      messages: played(task, attempt).slice(0, 3),
      reward,
    })),
    "in a list for each group": inTwos(
      attempts((task, attempt, reward) => ({ messages: played(task, attempt), reward })),
    ).map((trajectories) => ({ score: 0.5, trajectories })),
    "as the last of growing steps": attempts((task, attempt, reward) => ({
      reward,
      steps: [2, 4].map((end) => ({ chat: played(task, attempt).slice(0, end), reward: 7 })),
    })),
    "apart from its question": attempts((task, attempt, score) => ({
      question: ask(task),
      turns: played(task, attempt, "tool").slice(1),
      score,
    })),
    "after a worked example": attempts((task, attempt, score) => ({
      question: ask(task),
      turns: [turn("user", "Is 1 odd?"), turn("assistant", "It is."), ...played(task, attempt)],
      score,
    })),
  };

  it.each(Object.entries(LAYOUTS))("is read whole %s", async (_, rows) => {
    const traces = await tracesOf(rows);
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces.map(({ messages, response, reward, step }) => [messages.at(-1), response, reward, step])).toEqual(
      attempts((task, attempt, reward) => [
        turn("user", ask(task)),
        expect.stringMatching(`^${say(task, attempt)}`),
        reward,
        undefined,
      ]),
    );
    for (const trace of traces) expect(outside(trace)).toEqual([expect.stringContaining(PRINTED)]);
  });

  const [name, args] = ["tally", { crate: 1 }];
  const DIALECTS = {
    "calls and results as parts": [
      turn("user", "q"),
      turn("assistant", [
        { type: "text", text: "a" },
        { type: "tool_use", id: "1", name, input: args },
      ]),
      turn("user", [{ type: "tool_result", tool_use_id: "1", content: PRINTED }]),
    ],
    "`parts` and the role `model`": [
      { role: "user", parts: [{ text: "q" }] },
      { role: "model", parts: [{ text: "a" }, { functionCall: { name, args } }] },
      { role: "user", parts: [{ functionResponse: { name, response: PRINTED } }] },
    ],
    "a type for the speaker": [
      { type: "human", data: { content: "q", id: "1" } },
      { type: "ai", data: { content: "a", tool_calls: [{ name, args }] } },
      { type: "tool", data: { content: PRINTED } },
    ],
    "an API's choice for a turn": [
      turn("user", "q"),
      { finish_reason: "tool_calls", message: turn("assistant", "a", { function_call: { name, arguments: args } }) },
      turn("function", PRINTED),
    ],
    "events whose source is the agent for a tool's output too": [
      { source: "user", action: "message", args: { content: "q" } },
      { source: "agent", message: "Running tally", action: name, args: { ...args, thought: "a" } },
      { source: "agent", message: "Ran tally", observation: name, content: PRINTED },
    ],
  };

  it.each(Object.entries(DIALECTS))("may be written with %s", async (_, history) => {
    const [trace] = await tracesOf([{ history }]);
    expect(trace.messages).toEqual([turn("user", "q")]);
    expect(outside(trace)).toEqual([expect.stringContaining(PRINTED)]);
    expect(trace.response.replace(outside(trace)[0], "")).toBe(`a\n${CALL}`);
  });

  it.each([
    ["a prompt with worked examples", { body: { messages: [...played(0, 0), turn("user", ask(1))] } }],
    ["a pair of preferences", { chosen: played(0, 0), rejected: played(0, 1) }],
    ["two different conversations", { first: played(0, 0), second: played(1, 1) }],
    ["the context of another response", { history: played(0, 0), model_output: "Seven plums." }],
    ["the conversation before a question", { history: played(0, 0), user_input: ask(1) }],
    ["several samples", { query: "q", outputs: [turn("assistant", "a"), turn("assistant", "b")] }],
    ["an API's choices", { query: "q", choices: ["a", "b"].map((text) => ({ message: turn("assistant", text) })) }],
  ])("is not made of %s", async (_, record) => {
    await expect(read([record])).rejects.toThrow("holds no usable trace");
  });

  it("leaves in the prompt a worked example that every record has, and all earlier turns of a named chat", async () => {
    const example = [turn("user", "Is 1 odd?"), turn("assistant", "It is.")];
    const rows = attempts((task, attempt) => ({ messages: [...example, ...played(task, attempt).slice(0, 2)] }));
    expect((await tracesOf(rows)).map(({ response }) => response)).toEqual(attempts(say));
    const whole = attempts((task, attempt) => ({ messages: played(task, attempt) }));
    expect((await tracesOf(whole, { format: "chat" })).map(({ response }) => response)).toEqual(
      attempts(() => "Done."),
    );
  });

  it("is not counted again for each call of the model that was logged", async () => {
    const rows = [2, 4].map((end) => ({ chat: played(0, 0).slice(0, end) }));
    await expect(read(rows)).rejects.toThrow("pass --field 'response=chat[-1]' with --field messages=chat.");
    expect(await tracesOf(rows, { fields: { response: "chat[-1]", messages: "chat" } })).toMatchObject([
      { messages: played(0, 0).slice(0, 1), response: say(0, 0) },
      { messages: played(0, 0).slice(0, 3), response: "Done." },
    ]);
  });

  it("is skipped with a warning where its reward is infinite", async () => {
    const { traces, warnings } = await read(["Infinity", 1].map((score) => ({ history: played(0, 0), score })));
    expect(traces.map(({ reward }) => reward)).toEqual([1]);
    expect(warnings.join()).toMatch(/line 1: "reward": it should be a finite number/);
  });

  it("is pointed out where `response` holds only its last turn", async () => {
    const { warnings } = await read([{ response: "Done.", history: played(0, 0) }]);
    expect(warnings.join()).toContain("--field response=history");
  });
});
