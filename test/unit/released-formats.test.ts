import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fixture, fresh, linesOf, merciLens, parseLines, tiny } from "../support/files";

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

  function expectScores(expected, ...flags) {
    const out = fresh();
    expect(merciLens("score", later, "--model", model, "--out", out, ...flags).status).toBe(0);
    expect(linesOf(out).map((line) => line.inverse_counts)).toEqual(
      linesOf(counting(expected)).map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 2))),
    );
  }

  it("goes on counting as its own release did", () => {
    const out = fresh();
    expect(merciLens("fit", later, "--from", head, "--model", model, "--out", out).status).toBe(0);
    expectScores("continued.merci.jsonl", "--head", out);
  });

  it("replays steps as its own release did, and so does --features with no head", () => {
    expectScores("replayed.merci.jsonl", "--head", head, "--online");
    expectScores("replayed-from-nothing.merci.jsonl", "--features", "128", "--online");
  });

  it("is what --features still fits", () => {
    const [first, second] = [fresh(), fresh()];
    merciLens("fit", counting("earlier.jsonl"), "--model", model, "--features", "128", "--out", first);
    merciLens("fit", later, "--from", first, "--out", second);
    expectScores("continued.merci.jsonl", "--head", second);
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
