import fc from "fast-check";
import { parquetReadObjects } from "hyparquet";
import { groups } from "d3-array";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { plantedRun, tracesOfLines } from "../../bench/planted-run.mts";
import { findingsOf } from "../../src/features/findings";
import { resolveSettings } from "../../src/method/settings";
import { mean } from "../../src/method/statistics";
import { plainAnswerOf } from "../../src/features/overview/answers";
import { overviewOfRun } from "../../src/features/overview/overview";
import { gramsOf, overlapOf } from "../../src/features/overview/overlap";
import { changedPhrases } from "../../src/features/phrases/phrases";
import { chanceOfHits, discoveries } from "../../src/features/overview/significance";
import { kindsOfTokens, TEXT_KINDS } from "../../src/features/overview/text-kinds";
import { buildRun } from "../../src/runs/run";
import { coreOf } from "../../src/rollouts/chat/question";
import { heatMapOf } from "../../src/features/overview/heat-map";
import { FIRST_VIEW } from "../../src/features/overview/overview-page";
import { fileOf, fresh, merciLens, parseLines } from "../support/files";
import { LAB, measured } from "../support/lab";
import { hasPublished, published, PUBLISHED } from "../support/published";
import { collapsing, questionOf, scoredLines, training, writeDumps } from "../support/training";

const settings = resolveSettings();
const overviewOf = (steps) => overviewOfRun(buildRun("run", tracesOfLines(steps.flat())), settings);
const onsets = (overview) => overview.prompts.map(({ collapse }) => collapse?.step ?? null);
const printed = (...args) => {
  const { status, stdout, stderr } = merciLens(...args, "--json");
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
};
const STEPS = training({ courseOf: collapsing });
const DUMPS = writeDumps(fresh("dumps"), STEPS);

describe("the figures of a step", () => {
  it("are those worked out by hand", () => {
    const line = (group, response, reward, more = {}) => ({ group, prompt: group, step: 3, response, reward, ...more });
    const [step] = printed(
      "overview",
      fileOf([
        line("p", "a b c d e 1", 1, { finish_reason: "stop" }),
        line("p", "a b c d e 1.0", 1, { finish_reason: "stop" }),
        line("q", "u v w x 2", 1, { finish_reason: "stop" }),
        line("q", "u v w x 3", 0, { finish_reason: "length" }),
      ]),
    ).steps;
    expect(step).toMatchObject({
      step: 3,
      groups: 2,
      traces: 4,
      mean_reward: 0.75,
      pass_at_k: { 1: 0.75, 2: 1 },
      no_variance_share: 0.5,
    });
    expect(step).toMatchObject({
      // The trace that was cut off has no answer.
      distinct_answers: 1,
      converged_share: 0.5,
      stuck_share: 0,
      truncated_share: 0.25,
      characters: 10.5,
      mean_bonus: null,
    });
    expect(step.ngram_overlap).toBeCloseTo((3 / 5 + 1 / 3) / 2, 12);
  });

  it("measures overlap as its plain definition does", () => {
    const plainGrams = (text) => {
      const pieces = text.match(/\p{Script=Han}|\p{L}+|\S/gu) ?? [];
      return new Set(
        pieces.slice(0, Math.max(1, pieces.length - 3)).map((_, at) => pieces.slice(at, at + 4).join(" ")),
      );
    };
    const texts = fc
      .array(fc.constantFrom("a", "b", "é", " ", "\n", "1", "+", "中", "😀"), { maxLength: 14 })
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(fc.array(texts, { minLength: 2, maxLength: 16 }), (responses) => {
        const sets = responses.map(plainGrams);
        const pairs = sets.flatMap((a, at) =>
          sets
            .slice(0, at)
            .map((b) =>
              a.size + b.size ? [...a].filter((gram) => b.has(gram)).length / new Set([...a, ...b]).size : 1,
            ),
        );
        expect(overlapOf(responses.map((text) => gramsOf(text)))).toBeCloseTo(mean(pairs), 12);
      }),
    );
  });

  it("takes one number written in several ways for one answer", () => {
    expect(
      ["31", "31.0", "30+1=31", "x = 31.00", "2.50", "310"].map((answer) => plainAnswerOf(String(answer), "math")),
    ).toEqual(["31", "31", "31", "31", "2.5", "310"]);
  });

  it("judges from the text which responses were cut off, and says that it does", () => {
    const lines = ["and so on and", "So it is 4.", "Answer: 4", "\\boxed{4}"].map((ending) => ({
      prompt: "p",
      response: "word ".repeat(80) + ending,
    }));
    expect(printed("overview", fileOf(lines))).toMatchObject({
      truncation_estimated: true,
      steps: [{ step: null, truncated_share: 0.25 }],
    });
  });
});

