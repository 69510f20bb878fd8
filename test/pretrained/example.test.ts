import { describe, expect, it } from "vitest";
import { EXAMPLE } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { score } from "../../src/jobs/score";
import { fileOf, fresh, linesOf, recorder } from "../support/files";
import { canUseModel } from "../support/pretrained";

describe.runIf(await canUseModel(DEFAULT_MODEL, "the rescoring of the example"))("the bundled example", () => {
  it("holds the scores that its head gives today", async () => {
    const bundled = linesOf(EXAMPLE.run).filter((_, index) => index % 16 === 0);
    const [out, reporter] = [fresh(), recorder()];
    await score({ inputs: [fileOf(bundled)], head: EXAMPLE.head, out }, reporter);
    expect(reporter.warnings.filter((warning) => warning.includes("other weights"))).toEqual([]);
    linesOf(out).forEach(({ tokens, inverse_counts: counts }, index) => {
      expect(tokens).toEqual(bundled[index].tokens);
      counts.forEach((u, token) => expect(Math.abs(u - bundled[index].inverse_counts[token])).toBeLessThan(2e-3));
    });
  });
});
