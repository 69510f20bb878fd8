import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { seenBefore } from "../../src/jobs/seen-before";
import { fixture, fresh, linesOf, merciLens, parseLines, recorder, tiny } from "../support/files";

// Written by the release that introduced the format, with the tiny Qwen2 checkpoint. They are never made again.
const released = (name) => fixture("version-1", name);

it("explains a version 1 run as its own release did", () => {
  const explained = parseLines(merciLens("explain", released("run.merci.jsonl"), "--json").stdout);
  expect(explained).toMatchObject(linesOf(released("explained.jsonl")));
});

it("gets the same scores from a version 1 head, and still knows its backbone and its traces", () => {
  const out = fresh();
  const flags = ["--head", released("head.safetensors"), "--model", tiny("qwen2"), "--out", out];
  expect(merciLens("score", released("run.merci.jsonl"), ...flags).stderr).not.toContain("other weights");
  const before = linesOf(released("run.merci.jsonl"));
  expect(linesOf(out)).toMatchObject(
    before.map(({ tokens, inverse_counts: counts, merci }) => ({
      tokens,
      inverse_counts: counts.map((u) => expect.closeTo(u, 3)),
      merci: { head: merci.head, ...(merci.fitted_on && { fitted_on: true }) },
    })),
  );
  expect(before.map(({ merci }) => merci.fitted_on)).toEqual([true, undefined]);
});

describe("a version 1 head with its sums and visits", () => {
  const counting = (name) => fixture("version-1", "counting", name);
  const [head, later, model] = [counting("head.safetensors"), counting("later.jsonl"), tiny("qwen2")];

  it("scores as its own release did", () => {
    const out = fresh();
    expect(merciLens("score", later, "--head", head, "--model", model, "--out", out).status).toBe(0);
    // The replay's first step was scored by this head alone.
    const firstStep = (path) => linesOf(path).flatMap((line) => (line.step === 1 ? line.inverse_counts : []));
    expect(firstStep(out)).toEqual(firstStep(counting("replayed.merci.jsonl")).map((u) => expect.closeTo(u, 2)));
  });

  it("shows the text that it has seen", async () => {
    const [trace] = linesOf(counting("replayed.merci.jsonl"));
    const { neighbours, share } = await seenBefore({ head, model, trace, tokens: { start: 5, end: 6 } }, recorder());
    expect([neighbours[0].pieces.join(""), neighbours[0].token, share]).toEqual([trace.response, 5, 1]);
  });

  // trainer/tests/test_replay.py follows this advice.
  it.each([
    ["fit", "--from"],
    ["score", "--online", "--head"],
  ])("is not continued by %s, which names the Python command that does it", (command, ...flags) => {
    const { status, stderr } = merciLens(command, later, ...flags, head, "--model", model, "--out", fresh());
    expect([status, stderr]).toEqual([1, expect.stringMatching(/merci_trainer\.replay .*--head HEAD --online/)]);
  });
});

it("rescores a version 1 training folder as the trainer scored it", () => {
  const [folder, out] = [released("training"), fresh()];
  const step = join(folder, "rollouts", "step-000003.merci.jsonl");
  merciLens("score", step, "--head", folder, "--model", tiny("llama"), "--out", out);
  expect(linesOf(out).map((line) => line.inverse_counts)).toEqual(
    linesOf(step).map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 2))),
  );
});
