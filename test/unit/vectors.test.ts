import { describe, expect, it } from "vitest";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { fixture, linesOf } from "../support/files";

// Written by trainer/tests/make_vectors.py. The trainer's own tests replay the same file.
const vectors = linesOf(fixture("method-vectors.jsonl"));

const near = (value) => (value === null ? null : expect.closeTo(value, 6));

describe("the Python trainer's test vectors", () => {
  it.each(vectors)("$name", ({ overrides, step, traces, settings, gamma, expected }) => {
    const lines = traces.map((trace) => ({ ...trace, group: "g", step, response: trace.tokens?.join("") ?? "" }));
    const run = buildRun("vectors", lines);
    const group = analyseGroup(run.load(run.groups[0]), resolveSettings(overrides));

    expect(group.settings).toMatchObject(settings);
    expect(group.gamma).toEqual(near(gamma));
    expect(
      group.traces.map(({ scored, exploration, shaping }) => ({
        decisions: scored?.decisions ?? null,
        bonus: scored?.bonus ?? null,
        exploration,
        shaped: shaping?.shaped ?? null,
        clipped: shaping?.clipped ?? false,
      })),
    ).toEqual(
      expected.map((trace) => ({
        ...trace,
        bonus: near(trace.bonus),
        exploration: near(trace.exploration),
        shaped: near(trace.shaped),
      })),
    );
  });

  it("reach every decision", () => {
    const decisions = vectors.flatMap(({ expected }) => expected.flatMap((trace) => trace.decisions ?? []));
    expect(new Set(decisions)).toEqual(
      new Set(["kept", "percentile", "coherence", "code", "tool", "repetition", "rare", "off-topic", "rule", "masked"]),
    );
  });
});
