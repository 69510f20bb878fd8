import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { linesOf } from "../support/files";
import { hasPublished, published, PUBLISHED } from "../support/published";

describe.runIf(hasPublished("the import of published rollouts"))("published rollouts", () => {
  it.each([
    ["qwen25math_cot_n8.jsonl", 128, 16, 80],
    ["gsm8k_example_model_solutions.jsonl", 1000, 250, 386],
    ["tora_tool_integrated_gsm8k.jsonl", 200, 200, 0],
    ["qwen3b_olympiad_repetition.jsonl", 59, 59, 4],
    ["llama3b_amc23_step400.json", 350, 7, 118],
    ["llama3b_amc23_step800.json", 350, 7, 141],
    ["r1_distill_7b_long_thinking.json", 35, 7, 0],
    ["sql_deepseek_think.jsonl", 25, 25, 0],
    ["samples_gsm8k_2025-09-09T13-31-53.431753.jsonl", 3, 3, 1],
    ["inspect_popularity.eval", 10, 10, 8],
  ])("%s has its publisher's counts", async (name, ...counts) => {
    const traces = await published(name);
    const groups = new Set(traces.map(({ group }) => group));
    expect([traces.length, groups.size, traces.filter(({ correct }) => correct).length]).toEqual(counts);
  });

  it("joins reasoning that stands beside the answer", async () => {
    for (const { response, reward } of await published("r1_distill_7b_long_thinking.json")) {
      expect([response.split("<think>").length - 1, reward]).toEqual([1, undefined]);
    }
  });

  it("leaves a response that holds its reasoning as it is, and takes success for no reward", async () => {
    const traces = await published("sql_deepseek_think.jsonl");
    const rows = linesOf(join(PUBLISHED, "sql_deepseek_think.jsonl"));
    expect(traces.map(({ response, reward }) => [response, reward])).toEqual(
      rows.map(({ response }) => [response, undefined]),
    );
  });
});
