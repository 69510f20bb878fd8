import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fresh, linesOf, merciLens, ROOT } from "../support/files";
import { groupSizes } from "../support/importing";

const FOLDER = join(ROOT, "media", "comparison");
const paths = ["grpo", "merci"].map((side) => join(FOLDER, `${side}.merci.jsonl`));
const [grpo, merci] = paths.map(linesOf);

describe("the bundled comparison", () => {
  it("is small, and has whole groups of the same prompts at the same steps", () => {
    expect(statSync(paths[0]).size + statSync(paths[1]).size).toBeLessThan(4_000_000);
    const asked = (traces) => traces.map(({ step, prompt }) => [step, prompt]);
    expect(asked(merci)).toEqual(asked(grpo));
    expect(new Set([...groupSizes(grpo), ...groupSizes(merci)])).toEqual(new Set([8]));
  });

  it("is wholly scored, by one backbone and one head", () => {
    const both = [...grpo, ...merci];
    expect(new Set(both.map(({ merci }) => `${merci.model.fingerprint} ${merci.head.fingerprint}`)).size).toBe(1);
    for (const { response, tokens, inverse_counts: counts } of both) {
      expect([tokens.join(""), counts.length]).toEqual([response, tokens.length]);
    }
  });

  it("is scored again to the same numbers by the model and the head beside it", () => {
    const [model, head] = [merci[0].merci.model.name, merci[0].merci.head.name].map((name) => join(FOLDER, name));
    const out = fresh();
    merciLens("score", paths[1], "--steps", "60", "--model", model, "--head", head, "--out", out);
    expect(linesOf(out).map((line) => line.inverse_counts)).toEqual(
      merci.filter(({ step }) => step === 60).map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 3))),
    );
  });

  it("shows GRPO losing its diversity", () => {
    expect(merciLens("overview", paths[0]).stdout).toMatch(/Change +From step 12, groups become less diverse/);
  });
});