it("gives Fisher's chance and Benjamini and Hochberg's choice as worked out by hand", () => {
  expect(chanceOfHits(8, 8, 10, 16)).toBeCloseTo(45 / 12870, 10);
  expect(
    discoveries(
      [0.04, 0.001, 0.029, 0.021, 0.5].map((chance) => ({ chance })),
      5,
    ),
  ).toHaveLength(4);
  expect(discoveries([{ chance: 0.02 }], 5)).toEqual([]);
});

describe("a collapse", () => {
  it("is found on each prompt, and the right answer is told from a wrong one", () => {
    const { prompts, summary, warnings } = printed("overview", DUMPS);
    expect(prompts.map(({ prompt }) => prompt)).toEqual([0, 1, 2, 3, 4, 5, 6, 7].map(questionOf));
    expect(prompts.map(({ collapsed_at: step }) => step)).toEqual([null, 5, null, null, 8, null, null, null]);
    expect([prompts[1].collapse, prompts[4].collapse]).toMatchObject([
      { outcome: "wrong", answer: "13" },
      { outcome: "right", answer: "7" },
    ]);
    expect(summary).toContain(
      "Of the 8 prompts, 2 collapsed, the first at step 5: 1 converged on the right answer and 1 got stuck on a wrong answer.",
    );
    expect(warnings).toEqual([]);
  });

  it.each([
    ["recovers", (step) => step >= 3 && step <= 9],
    ["begins at the last step", (step) => step === 12],
    ["was there from the start", () => true],
  ])("is none if it %s", (_, isNarrow) => {
    const overview = overviewOf(training({ courseOf: (_, step) => (isNarrow(step) ? { answer: 13 } : {}) }));
    expect([onsets(overview).filter(Boolean), overview.collapse]).toEqual([[], null]);
  });

  it("is dated for the whole run, whether sudden or gradual", () => {
    const runOf = (onsetOf) =>
      overviewOf(
        training({
          prompts: 20,
          steps: 40,
          words: 4,
          courseOf: (prompt, step) => (step >= onsetOf(prompt) ? { answer: 13 } : {}),
        }),
      ).collapse;
    expect(runOf(() => 17)).toMatchObject({ step: 17, until: 17 });
    const { step, until } = runOf((prompt) => 11 + prompt);
    expect([Math.abs(step - 11), Math.abs(until - 30)].every((miss) => miss <= 2)).toBe(true);
  });

  it("is found where each of many prompts comes up only six times, and the heat map stays small", () => {
    const steps = training({
      prompts: 600,
      steps: 6,
      words: 2,
      courseOf: (prompt, step) => (prompt % 10 === 0 && step >= 4 ? { answer: 13 } : {}),
    });
    const spread = steps.flat().map((line, row) => ({ ...line, step: 30 * (line.step - 1) + (row % 30) + 1 }));
    const overview = overviewOf([spread]);
    const found = overview.prompts.filter(({ collapse }) => collapse);
    expect(found.filter(({ prompt }) => prompt % 10 !== 0).length).toBeLessThanOrEqual(2);
    expect(found.length).toBeGreaterThanOrEqual(57);
    const heat = heatMapOf(overview, FIRST_VIEW);
    expect([heat.columns.length, heat.rows.length, heat.bands.length, heat.total]).toEqual([8, 20, 30, 600]);
    expect(heat.rows.every(({ status, label }) => status.startsWith("stuck on 13") && label.startsWith("Puzzle"))).toBe(
      true,
    );
    expect(heatMapOf(overview, { ...FIRST_VIEW, search: "puzzle b27:" }).rows.map(({ prompt }) => prompt)).toEqual([
      27,
    ]);
  });

  it("leads a comparison, which lists every prompt's answers", () => {
    const healthy = writeDumps(fresh("healthy"), training({ seed: 1 }));
    expect(merciLens("compare", healthy, DUMPS).stdout).toContain(
      "In dumps, 2 of 8 prompts collapsed, from step 5: 1 converged on the right answer and 1 got stuck on a wrong answer.",
    );
    const { prompts } = printed("compare", healthy, DUMPS, "--step", "12");
    expect(prompts).toHaveLength(8);
    expect(prompts.find(({ question }) => question === questionOf(1)).runs[1].answers).toEqual([
      { answer: "13", count: 8, right: 0 },
    ]);
  });

  it("is found between two checkpoints that have no steps", () => {
    const [before, after] = [{}, { courseOf: (prompt) => (prompt < 3 ? { answer: 13 } : {}), seed: 1 }].map((more) =>
      fileOf(
        training({ prompts: 7, steps: 1, size: 32, ...more })[0].map(({ input, output, score }) => ({
          prompt: input,
          response: output,
          reward: score,
        })),
      ),
    );
    expect(
      printed("compare", before, after).prompts.map(({ runs }) => runs.map(({ collapse }) => collapse?.outcome)),
    ).toEqual([...Array(3).fill([undefined, "wrong"]), ...Array(4).fill([undefined, undefined])]);
  });
});

