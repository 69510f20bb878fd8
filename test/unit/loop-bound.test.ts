import fc from "fast-check";
import { expect, it } from "vitest";
import { longestPossible, mostWorn } from "../../src/features/overview/events/loops";

it("never rules out a loop that the exact scan would find", () => {
  const stretch = fc.tuple(fc.array(fc.integer().filter(Boolean), { minLength: 1, maxLength: 12 }), fc.nat(30));
  fc.assert(
    fc.property(fc.array(stretch, { minLength: 1, maxLength: 8 }), (stretches) => {
      const grams = Int32Array.from(stretches.flatMap(([some, again]) => new Array(again + 1).fill(some).flat()));
      const [start, end] = mostWorn(grams);
      expect(longestPossible(grams)).toBeGreaterThanOrEqual(end - start);
    }),
  );
});
