import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { importTraces } from "../../src/traces/import";
import { ROOT } from "../support/files";
import { canRun } from "../support/needs";

const FOLDER = join(ROOT, "../shared/rollouts");
const available = canRun("the tests on published rollouts", existsSync(FOLDER), "../shared/rollouts is missing", {
  optionalInCi: true,
});

describe.runIf(available)("published rollouts", () => {
  it.each([
    ["qwen25math_cot_n8.jsonl", 128, 16, 80],
    ["gsm8k_example_model_solutions.jsonl", 1000, 250, 386],
    ["tora_tool_integrated_gsm8k.jsonl", 200, 200, 0],
  ])("%s has its publisher's counts", async (name, ...counts) => {
    const traces = (await importTraces([join(FOLDER, name)], {}, expect.unreachable)).map(({ trace }) => trace);
    const groups = new Set(traces.map(({ group }) => group));
    expect([traces.length, groups.size, traces.filter(({ correct }) => correct).length]).toEqual(counts);
  });
});
