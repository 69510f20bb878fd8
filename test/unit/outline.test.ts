import fc from "fast-check";
import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { traceOutline } from "../../src/features/outline/outline";
import { describeOutline } from "../../src/features/outline/wording";
import { whySentences } from "../../src/features/trace/wording/why";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { outlineOf, sectionsOf } from "../../src/runs/outline/sections";
import { buildRun } from "../../src/runs/run";
import { fresh, merciLens, parseLines } from "../support/files";
import { REASONING } from "../support/reasoning";

const RESPONSE = REASONING.join("");
const SETTINGS = resolveSettings({ top: 1, minRun: 1 });
const kindsOf = (response) => sectionsOf(response).map(({ kind }) => kind);
/** Each paragraph is one token. */
const scoredWith = (counts) => ({ group: "g", response: RESPONSE, tokens: REASONING, inverse_counts: counts });

function groupOf(trace) {
  const run = buildRun("run", [{ group: "g", ...trace }]);
  return analyseGroup(run.load(run.groups[0]), SETTINGS);
}
const shownFor = (trace) => traceOutline(groupOf(trace).traces[0], SETTINGS);

function fileOf(name, traces) {
  const path = fresh(name);
  writeFileSync(path, traces.map((trace) => JSON.stringify(trace)).join("\n"));
  return path;
}

describe("sections", () => {
  it("start at the paragraphs that announce them", () => {
    expect(sectionsOf(RESPONSE).map(({ kind, start, end }) => [kind, RESPONSE.slice(start, end)])).toEqual([
      ["solve", REASONING[0] + REASONING[1]],
      ["check", REASONING[2]],
      ["other-way", REASONING[3]],
      ["check", REASONING[4]],
      ["answer", REASONING[5]],
    ]);
  });

  it("cover any response without gaps", () => {
    const piece = fc.constantFrom(
      ...REASONING,
      "\n",
      "\n\n",
      "</think>",
      "\\boxed{",
      "}",
      "A: 3",
      "Answer:",
      "🎉",
      "x",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
        const response = pieces.join("");
        const { sections, firstAnswer } = outlineOf(response);
        expect([0, ...sections.map(({ end }) => end)]).toEqual([
          ...sections.map(({ start }) => start),
          response.length,
        ]);
        expect(sections.filter(({ start, end }) => start >= end)).toEqual([]);
        if (firstAnswer) expect(response.slice(firstAnswer.start, firstAnswer.end)).not.toBe("");
      }),
      { numRuns: 500 },
    );
  });

  it("give a response that was cut off no answer", () => {
    const response = REASONING.slice(0, 4).join("") + "and so on ".repeat(40);
    expect([kindsOf(response), outlineOf(response).firstAnswer]).toEqual([["solve", "check", "other-way"], null]);
  });

  it("do not call all that follows empty thinking the answer", () => {
    expect(kindsOf("<think>\n\n</think>\n\nTwice 60 is 120.\n\nSo it is \\boxed{120}.")).toEqual(["solve", "answer"]);
  });

  it("take no cue from what a user says", () => {
    const turns = [
      ["assistant", "Please give me the number of your booking.\n"],
      ["user", "Let me double-check my mail.\n"],
      ["assistant", "Take your time."],
    ];
    const merci = { turns: turns.map(([role, text]) => ({ role, length: text.length })) };
    const response = turns.map(([, text]) => text).join("");
    expect(kindsOf(response)).toContain("check");
    expect(shownFor({ response, merci }).sections.map(({ kind }) => kind)).toEqual(["solve"]);
  });
});

describe("answers", () => {
  it.each([
    [
      "where it is worked out",
      "It is 1170, or 117.5, and x = 117 + y.\n".padStart(500) + "So y = ",
      "117",
      ".\nSo \\boxed{117}",
    ],
    ["not where the problem gives it", "We have 17 minutes. Total = 17? No.\nThe answer is ", "17", ".\n\\boxed{17}"],
    ["not at a digit that turns up by chance", "So k = 2. If the answer is 2, fine.\nIt is \\boxed{", "2", "}"],
    ["as a fraction in prose", "Dividing, we get ", "23/60", ".\n\\boxed{\\dfrac{23}{60}}"],
    ["as a choice", "Option A is odd, and option B is even. So ", "B", " is correct.\n\\boxed{B}"],
  ])("first appear %s", (_, before, answer, after) => {
    const [start, end] = [before.length, before.length + answer.length];
    expect(outlineOf(before + answer + after).firstAnswer).toMatchObject({ start, end, text: answer });
  });

  it.each([
    ["The answer is 118. No, the answer should be 117.", [["118", "117"]]],
    ["The answer is 0.33, so the answer is \\boxed{\\frac{1}{3}}", []],
    ["The answer is 18, so the answer is A.", []],
    ["The answer is 100 + 17, so the answer is 117.", []],
    ["The answer is:\n\n1. A crosses.\nSo the answer is 17.", []],
  ])("change, or do not, in %j", (response, changes) => {
    expect(shownFor({ response }).changes.map(({ from, text }) => [from, text])).toEqual(changes);
  });

  it("are described without a score", () => {
    const rest = Math.round(100 * (1 - (RESPONSE.indexOf("117") + 3) / RESPONSE.length));
    expect(describeOutline(shownFor({ response: RESPONSE }))).toBe(
      `The outline finds 2 checks and 1 other way. The response first reaches its final answer, 117, with ${rest}% of its text still to come. The answer that it states changes once.`,
    );
  });
});

