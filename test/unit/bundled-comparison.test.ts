import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { linesOf, ROOT } from "../support/files";
import { groupSizes } from "../support/importing";

const paths = ["grpo", "merci"].map((side) => join(ROOT, "media", "comparison", `${side}.merci.jsonl`));
const [grpo, merci] = paths.map(linesOf);

describe("the bundled comparison", () => {
  it("is small, and has whole groups of the same prompts at the same steps", () => {
    expect(statSync(paths[0]).size + statSync(paths[1]).size).toBeLessThan(1_500_000);
    const asked = (traces) => traces.map(({ step, prompt }) => [step, prompt]);
    expect(asked(merci)).toEqual(asked(grpo));
    expect(new Set([...groupSizes(grpo), ...groupSizes(merci)])).toEqual(new Set([8]));
  });

  it("is wholly scored, by one backbone and one head", () => {
    const both = [...grpo, ...merci];
    expect(new Set(both.map(({ merci }) => `${merci.model.fingerprint} ${merci.head.fingerprint}`)).size).toBe(1);
    for (const { response, tokens, inverse_counts: counts, merci } of both) {
      expect([tokens.join(""), counts.length, merci.entropies.length]).toEqual([
        response,
        tokens.length,
        tokens.length,
      ]);
    }
  });
});