describe("dumps that DAPO has filtered", () => {
  const kept = training({ prompts: 16, courseOf: collapsing }).map((lines) =>
    groups(lines, ({ input }) => input).flatMap(([, same]) =>
      new Set(same.map(({ score }) => score)).size > 1 ? same : [],
    ),
  );
  const filtered = writeDumps(fresh("filtered"), kept);

  it("are named as such, beside the figures that they bend", () => {
    const { filtered: isFiltered, warnings, summary } = printed("overview", filtered);
    expect([isFiltered, warnings]).toEqual([true, [expect.stringContaining("validation dumps")]]);
    expect(summary.join(" ")).not.toMatch(/pass@8|none collapsed/);
    expect(merciLens("overview", filtered).stdout).toContain("pass@8 (filtered)");
    expect(merciLens("compare", filtered, filtered).stdout).toMatch(/pass@8 \(filtered\) +1.000 +1.000/);
    expect(merciLens("explain", fileOf(scoredLines(kept)), "--findings").stdout).toContain("pass@8 1.000 (filtered)");
  });

  it("are told by right and wrong, where a length penalty makes all rewards differ", () => {
    const penalised = kept.flat().map((line, at) => ({ ...line, acc: line.score === 1, score: line.score - at / 1e4 }));
    expect(printed("overview", fileOf(penalised)).filtered).toBe(true);
  });
});

