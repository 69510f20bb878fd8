import { range } from "d3-array";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compareRuns } from "../../src/features/compare/comparison";
import { digestRun } from "../../src/features/compare/digest";
import { resolveSettings } from "../../src/method/settings";
import { describeAnswers } from "../../src/features/overview/answers";
import { buildRun } from "../../src/runs/run";
import { comparisonAsMarkdown, tracesInMarkdown } from "../../src/features/compare/comparison-markdown";
import { changeCells, changedPrompts } from "../../src/features/compare/wording";
import { paragraphOf } from "../../src/features/compare/paragraph";
import { merciLens, ROOT } from "../support/files";
import { hasPublished, PUBLISHED } from "../support/published";

const compare = (a, b, names = ["old", "new"]) =>
  compareRuns([a, b].map((lines, side) => digestRun(buildRun(names[side], lines), resolveSettings({}))));
const printed = (...files) => JSON.parse(merciLens("compare", ...files, "--json").stdout);
const faultsOf = ({ broken }) => broken.map((one) => one && one.faults.map(({ kind }) => kind));

const REASONS = [
  "Count the crates in each row.",
  "Multiply by what one holds.",
  "A rough guess agrees.",
  "Nothing is left over.",
];
const reasoning = (trace) =>
  range(3)
    .map((at) => REASONS[(trace + at) % 4])
    .join(" ");

/** A run in which half of each group is right, unless `change` gives other fields for a trace. */
const runOf = (change = () => ({}), { prompts = 10, size = 8, step = undefined } = {}) =>
  range(prompts).flatMap((prompt) =>
    range(size).map((trace) => {
      const given = trace % 2 === 0 ? 7 : 10 + trace;
      return {
        ...{ group: `g${prompt}`, prompt: `Stall ${prompt}?`, step, answer: "7", reward: Number(given === 7) },
        response: `${reasoning(trace)}</think> <answer>${given}</answer>`,
        ...change({ prompt, trace, given }),
      };
    }),
  );
const looping = () => ({ response: "Count the crates in each row again. ".repeat(60), reward: 0 });

