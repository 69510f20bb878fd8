import { describe, expect, it } from "vitest";
import { hasPublished, published } from "../support/published";

describe.runIf(hasPublished("the import of published rollouts"))("published rollouts", () => {
  it.each([
    ["qwen25math_cot_n8.jsonl", 128, 16, 80],
    ["gsm8k_example_model_solutions.jsonl", 1000, 250, 386],
    ["tora_tool_integrated_gsm8k.jsonl", 200, 200, 0],
    ["qwen3b_olympiad_repetition.jsonl", 59, 59, 4],
  ])("%s has its publisher's counts", async (name, ...counts) => {
    const traces = await published(name);
    const groups = new Set(traces.map(({ group }) => group));
    expect([traces.length, groups.size, traces.filter(({ correct }) => correct).length]).toEqual(counts);
  });
});