describe("one prompt through training", () => {
  it("has its answers' shares, and the approaches that vanished", () => {
    const {
      collapsed_at: step,
      groups: own,
      answers,
      approaches,
    } = printed("overview", DUMPS, "--prompt", "puzzle b1:");
    expect([step, own.length]).toEqual([5, 12]);
    const stuck = STEPS.map(
      (lines) => lines.filter(({ input, output }) => input.includes("B1:") && output.endsWith("{13}.")).length / 8,
    );
    expect(answers.find(({ answer }) => answer === "13").steps.map(({ share }) => share)).toEqual(stuck);
    expect(approaches[0]).toMatchObject({
      name: expect.stringMatching(/113, 213/),
      traces: 8 * stuck.reduce((a, b) => a + b),
      vanished_at: null,
    });
    expect(approaches.find(({ name }) => name.includes("107"))).toMatchObject({ right_share: 1, vanished_at: 5 });
  });

  it("gives its groups their label, unless they have a name of their own", () => {
    const run = buildRun("run", [
      ...tracesOfLines(STEPS[0]),
      { group: "pencils", prompt: "How many?", response: "" },
      { group: "17", response: "" },
    ]);
    expect(run.groups.map(({ label }) => label).slice(-3)).toEqual([expect.stringContaining("Puzzle H7"), null, null]);
  });

  it.each([
    [["--prompt", "puzzle"], "8 prompts contain “puzzle”"],
    [["--prompt", "zebra"], "No prompt contains “zebra”"],
    [["--before", "1-6", "--after", "6-9"], "overlap"],
    [["--after", "40-50"], "There is no step from 40 to 50. The run has steps from 1 to 12."],
    [["--before", "9-3"], "Write a step or a range"],
    [["--steps", "3", "--changes"], "fewer than two steps"],
  ])("refuses %j with its cause", (flags, cause) => {
    expect(merciLens("overview", DUMPS, ...flags)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });
});

describe("what changed", () => {
  it("is the planted phrase and no other, with an example that has it", () => {
    const { changed_phrases: changed } = printed("overview", DUMPS, "--before", "1-6", "--after", "7-12");
    expect([changed.more_common, changed.less_common]).toMatchObject([
      [{ phrase: "wait", before: 0, after: 1 }],
      [{ phrase: "first", before: 1, after: 0 }],
    ]);
    expect(STEPS.flat()[changed.more_common[0].examples[0].index - 1].output).toMatch(/^Wait/);
  });

  const pairsOf = (before, after) =>
    Array.from({ length: 12 }, (_, prompt) =>
      [before, after].map((textOf) =>
        Array.from({ length: 10 }, (_, trace) => ({ trace, text: textOf(prompt, trace), question: "" })),
      ),
    );

  it("merges the phrases of one sentence", () => {
    const { rising, found } = changedPhrases(
      pairsOf(
        () => "Done.",
        (_, trace) => (trace < 7 ? "Let me double check this result. Done." : "Done."),
      ),
    );
    // Of its 15 phrases, "me" and "this" are function words.
    expect(found).toBe(13);
    expect(rising).toMatchObject([{ phrase: "let me double", shares: [0, expect.closeTo(0.7)] }]);
  });

  it("is not what changed on one prompt alone", () => {
    expect(
      changedPhrases(
        pairsOf(
          () => "Done.",
          (prompt) => (prompt === 0 ? "By symmetry. Done." : "Done."),
        ),
      ).found,
    ).toBe(0);
  });
});

describe("what the bonus pays for", () => {
  it("tells the kinds of text apart", () => {
    const tokens = [
      "<think>",
      "It",
      " costs",
      " $",
      "5",
      " or",
      " $",
      "6",
      ".",
      " So",
      " \\(",
      "x",
      " 2",
      "\\)",
      " =",
      "\n",
      "```py\n",
      "3",
      "\n```",
    ];
    expect([...kindsOfTokens(tokens)].map((kind) => TEXT_KINDS[kind][0]).join("")).toBe("tpppnppnppmmnmmpccc");
  });

  it("splits the bonus by each kind's part of Σu, and names the best-paid span", () => {
    const { bonus, steps } = printed("overview", fileOf(LAB.slice(0, 4)), "--top", "0.5", "--no-code-filter");
    const [first] = parseLines(
      merciLens("explain", fileOf(LAB.slice(0, 4)), "--json", "--top", "0.5", "--no-code-filter").stdout,
    );
    expect(bonus.share_by_kind.code).toBeCloseTo((first.bonus * (3.3 / 7.5)) / (first.bonus + 0.9), 9);
    expect(steps[0].mean_bonus).toBeCloseTo((first.bonus + 0.9) / 4, 9);
    expect(bonus.best_paid).toMatchObject([
      {
        text: "```python↵x = 1↵",
        index: 1,
        start: 5,
        end: 8,
        gain: expect.closeTo(((first.shaped - first.advantage) * 3.3) / 7.5, 9),
      },
    ]);
    expect(bonus.right_if_novel).toEqual({ novel: 0.5, others: 0.5, interval: null, prompts: 1 });
  });

  it("flags word salad that comes with a right answer", () => {
    const salad =
      "velvet quantum giraffe borrows opera nickel sprint lantern maple orbit thunder pickle gravel mosaic violin ladder comet walnut harbour ribbon saddle meadow";
    const prose =
      "We add the two numbers and then we take away the rest of them so that what is left in the box is the answer to the question";
    const line = (text, u, reward) =>
      measured([...`${text} 4`.split(/(?= )/).map((word) => [word, u])], {
        group: "g",
        prompt: "What is 2 + 2?",
        reward,
      });
    const kinds = (first) =>
      findingsOf(
        buildRun("run", [line(first, 0.9, 1), line(prose, 0.2, 1), line(prose, 0.2, 0)]),
        settings,
      ).findings.find(({ kind }) => kind === "word-salad");
    expect(kinds(salad)).toMatchObject({
      cases: [{ trace: 0, range: { start: 0 } }],
      effect: expect.closeTo(0.2887, 3),
    });
    expect(
      kinds(
        "If one pictures a velvet giraffe that borrows a ladder from the opera, then it is plain that each of its four legs has a rung",
      ),
    ).toBeUndefined();
  });
});

describe("taking it with you", () => {
  const run = fileOf(scoredLines(STEPS), "run.merci.jsonl");
  const whole = parseLines(merciLens("explain", run, "--json").stdout);

  it("explains the chosen steps and groups as the whole run does", () => {
    const explained = (...flags) => parseLines(merciLens("explain", run, "--json", ...flags).stdout);
    expect(explained("--steps", "2,11-")).toEqual(whole.filter(({ step }) => step === 2 || step >= 11));
    expect(explained("--groups", whole[70].group, "--why")).toMatchObject(
      whole.filter(({ group }) => group === whole[70].group),
    );
    expect(merciLens("explain", run, "--steps", "2", "--csv").stdout.trim().split("\n")).toHaveLength(65);
    expect(merciLens("explain", run, "--steps", "2", "--trace", "1").stderr).toContain(
      "Trace 1 is not in the chosen steps",
    );
  });

  it("writes Parquet tables with the commands' figures, and replaces none unasked", async () => {
    const out = fresh("tables");
    expect(merciLens("export", run, "--out", out, "--text").status).toBe(0);
    const [traces, own, steps] = await Promise.all(
      ["traces", "groups", "steps"].map((name) =>
        parquetReadObjects({ file: new Uint8Array(readFileSync(join(out, `${name}.parquet`))).buffer }),
      ),
    );
    const figures = ({ index, step, group, bonus, shaped, correct }) => ({
      index,
      step,
      group,
      bonus,
      shaped,
      correct,
    });
    expect(traces.map(figures).sort((a, b) => a.index - b.index)).toEqual(whole.map(figures));
    expect(traces.every(({ index, response }) => response === STEPS.flat()[index - 1].output)).toBe(true);
    expect(own[1]).toMatchObject({ prompt: questionOf(1), prompt_id: 2, collapsed_at: 5, traces: 8 });
    expect(steps.map((step) => step.pass_at_8)).toEqual(
      printed("overview", run).steps.map((step) => step.pass_at_k[8]),
    );
    expect(merciLens("export", run, "--out", out).stderr).toContain("exists already");
    expect([merciLens("export", run, "--out", run).stderr, existsSync(run)]).toEqual([
      expect.stringContaining("is a file"),
      true,
    ]);
  });
});

describe.runIf(hasPublished("the overview's tests on published rollouts"))("on the Llama answers", () => {
  it("finds planted collapses, and none where there is none", async () => {
    const pools = groups(await published("llama3b_amc23_all_step800.json"), ({ group }) => group).map(
      ([, same]) => same,
    );
    for (const [seed, collapsed] of [4, 4, 0, 0].entries()) {
      const { lines, onsets: planted } = plantedRun(pools, { seed: 500 + seed, collapsed });
      const overview = overviewOf([lines]);
      const found = overview.prompts
        .filter(({ collapse }) => collapse)
        .map(({ text, collapse }) => [text, collapse.step]);
      expect(new Map(found)).toEqual(new Map([...planted].map(([prompt, step]) => [coreOf({ prompt }), step])));
      expect(overview.collapse !== null).toBe(collapsed > 0);
    }
  });

  it("finds that “therefore” gave way to “however”", () => {
    const { changed_phrases: changed } = printed(
      "compare",
      ...[400, 800].map((step) => join(PUBLISHED, `llama3b_amc23_all_step${step}.json`)),
    );
    expect([changed.less_common[0], changed.more_common[0]]).toMatchObject([
      { phrase: "therefore", before: expect.closeTo(0.6, 2), after: expect.closeTo(0.41, 2) },
      { phrase: "however", before: expect.closeTo(0.22, 2), after: expect.closeTo(0.39, 2) },
    ]);
  });
});