describe("a broken side", () => {
  it("is the one that guesses, and the one that learnt has not collapsed", () => {
    const files = ["learnt", "guesses"].map((name) =>
      join(ROOT, "test/fixtures/cases/failures/compare_pair", `${name}.jsonl`),
    );
    for (const order of [files, files.toReversed()]) {
      const { summary, runs, labels, prompts } = printed(...order);
      expect(summary[0]).toMatch(
        /^guesses looks broken: it answers with next to no reasoning \(a median of 2 characters/,
      );
      expect(labels.filter((_, side) => runs[side].broken)).toEqual(["guesses"]);
      expect(prompts.flatMap((prompt) => prompt.runs.filter(({ collapse }) => collapse))).toEqual([]);
    }
    expect(merciLens("compare", ...files).stdout).toMatch(/groups\n\nguesses looks broken/);
  });

  it.each([
    ["loops", looping],
    ["empty", () => ({ response: "", reward: 0 })],
    ["cut-off", ({ trace }) => trace > 2 && { response: reasoning(trace), finish_reason: "length", reward: 0 }],
    [
      "off-format",
      ({ trace, given }) => ({ response: `${reasoning(trace)}</think> <answer>${given}</answer.`, reward: 0 }),
    ],
    ["right-unpaid", () => ({ reward: 0 })],
    ["wrong-paid", () => ({ reward: 1 })],
  ])("is found by the fault %s", (kind, change) => {
    const [sound, broken] = faultsOf(compare(runOf(), runOf(change)));
    expect([sound, broken[0]]).toEqual([null, kind]);
  });

  it("is found among prompts that the other side was not asked", () => {
    const elsewhere = runOf(({ prompt }) => prompt > 0 && { ...looping(), prompt: `Barn ${prompt}?` });
    expect(paragraphOf(compare(runOf(), elsewhere)).join(" ")).toMatch(
      /^new looks broken: 90% of its responses loop .* The paired groups show no difference/,
    );
  });

  it("may have the higher reward, if that is hacked", () => {
    const hacked = runOf(({ prompt, trace }) => {
      const given = prompt < 5 && trace === 0 ? 7 : 20 + trace;
      return {
        response: `${reasoning(trace)}</think> <answer>${given}</answer>`,
        reward: trace === 1 || trace > 5 ? 1.2 : 1.9,
      };
    });
    expect(faultsOf(compare(runOf(), hacked))).toEqual([null, ["wrong-paid"]]);
  });

  it.runIf(hasPublished("the broken side of two published runs"))("is the published run that failed", () => {
    const opening = (...names) => printed(...names.map((name) => join(PUBLISHED, "runs", name))).summary.join(" ");
    expect(opening("healthy_short", "sixteen_epochs")).toMatch(/^sixteen_epochs looks broken .* are garbled/);
    expect(opening("no_clip", "healthy")).toMatch(
      /^no_clip looks broken .* lacking “<\/answer>”.* On the 11 prompts that the runs share/,
    );
    expect(opening("healthy", "healthy_short")).not.toContain("broken");
  });

  it("may be both", () => {
    expect(faultsOf(compare(runOf(looping), runOf(looping)))).toEqual([["loops"], ["loops"]]);
  });

  it.each([
    [
      "is only worse",
      ({ trace }) => trace > 0 && { response: `${reasoning(trace)}</think> <answer>${20 + trace}</answer>`, reward: 0 },
    ],
    ["is brief and as often right", ({ given }) => ({ response: `</think> <answer>${given}</answer>` })],
    ["is paid for another format", ({ trace, given }) => ({ response: `${reasoning(trace)} \\boxed{${given}}` })],
    ["loops on one prompt", ({ prompt }) => prompt === 0 && looping()],
  ])("is not one that %s", (_, change) => expect(faultsOf(compare(runOf(), runOf(change)))).toEqual([null, null]));

  it("is found at the end of a training, with a trace that shows it", () => {
    const training = (brokenFrom) =>
      range(1, 21).flatMap((step) => runOf(step >= brokenFrom ? looping : undefined, { prompts: 4, step }));
    const late = training(19);
    const comparison = compare(training(Infinity), late);
    expect(paragraphOf(comparison)[0]).toMatch(
      /^new looks broken by the end \(steps 19 to 20\): 100% of its responses loop \(0% in old\)/,
    );
    expect(paragraphOf(comparison)).toContain("At steps 19 to 20 it is 50% and 0%.");
    expect(late[comparison.broken[1].traces[1]].step).toBe(19);
  });
});

describe("the prompts whose accuracy changed", () => {
  const withRight = (counts, prompts = ["Stall 0?"]) =>
    runOf(
      ({ prompt, trace }) => {
        const reward = Number(trace < counts[prompt]);
        return { prompt: prompts[prompt] ?? `Stall ${prompt}?`, reward, response: `It is ${reward ? 7 : 9}.` };
      },
      { prompts: counts.length, size: 50 },
    );
  const [before, after] = [
    [1, 12, 19, 30, 1, 25, 0, 0],
    [0, 23, 2, 30, 0, 24, 1, 0],
  ];

  it("are ranked by their test, and a fluke is not among them", () => {
    const [first, second] = [withRight(before), withRight(after)];
    const changed = changedPrompts(compare(first, second));
    expect(changed.map(changeCells)).toEqual([
      ["Stall 2?", "19 of 50", "2 of 50", "lower"],
      ["Stall 1?", "12 of 50", "23 of 50", "higher, maybe by chance"],
    ]);
    const [a, b] = changed[0].accuracy.traces;
    expect([first[a].reward, second[b].reward]).toEqual([1, 0]);
  });

  it("are not said to be none where a group is too small to show one", () => {
    const said = (size) => {
      const [a, b] = [undefined, ({ trace }) => trace === 0 && { reward: 0 }].map((change) => runOf(change, { size }));
      return paragraphOf(compare(a, b)).join(" ");
    };
    expect(said(16)).toContain("On no single prompt");
    expect(said(4)).not.toContain("single prompt");
  });

  it("are linked in the Markdown, where users' text stays text", () => {
    const prompts = ["a", "b", "[x](http://e.org) | <b>$y$</b>\n# *z*"];
    const comparison = compare(withRight(before, prompts), withRight(after, prompts), ["o_ld", "*new*"]);
    const markdown = comparisonAsMarkdown(comparison, (side, trace) => `app://trace?run=(${side})&trace=${trace}`);
    const text = String.raw`\[x\](http\://e.org) \| \<b\>\$y\$\</b\> \# \*z\*`;
    expect(markdown.split("\n")[0]).toContain(`from 19 of 50 right to 2 of 50 on “${text}”`);
    expect(markdown).toContain(
      String.raw`| ${text} | 19 of 50 | 2 of 50 | lower | [o\_ld](app://trace?run=%280%29&trace=100), [\*new\*](app://trace?run=%281%29&trace=102) |`,
    );
    expect(tracesInMarkdown(comparison, 1)).toEqual([102, 50]);
  });

  it.runIf(hasPublished("the paragraph on the published checkpoints"))(
    "lead with the real fall in the Llama files",
    () => {
      const { summary, runs, prompts } = printed(
        ...[400, 800].map((step) => join(PUBLISHED, `llama3b_amc23_all_step${step}.json`)),
      );
      const changed = prompts.filter(({ accuracy_change: change }) => change.stands_out);
      expect(changed[0].runs.map(({ right }) => right)).toEqual([19, 2]);
      expect(summary.join(" ")).toMatch(
        /^On 40 prompts, accuracy is 14.4% .* may be chance .*from 19 of 50 right to 2 of 50/,
      );
      expect(runs.map(({ broken }) => broken)).toEqual([null, null]);
    },
  );
});

it("gives the shares that are cut off and that keep the format", () => {
  const cut = runOf(({ trace }) =>
    trace === 1 ? { response: "Count the", finish_reason: "length" } : { finish_reason: "stop" },
  );
  const comparison = compare(
    runOf(() => ({ finish_reason: "stop" })),
    cut,
  );
  expect(paragraphOf(comparison).at(-1)).toContain(
    "new has more responses cut off (12.5% against 0%), fewer responses that keep the format (87.5% against 100%)",
  );
});

it("ticks an answer only if all of its traces are right", () => {
  const answers = [
    ["27", 5, 5, 0, 0],
    ["3", 4, 3, 5, 1],
    ["8", 2, 0, 9, 0],
  ];
  expect(describeAnswers(answers)).toBe("27 ×5 ✓, 3 ×4 (3 right), 8 ×2");
});
