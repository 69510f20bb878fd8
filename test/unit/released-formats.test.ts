import { expect, it } from "vitest";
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
