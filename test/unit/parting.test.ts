import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { firstAgrees, pairsIn } from "../../bench/parting-pairs.mts";
import { resultsOf } from "../../src/features/parting/results";
import { routesOf } from "../../src/features/parting/routes";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { measured } from "../support/lab";
import { PENS } from "../support/parting";
import { hasPublished, published, PUBLISHED } from "../support/published";

function routesIn(traces, overrides = {}) {
  const run = buildRun("run", traces);
  const group = run.load(run.groups[0]);
  return routesOf(group, analyseGroup(group, resolveSettings(overrides)));
}

const groupOf = (right, wrong) =>
  [...right, ...wrong].map((response, at) => ({
    group: "g",
    prompt: "Q",
    response,
    reward: Number(at < right.length),
  }));
const times = (count, response) => Array(count).fill(response);
const sentencesOf = (right, wrong) => routesIn(groupOf(right, wrong)).parting?.sentences;
const passagesOf = (traces, { places }) =>
  places.map(({ trace, span }) => traces[trace].response.slice(span.start, span.end));

describe("the results of a response", () => {
  it.each([
    ["16 - 3 = 13, and 13 * 2 = $26.", "16 eggs", ["13", "26"]],
    ["It is 80,000 + 500 = 80{,}500, or 80500.0.", "", ["80500"]],
    ["x = \\frac{1}{2} and y = 0.50 and z = 3/4", "", ["0.5", "0.75"]],
    ["3 - 10 = -7", "", ["-7"]],
    ["x = 60/3 = 20, and y = 20 + 1 = 21", "", ["20", "21"]],
    ["Step 2: y = 3x^2 at t = 5:00\n3. z = 0.\\overline{3}", "", []],
    ["So 101 values are left, and 101 + 1 = 102.", "", ["101", "102"]],
    ["An hour has 60 minutes, and 60 * 2 = 120.", "", ["120"]],
    ["x + y = 110", "They have 110 coins.", []],
    ["4 - 2 = 2", "4 eggs at $2", ["2"]],
    [`x = ${"9".repeat(400)}, y = 1/0`, "", []],
  ])("of %j", (response, prompt, keys) => {
    const results = resultsOf(response, prompt);
    expect(results.map(({ key }) => key)).toEqual(keys);
    for (const { text, start, end } of results) expect(response.slice(start, end)).toBe(text);
  });
});

describe("where a group's traces part", () => {
  it("is the first result that one side has to itself, with the place of each", () => {
    const { parting, lanes, joined } = routesIn(PENS);
    expect(parting.sentences).toEqual([
      "All 3 right traces reach 43, and the wrong trace does not.",
      "The wrong trace reaches 53, and none of the 3 right traces does.",
    ]);
    expect(passagesOf(PENS, parting)).toEqual([
      "Without the broken ones, 48 - 5 = 43 are left.",
      "With the broken ones, there are 48 + 5 = 53.",
    ]);
    expect(lanes.map(({ trace, answer }) => `${trace}:${answer}`)).toEqual(["0:86", "1:86", "3:86", "2:106"]);
    expect(joined.map(({ text, traces }) => `${text}×${traces}`).sort()).toEqual(["43×3", "48×4", "53×1", "86×3"]);
  });

  it("calls no answer right where that is unknown", () => {
    const { parting } = routesIn(PENS.map((trace) => ({ ...trace, reward: undefined })));
    expect(parting.sentences[0]).toBe("All 3 traces that answer 86 reach 43, and the trace that answers 106 does not.");
  });

  it("follows what counts as right", () => {
    const run = buildRun("run", PENS);
    const group = run.load(run.groups[0]);
    const under = (correctAt) => routesOf(group, analyseGroup(group, resolveSettings({ correctAt }))).parting;
    expect(under(1)).not.toBeNull();
    expect(under(0)).toBeNull();
  });

  it("shows a side with no result of its own where it leaves the other", () => {
    const traces = groupOf(times(4, "2 * 7 = 14. 14 + 1 = 15. 15 * 2 = 30."), ["2 * 7 = 14. Double it. 14 * 2 = 28."]);
    const { parting } = routesIn(traces);
    expect(parting.sentences).toEqual(["All 4 right traces reach 15, and the wrong trace does not."]);
    expect(passagesOf(traces, parting)).toEqual(["14 + 1 = 15.", "Double it. 14 * 2 = 28."]);
  });

  it("counts the exceptions of a large group", () => {
    const wrong = [...times(7, "a = 20, b = 40"), "a = 15, b = 31"];
    expect(sentencesOf([...times(5, "a = 15, b = 30"), "b = 30"], wrong)[0]).toBe(
      "5 of the 6 right traces reach 15, and only 1 of the 8 wrong traces does.",
    );
  });

  const trials = (from) =>
    Array.from({ length: 20 }, (_, at) => `x = ${from + at}, and ${from + at} fails.`).join("\n");
  it.each([
    ["all are right", times(4, "a = 15, b = 30"), []],
    ["one lucky trace stands against many", ["a = 15, b = 30"], [20, 21, 22, 23].map((a) => `a = ${a}`)],
    ["two long traces try different numbers", [trials(100)], [trials(200)]],
    ["the other side mentions the number in passing", ["a = 15, b = 30"], ["With 15 of them, b = 30"]],
    ["the other side works nothing out", times(3, "a = 15, b = 30"), ["I give up."]],
    ["only the final answers divide them", times(4, "b = 30"), [20, 21, 22, 23].map((b) => `b = ${b}`)],
  ])("is not named if %s", (_, right, wrong) => expect(sentencesOf(right, wrong)).toBeUndefined());

  it("is not named for queries, and a lone trace has no lanes", () => {
    expect(routesIn(PENS, { preset: "sql" })).toMatchObject({ parting: null, joined: [] });
    expect(routesIn(PENS.slice(0, 1))).toBeNull();
  });

  it("puts novelty where its text is", () => {
    const plain = ["a".repeat(30), 0.1];
    const { lanes } = routesIn([measured([plain, ["b".repeat(30), 0.9]]), measured([plain])]);
    expect(lanes.map(({ novelty }) => novelty.length)).toEqual([60, 30]);
    expect(lanes[0].novelty[29]).toBe(0);
    expect(lanes[0].novelty[30]).toBeGreaterThan(0);
  });
});

describe.runIf(hasPublished("the partings of published rollouts"))("on published rollouts", () => {
  it("agrees with GSM8K's calculator annotations on the held-out problems", () => {
    const pairs = pairsIn(join(PUBLISHED, "gsm8k_example_model_solutions.jsonl"), "held-out");
    expect(pairs.length).toBeGreaterThan(150);
    expect(pairs.filter(firstAgrees).length / pairs.length).toBeGreaterThanOrEqual(0.8);
  });

  it("finds where a long trace forgets a bound", async () => {
    const traces = (await published("r1_distill_7b_long_thinking.json")).filter(
      ({ group }) => group === "Integer pairs",
    );
    const { parting } = routesIn(traces);
    expect(parting.sentences).toEqual([
      "All 4 traces that answer 117 reach 25, and the trace that answers 167 does not.",
    ]);
    expect(passagesOf(traces, parting)[1]).toMatch(/^So, integer k ranges from -33 to 33/);
  });
});
