import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { trialOf } from "../../src/rollouts/fields/advice";
import { suggestFields } from "../../src/rollouts/import";
import { promptTextOf } from "../../src/rollouts/trace";
import { fileOf, fixture } from "../support/files";
import { groupSizes, jsonLines, read, tracesOf } from "../support/importing";

const turn = (role, content) => ({ role, content });
const caseOf = (name) => readFileSync(fixture(`cases/layouts/${name}`), "utf8");
const refusalOf = async (content) => (await read(content).catch((error) => error)).message;

async function suggestedFor(content) {
  const flags = /\nTry: (.*)$/.exec(await refusalOf(content))[1];
  return Object.fromEntries([...flags.matchAll(/--field '?(\w+)=([^\s']+)/g)].map((match) => match.slice(1)));
}

describe("a layout that we do not know", () => {
  const rows = (make) =>
    [0, 1, 2, 3].map((at) => make(`What is ${at >> 1} plus one?`, `It must be ${at}, I think.`, at % 2, at));
  const joined = (q) => `<|im_start|>user\n${q}<|im_end|>\n<|im_start|>assistant\n`;
  const columns = (keys) => Object.fromEntries(keys.map((key, at) => [key, rows((...values) => values[at])]));
  const LAYOUTS = {
    "a title and a fixed instruction": rows((q, a, r) => ({
      task_title: "Sums",
      instruction: "Answer this as well as you possibly can.",
      problem_text: q,
      model_output: a,
      score: r,
      step: "final",
    })),
    "a template under the name `prompt`": rows((q, a, r) => ({
      prompt: "Answer this: {query}",
      query: q,
      generation: a,
      score: r,
    })),
    "one string": rows((q, a, r) => ({ full_text: joined(q) + a, token_rewards: [0, 0, r] })),
    "an object keyed by id": JSON.stringify({ ...rows((q, a, r) => ({ query: q, reply: a, acc: r })) }),
    "parallel columns": JSON.stringify(columns(["problem", "output", "score"])),
    "columns named in the plural": JSON.stringify(columns(["prompts", "completions", "rewards"])),
    "a list under a key of its own": JSON.stringify({
      score: 0.5,
      config: { max_steps: 200 },
      details: rows((q, a, r) => ({ question: q, raw_model_output: a, correct: r === 1 })),
    }),
    "a judge's words and limits": rows((q, a, r) => ({
      question: q,
      generation: a,
      judge_prompt: `Is this right? ${q} ${a}`,
      judge_output: `On reflection, and after much thought, this earns ${r}.`,
      max_score: 1,
      num_steps: 3,
      score: r,
    })),
    "the answer that was taken from the response": rows((q, a, r) => ({
      input: q,
      generated_solution: a,
      prediction: a.slice(3),
      solution: `The worked reference for the question "${q}", at length.`,
      is_correct: r,
    })),
  };

  it.each(Object.entries(LAYOUTS))("gets flags that read %s rightly", async (_, content) => {
    const fields = await suggestedFor(content);
    const traces = await tracesOf(content, { fields });
    expect(traces.map(({ response, reward, step }) => [response, reward, step])).toEqual(
      rows((_, a, r) => [a, r, undefined]),
    );
    expect(traces.map(promptTextOf)).toEqual(rows((q) => expect.stringContaining(q)));
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect((await suggestFields(fileOf(content))).response[0].path).toBe(fields.response);
  });

  it("keeps its column of rewards although the first is spoilt", async () => {
    const records = [0, 1].flatMap(() => rows((query, generation, score) => ({ query, generation, score })));
    expect(await suggestedFor(records.with(0, { ...records[0], score: "#DIV/0!" }))).toMatchObject({ reward: "score" });
  });

  it("never has a hash for its prompt", async () => {
    const content = caseOf("hash_beside_prompt.jsonl");
    const traces = await tracesOf(content, { fields: await suggestedFor(content) });
    expect(traces.slice(0, 2).map(promptTextOf)).toEqual(["Name 3 plum dishes", "Name 4 plum dishes"]);
  });

  it("gets no flags for a list of responses without prompts, and a warning if it is read", async () => {
    const { warnings } = await read(caseOf("plain_list.json"), { fields: { response: "responses[]" } });
    expect(warnings).toEqual([expect.stringContaining("there are no prompts")]);
    expect(await refusalOf(caseOf("plain_list.json"))).toMatch(/"responses\[\]" .* no prompts .*cannot tell[^\n]*$/);
  });

  it("is grouped by a task's id where it has no prompts, and keeps reasoning that is logged apart", async () => {
    const content = rows((_, a, r, at) => ({ task_id: `t/${at >> 1}`, thinking: "Let me add.", completion: a }));
    const traces = await tracesOf(content, { fields: await suggestedFor(content) });
    expect(groupSizes(traces)).toEqual([2, 2]);
    expect(traces[0].response).toBe("<think>Let me add.</think>It must be 0, I think.");
  });

  it("has its first trace shown as the flags would read it", async () => {
    const records = rows((q, a, r) => ({ query: q, model_output: `${a}\n\u001b[2J`, gold: "1", score: r }));
    expect((await refusalOf(records)).split("\n").slice(1)).toEqual([
      "  Prompt:          What is 0 plus one?",
      "  Response:        It must be 0, I think. [2J",
      "  Reward:          0",
      "  Expected answer: 1",
      "  Group:           the traces with this prompt",
      "  Step:            (none)",
      "Try: --field response=model_output --field question=query --field reward=score --field answer=gold",
    ]);
    expect(trialOf(records, { response: "gold", answer: "query" }).preview).toMatchObject({
      response: "1",
      answer: "What is 0 plus one?",
    });
    expect(trialOf(records, { response: "nowhere" }).problem).toContain("it has no response");
  });

  it("has no reward pointed out that is a limit, or that several responses share", async () => {
    expect((await read([{ prompt: "q", response: "a", max_score: 1 }])).warnings).toEqual([]);
    expect((await read([{ prompt: "q", responses: ["a", "b"], is_correct: true }])).warnings).toEqual([]);
    const { warnings } = await read([{ prompt: "q", responses: ["a", "b"], correctness: [true, false] }]);
    expect(warnings.join()).toContain("--field 'reward=correctness[]'");
    expect((await read([{ response: "a", rm_score: 0.3 }])).warnings.join()).toContain("--field reward=rm_score");
    expect((await read([{ response: "a", grades: { exact: 1 } }])).warnings.join()).toContain("reward=grades.exact");
  });

  const UNCLEAR = {
    "two fields are as likely": (q, a) => ({ query: q, output_a: `${a} Surely.`, output_b: `Well. ${q.length}` }),
    "no name says what a text is": (q, a) => ({ query: q, left: a }),
    "the text is the same for each prompt": (q) => ({ query: q, generation: `All about ${q.slice(5)}` }),
    "the turns end with a question": (q) => ({
      messages: [turn("user", "Is 1 odd?"), turn("assistant", "It is."), turn("user", q)],
    }),
    "the outputs may be a data set's": (q, a, r, at) => ({ instruction: `${q} (${at})`, output: a }),
    "the response repeats the prompt": (q, a) => ({ input: q, generated_text: `${q} ${a}` }),
    "a longer text may be the response": (q, a) => ({ query: q, reply: a, work: `First I add them up. ${a}` }),
    "a list holds one episode's steps": (q, a) => ({ query: q, steps: [{ output: a }, { output: "Done now." }] }),
    "a record is one step of an episode": (q, a, r) => ({ query: q, output: a, observation: "A door.", reward: r }),
    "a record is one turn": (q, a, r) => turn(r ? "assistant" : "user", r ? a : q),
    "only a tool wrote an output": (q, a) => ({ query: q, tool: { output: a } }),
    "the prompt is in two parts": (q, a, r, at) => ({ instruction: q, input: `Mind rule ${at}.`, generation: a }),
    "`answer` may be the model's own": (q, a, r, at) => ({ query: q, generation: a, answer: at }),
    "one reward stands beside several responses": (q, a, r) => ({ query: q, outputs: [a, "No idea."], reward: r }),
  };

  it.each(Object.entries(UNCLEAR))("gets no flags where %s", async (_, make) => {
    expect(await refusalOf(jsonLines(rows(make)))).toMatch(/It is not clear .* We cannot tell how to read it\.[^\n]*$/);
  });
});
