import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { savedHeadsIn } from "../../src/counters/training-folder";
import { clusterCommand } from "../../src/jobs/cluster-command";
import { fileOf, fixture, fresh, linesOf, merciLens, parseLines, tiny } from "../support/files";
import { training, writeDumps } from "../support/training";

describe("import --tokenize", () => {
  const tokenized = (input, ...flags) =>
    parseLines(merciLens("import", input, "--tokenize", tiny("qwen2"), ...flags).stdout);

  it("gives whole groups step by step, from the step that is asked for", () => {
    const dumps = writeDumps(fresh("dumps"), training({ prompts: 2, steps: 11, size: 2, words: 2 }));
    const traces = tokenized(dumps, "--after-step", "8").map(({ trace }) => trace);
    expect(traces.map(({ step }) => step)).toEqual([9, 10, 11].flatMap((step) => [step, step, step, step]));
    expect(traces.slice(0, 4).map(({ group }) => group === traces[0].group)).toEqual([true, true, false, false]);
  });

  it("gives the tokens and the mask that scoring uses", () => {
    const [input, out] = [fixture("cases", "verl_tools", "1.jsonl"), fresh()];
    merciLens("score", input, "--model", tiny("qwen2"), "--head", fixture("heads/linear.safetensors"), "--out", out);
    const expected = linesOf(out).map((line) => [line.tokens, line.inverse_counts.map((u) => u !== null)]);
    expect(expected.flatMap(([, counted]) => counted)).toContain(false);
    expect(tokenized(input).map(({ tokens, counted }) => [tokens, counted])).toEqual(expect.arrayContaining(expected));
  });

  it("keeps a trace that the model cannot take, with the reason", () => {
    expect(tokenized(fileOf([{ prompt: "p", response: "9 ".repeat(3000) }]), "--context", "2048")).toMatchObject([
      { trace: { prompt: "p" }, unscored: expect.stringContaining("context") },
    ]);
  });
});

it.skipIf(process.platform === "win32")("the cluster's command hands every choice through a shell unchanged", () => {
  const command = clusterCommand({
    inputs: ["/my runs/it's $HOME"],
    model: "org/name",
    out: "/runs/a.merci.jsonl",
    capacity: 4096,
    layout: { fields: { response: "out[0].text" }, rewardWeights: { format: 0.5 }, wholeEpisode: true },
  });
  expect(execFileSync("sh", ["-c", `printf '%s|' ${command}`], { encoding: "utf8" })).toBe(
    "python|-m|merci_trainer.replay|/my runs/it's $HOME|--model|org/name|--out|/runs/a-scored|--capacity|4096|" +
      "--field|response=out[0].text|--reward-weights|format=0.5|--whole-episode|",
  );
});

it("finds the heads in verl's checkpoints, in the order of their steps", () => {
  const folder = fresh("checkpoints");
  for (const step of [100, 20, 3]) mkdirSync(join(folder, `global_step_${step}`), { recursive: true });
  for (const step of [100, 20])
    cpSync(fixture("version-1", "head.safetensors"), join(folder, `global_step_${step}`, "merci.head.safetensors"));
  expect(savedHeadsIn(folder).map(({ step }) => step)).toEqual([20, 100]);
});

it("sends you to the replay to go on counting from a head that the first release's trainer saved", () => {
  const [saved, out] = [fixture("version-1", "training"), fresh("head.safetensors")];
  const [step, head] = [
    join(saved, "rollouts", "step-000003.merci.jsonl"),
    join(saved, "checkpoint-2", "merci.head.safetensors"),
  ];
  const { status, stderr } = merciLens("fit", step, "--from", head, "--model", tiny("llama"), "--out", out);
  expect(status).toBe(1);
  expect(stderr).toContain("python -m merci_trainer.replay ROLLOUTS --model MODEL --head HEAD --online");
});
