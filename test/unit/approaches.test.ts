import { describe, expect, it } from "vitest";
import { approachesOf } from "../../src/features/overview/approaches";
import { firstMethodIn } from "../../src/features/overview/named-methods";

const PROMPT = "A box has 7 rows of 8 red pens and 7 rows of 9 blue pens. How many pens are there?";
const BY_ROW = "A row has 8 + 9 = 17 pens, so there are 7 * 17 = 119.";
const BY_COLOUR = "Red: 7 * 8 = 56. Blue: 7 * 9 = 63. Together 56 + 63 = 119.";
const BLUE_FIRST = "There are 9 * 7 = 63 blue pens and 8 * 7 = 56 red ones, and 63 + 56 = 119.";
const astray = (count) => Array.from({ length: count }, (_, at) => `Take x = ${200 + at}, so y = ${300 + at}.`);

function sorted(responses) {
  const isRight = responses.map((response) => response.includes("119"));
  const sorting = approachesOf(PROMPT, responses, isRight);
  return sorting && [sorting.basis, ...sorting.approaches.map(({ name, members }) => [name, members])];
}

describe("approaches", () => {
  it("tell apart right answers that pass through different results, whatever the order and the words", () => {
    expect(sorted([BY_ROW, BY_COLOUR, BLUE_FIRST, BY_ROW, BY_COLOUR])).toEqual([
      "results",
      ["works out 56, 63, 119", [1, 2, 4]],
      ["works out 17, 119", [0, 3]],
    ]);
  });

  it("are not shown where few responses agree, or agree only on the final answer", () => {
    expect(sorted([BY_ROW, BY_ROW, ...astray(6)])).toBeNull();
    expect(sorted(["So n = 119.", "We get n = 119.", "Take x = 0, so n = 119."])).toBeNull();
  });

  it("are shown for the right answers to a hard prompt, however scattered the wrong ones are", () => {
    expect(sorted([BY_ROW, BY_ROW, BY_ROW, BY_ROW, ...astray(20)])).toEqual([
      "results",
      ["works out 17, 119", [0, 1, 2, 3]],
    ]);
  });

  it("go by the first method that is named, where the results differ", () => {
    const openings = ["By the quadratic formula, not by factoring.", "Try factoring.", "The Quadratic Formula.", "Hm."];
    expect(sorted(astray(4).map((work, at) => `${openings[at]} ${work}`))).toEqual([
      "methods",
      ["first names the quadratic formula", [0, 2]],
      ["first names factoring", [1]],
    ]);
  });

  it.each([
    ["By Fermat's little theorem, it is 1.", "Fermat's little theorem"],
    ["Use the Chinese Remainder Theorem.", "the Chinese Remainder Theorem"],
    ["Recall the following theorem, and solve the third inequality by factoring out x.", undefined],
  ])("read the method in %j", (response, name) => {
    expect(firstMethodIn(response)?.name).toBe(name);
  });
});