describe("the bonus by section", () => {
  const sentenceFor = (counts) => {
    const group = groupOf(scoredWith(counts));
    return whySentences(group.traces[0], group).find((sentence) => sentence.includes("outline"));
  };

  it("is each one's share of the kept novelty", () => {
    expect(shownFor(scoredWith([0.1, 0.1, 0.2, 0.1, 0.4, 0.1])).sections.map(({ bonusShare }) => bonusShare)).toEqual(
      [0.2, 0.2, 0.1, 0.4, 0.1].map((share) => expect.closeTo(share, 9)),
    );
  });

  it.each([
    [[0.1, 0.1, 0.05, 0.05, 0.6, 0.1], "(60%) comes from the second check, after the answer was already reached."],
    [[0.1, 0.1, 0.6, 0.05, 0.05, 0.1], "(60%) comes from the first check."],
    [[0.1, 0.1, 0.3, 0.1, 0.3, 0.1], "(60%) comes from checking."],
    [[0.1, 0.1, 0.05, 0.6, 0.05, 0.1], "(60%) comes from trying another way, after the answer was already reached."],
  ])("is told in Why, for %j", (counts, ending) => {
    expect(sentenceFor(counts)).toBe(`By the estimated outline, most of this bonus ${ending}`);
  });

  it("is not told where solving holds most of it", () => {
    expect(sentenceFor([0.4, 0.2, 0.1, 0.1, 0.1, 0.1])).toBeUndefined();
  });
});

describe("the command line", () => {
  const PLAIN = "Twice 60 is 120.\nThe answer is 120";
  const tracesWith = (response) =>
    Array.from({ length: 12 }, (_, at) => ({ group: `g${at}`, prompt: `p${at}`, response, reward: 1 }));

  it("prints a line for each trace, in the order of the file", () => {
    const path = fileOf("mixed.jsonl", [
      { group: "a", prompt: "p", response: RESPONSE },
      { group: "b", prompt: "q", response: "" },
      { group: "a", prompt: "p", response: PLAIN },
    ]);
    const lines = parseLines(merciLens("outline", path, "--json").stdout);
    expect(lines.map(({ index, sections }) => [index, sections.length])).toEqual([
      [1, 5],
      [2, 0],
      [3, 2],
    ]);
    expect(lines[0]).toMatchObject({
      sections: sectionsOf(RESPONSE).map((section) => ({ ...section, bonus_share: null })),
      first_answer: { start: RESPONSE.indexOf("117"), answer: "117" },
      answer_changes: [{ from: "118", answer: "117" }],
    });
    expect(merciLens("outline", path).stdout).toMatch(
      /is an estimate.*Checking 1: Let me double-check.*First answer: 117/s,
    );
  });

  it("gives the overview its curves", () => {
    const path = fileOf("run.merci.jsonl", [scoredWith([0.1, 0.1, 0.2, 0.1, 0.4, 0.1])]);
    expect(
      JSON.parse(merciLens("overview", path, "--json", "--top", "1", "--min-run", "1").stdout).steps[0],
    ).toMatchObject({
      checks: 2,
      other_ways: 1,
      after_answer_share: expect.closeTo(1 - (RESPONSE.indexOf("117") + 3) / RESPONSE.length, 9),
      check_bonus_share: expect.closeTo(0.6, 9),
      other_way_bonus_share: expect.closeTo(0.1, 9),
      answer_bonus_share: expect.closeTo(0.1, 9),
    });
  });

  it("compares checks only where a run has some", () => {
    const [plain, checking] = [
      fileOf("plain.jsonl", tracesWith(PLAIN)),
      fileOf("checking.jsonl", tracesWith(RESPONSE)),
    ];
    expect(merciLens("compare", plain, checking).stdout).toContain(
      "more checks in a trace (an estimated 2.00 against 0.00)",
    );
    expect(merciLens("compare", plain, fileOf("same.jsonl", tracesWith(PLAIN))).stdout).not.toContain(
      "Checks in a trace",
    );
  });
});
