import { range } from "d3-array";
import { appendFileSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { worded } from "../../src/common/remedies";
import { compareRuns } from "../../src/features/compare/comparison";
import { digestRun } from "../../src/features/compare/digest";
import { findingsOf } from "../../src/features/findings";
import { surveyOf } from "../../src/features/table/survey";
import { resolveSettings } from "../../src/method/settings";
import { overviewOfRun } from "../../src/features/overview/overview";
import { analyseGroup } from "../../src/runs/analysis";
import { factsOfTrace } from "../../src/runs/outcome/facts";
import { buildRun, partOf } from "../../src/runs/run";
import { StoredRun, withRun } from "../../src/runs/stored-run";
import { importTraces } from "../../src/rollouts/import";
import { drawnCurves } from "../../src/features/overview/overview-page";
import { findingsPage } from "../../src/features/inspector/run-pages";
import { sentencesOf } from "../../src/features/overview/wording";
import { describeRightRules } from "../../src/runs/outcome/wording";
import { fileOf, fixture, linesOf, merciLens, parseLines } from "../support/files";
import { measured, words } from "../support/lab";
import { hasPublished, published, PUBLISHED } from "../support/published";

const settings = resolveSettings();
const caseOf = (name) => fixture("cases/outcomes", name);
const overviewAt = (path) => withRun([path], {}, expect.unreachable, (run) => overviewOfRun(run, settings));
const curve = (overview, key) => overview.steps.map(({ values }) => values[key]);
const said = (overview) => sentencesOf(overview).join(" ");

/** Six prompts with four traces each, of which 1, 2 or 3 are right: half in all. */
function lines(fieldsOf, step = 1) {
  return range(6).flatMap((prompt) =>
    range(4).map((at) => {
      const isRight = at <= prompt % 3;
      const response = `Step ${"abcd"[at]}.\nAnswer: ${isRight ? prompt : 50 + at}`;
      const shared = { group: `g${prompt}`, prompt: `Sum ${prompt}?`, step, answer: String(prompt), response };
      return { ...shared, ...fieldsOf(isRight, at, prompt) };
    }),
  );
}
const penalised = (isRight, at) => ({ reward: (isRight ? 1 : -1) - 0.1 * (at + 1) });
const runOf = (fieldsOf) => buildRun("run", lines(fieldsOf));

describe("where right comes from", () => {
  const parts = (rewards) => ({ rewards, reward: Object.values(rewards).reduce((a, b) => a + b), answer: undefined });

  it.each([
    ["a verdict, before the reward", (right) => ({ correct: right, reward: 1 }), "verdict"],
    ["a part", (right) => parts({ format_reward: 1, accuracy_reward: Number(right) }), "part"],
    ["a part that pays 2", (right) => parts({ int_reward_func: 1, correctness_reward_func: 2 * right }), "part"],
    ["a part with partial credit", (right, at) => parts({ accuracy: right ? 1 : at / 10, length: 1 }), "part"],
    ["a part in a field of its own", (right) => ({ reward: 1 + right, answerReward: Number(right) }), "part"],
    ["rewards of 0 and 1", (right) => ({ reward: Number(right) }), "reward"],
    ["rewards of −1 and 1", (right) => ({ reward: right ? 1 : -1 }), "reward"],
    [
      "verdicts with partial credit between them",
      (right, at) => (right ? { reward: 1, correct: true } : at > 2 ? { reward: 0, correct: false } : { reward: 0.05 }),
      "reward",
    ],
    ["the grader, under a length penalty", penalised, "grader"],
    ["the grader, for a sum", (right, at) => ({ reward: 2 * right + (at % 2) }), "grader"],
    ["the grader, for a scaled reward", (right) => ({ reward: right ? 0.9 : 0.1 }), "grader"],
  ])("is %s", (_, fieldsOf, source) => {
    const overview = overviewOfRun(runOf(fieldsOf), settings);
    expect([overview.rightRule.source, curve(overview, "pass@1")]).toEqual([source, [0.5]]);
  });

  it.each([
    ["a penalised reward with no expected answer", (...of) => ({ ...penalised(...of), answer: undefined })],
    ["rewards that ignore the answer", (_, at) => ({ reward: 1.5 * (at % 2) })],
    ["a reward for the format alone", (_, at) => parts({ format_reward: at % 2 })],
    ["a part for the answer's format", (_, at) => parts({ correct_format_reward: at % 2, helpful: 0.3 })],
    ["a part that is no verdict", (_, at) => parts({ accuracy_reward: 1.1 * at })],
    [
      "a mix with tasks that the grader cannot judge",
      (right, _, prompt) => ({ reward: 2 * right, ...(prompt > 2 && { answer: "assert f(1)" }) }),
    ],
  ])("is unknown for %s", (_, fieldsOf) => {
    const overview = overviewOfRun(runOf(fieldsOf), settings);
    expect([overview.rightRule.source, curve(overview, "pass@1")]).toEqual(["unknown", [null]]);
    expect(said(overview)).toMatch(/there is no pass@k\. To settle it/);
  });

  it("is the user's threshold, for the traces with no verdict", () => {
    const run = runOf((right, at, prompt) => ({ reward: at, ...(prompt === 0 && { correct: false }) }));
    const overview = overviewOfRun(run, resolveSettings({ correctAt: 3 }));
    expect(curve(overview, "pass@1")[0]).toBeCloseTo(5 / 24, 12);
    expect(said(overview)).toMatch(/with no verdict in the file counts as right if its reward is at least 3/);
  });

  it("is decided for the whole run, and holds in a part of it and in a single group", () => {
    const run = buildRun("run", [...lines((right) => ({ reward: right ? 1 : -1 }), 1), ...lines(penalised, 2)]);
    expect(overviewOfRun(partOf(run, run.groups.slice(0, 6)), settings).rightRule.source).toBe("grader");
    const last = run.groups.at(-1);
    for (const { traces } of [analyseGroup(run.load(last), settings), surveyOf(run, last, settings)])
      expect(traces.map(({ right }) => right)).toEqual([true, true, true, false]);
  });

  it("is the same for a large run, whose files are summed up apart and then cached", () => {
    const padded = (line) => ({ ...line, response: "Carry on. ".repeat(5000) + line.response });
    const files = [lines((right) => ({ reward: right ? 1 : -1 }), 1), lines(penalised, 2)].map((own) =>
      fileOf(own.map(padded)),
    );
    for (let time = 0; time < 2; time++) {
      const { right_from, steps } = JSON.parse(merciLens("overview", ...files, "--json").stdout);
      expect([right_from.source, ...steps.map(({ pass_at_k }) => pass_at_k[1])]).toEqual(["grader", 0.5, 0.5]);
    }
  });
});

describe("a comparison", () => {
  function compared(first, second, under = settings) {
    const { figures, rightRules } = compareRuns([first, second].map((one) => digestRun(runOf(one), under)));
    const passes = figures.find(({ key }) => key === "pass@1")?.values;
    return { passes, sentence: describeRightRules(rightRules, ["a", "b"]) };
  }
  /** The trainer's grader accepts one answer that ours does not. */
  const logged = (right, at, prompt) => ({ ...penalised(right, at), correct: right || (at === 3 && prompt === 0) });

  it("does not favour the side that logs its verdicts", () => {
    for (const { passes, sentence } of [compared(logged, penalised), compared(penalised, logged)]) {
      expect(passes).toEqual([0.5, 0.5]);
      expect(sentence).toMatch(/^A trace of either run counts as right if our grader/);
    }
  });

  it("grades a side whose rewards have broken down, if the other's show that the grader suits the task", () => {
    expect(compared(penalised, (_, at) => ({ reward: -1 - (at % 2) / 10 })).passes).toEqual([0.5, 0.5]);
  });

  it("applies the user's threshold to both sides", () => {
    expect(compared(logged, penalised, resolveSettings({ correctAt: 0.85 })).passes).toEqual([0.25, 0.25]);
  });

  it("says so where no one rule fits both sides", () => {
    const bare =
      (fieldsOf) =>
      (...of) => ({ ...fieldsOf(...of), answer: undefined });
    const binary = (right) => ({ reward: Number(right) });
    expect(compared(bare(logged), bare(binary)).sentence).toMatch(/No one rule can judge both runs/);
    expect(compared(bare(logged), bare(penalised)).passes).toBeUndefined();
  });
});

describe("verl's dumps", () => {
  it("show a rising accuracy under DAPO's length penalty", async () => {
    const overview = await overviewAt(caseOf("dapo_overlong"));
    expect(curve(overview, "pass@1").at(-1)).toBeCloseTo(0.8125, 12);
    expect(said(overview)).toContain("pass@1 went from 0.50 to 0.81");
    expect(drawnCurves(overview).map(({ key }) => key)).toContain("pass@1");
  });

  it("have a validation's reward in reward", async () => {
    expect(curve(await overviewAt(caseOf("verl_validation")), "mean_reward")[0]).toBeCloseTo(-0.1125, 12);
  });

  it("do not count padding", async () => {
    expect((await overviewAt(caseOf("verl_padding"))).steps[0].traces).toBe(32);
  });

  it("count a session once, by its last output", async () => {
    const overview = await overviewAt(caseOf("verl_sessions"));
    expect(overview.groups.map(({ summary }) => summary.size)).toEqual([4, 4]);
    expect(curve(overview, "mean_reward")).toEqual([0.5]);
  });

  it("count a session once when a growing dump stops in the middle of it", async () => {
    const text = readFileSync(caseOf("verl_sessions/5.jsonl"), "utf8");
    const cut = text.lastIndexOf("_2_2");
    const path = fileOf(text.slice(0, cut));
    const stored = new StoredRun([path], { following: true }, () => {});
    await stored.read();
    appendFileSync(path, text.slice(cut));
    await stored.read();
    expect(stored.run.groups.map(({ members }) => members.length)).toEqual([4, 4]);
    stored.close();
  });

  it("are read rightly as verl's own writer leaves them", async () => {
    const overview = await overviewAt(fixture("formats/verl-0.9"));
    expect(overview.steps.map(({ traces }) => traces)).toEqual([16, 16, 16]);
    expect(curve(overview, "pass@1")).toEqual([6 / 16, 10 / 16, 11 / 16]);
    expect(overview.prompts.map(({ text }) => text)).toEqual(
      expect.arrayContaining([2, 3, 4, 5].map((times) => `What is 12 times ${times}?`)),
    );
  });
});

describe("TRL's logs", () => {
  it("are not right for earning the format's reward", async () => {
    const overview = await overviewAt(caseOf("trl_format_hack"));
    expect(curve(overview, "pass@1").slice(6)).toEqual(Array(6).fill(0));
    expect(Math.min(...curve(overview, "pass@1").slice(0, 6))).toBeGreaterThan(0);
    expect(said(overview)).toMatch(/“accuracy_reward” is 1/);
    expect(said(overview)).not.toMatch(/converged on the right/);
  });

  it("get advice that weighs only the reward functions", async () => {
    const warnings = [];
    const [{ trace }] = await importTraces([caseOf("trl_extra_columns")], {}, (text) =>
      warnings.push(worded(text, "terminal")),
    );
    expect(warnings).toEqual([expect.stringMatching(/--reward-weights accuracy_reward=1,format_reward=1\.$/)]);
    expect(trace).toMatchObject({ reward: 2, answer: "33" });
  });

  it("do not add the expected answer to rewards that are not named as such", async () => {
    const rows = [1, 0].map((accuracy) => ({ step: 1, prompt: "p", completion: "c", accuracy, gold: 3.5 }));
    const traces = await importTraces([fileOf(rows)], {}, () => {});
    expect(traces.map(({ trace }) => trace.reward)).toEqual([1, 0]);
  });
});

describe("a sentence claims only what was measured", () => {
  it("a right answer that earns nothing is not a wrong one", async () => {
    const overview = await overviewAt(caseOf("broken_tag.jsonl"));
    expect(curve(overview, "unrewarded_share")).toEqual([...Array(10).fill(0), ...Array(10).fill(1)]);
    expect(Math.max(...curve(overview, "stuck_share"))).toBe(0);
    expect(overview.prompts.map(({ collapse }) => collapse.outcome)).toEqual(Array(4).fill("unrewarded"));
    expect(said(overview)).toMatch(/the right answer but earn nothing/);
    expect(said(overview)).not.toMatch(/wrong answer/);
  });

  it("nor is it one that the bonus wrongly favours", () => {
    const favoured = (answer) => {
      const line = (u, reward) => measured([...words(30, u), [" 7", u]], { group: "g", reward, answer });
      const { findings } = findingsOf(buildRun("run", [line(0.9, 0), line(0.1, 1)]), settings);
      return findings.some(({ kind }) => kind === "wrong-favoured");
    };
    expect([favoured("8"), favoured("7")]).toEqual([true, false]);
  });

  it("having no answer is not agreeing", async () => {
    const overview = await overviewAt(caseOf("no_answer_counts_as_agreed.jsonl"));
    for (const key of ["stuck_share", "converged_share"]) expect(curve(overview, key)).toEqual([0, 0]);
  });

  it.each([1, 2])("groups of %i at three steps cannot show that no prompt collapsed", (size) => {
    const all = [1, 2, 3].flatMap((step) => lines(penalised, step).filter((_, at) => at % 4 >= 4 - size));
    const overview = overviewOfRun(buildRun("run", all), settings);
    expect(said(overview)).not.toMatch(/none collapsed/);
    expect(overview.prompts.some(({ isTested }) => isTested)).toBe(false);
  });

  it("an unscored run has no findings on the bonus", () => {
    const run = runOf(() => ({ reward: 1 }));
    expect(findingsPage(run, settings)).toMatchObject({ isScored: false, findings: [] });
  });

  it("an agent's last number is no answer, unless the task expects one", () => {
    const turns = ["assistant", "tool", "assistant"].map((role) => ({ role, length: 5 }));
    const episode = { group: "g", response: "You are on flight 204.", merci: { turns } };
    expect(factsOfTrace(episode, "math").finalAnswer).toBeNull();
    expect(factsOfTrace({ ...episode, answer: "204" }, "math").matchesExpected).toBe(true);
  });
});

describe("grade", () => {
  const graded = (name) => parseLines(merciLens("grade", caseOf(name)).stdout);

  it("takes ground_truth as the expected answer", () => {
    expect(graded("ground_truth.jsonl").map(({ reward }) => reward)).toEqual([1, 0]);
  });

  it("takes a final Answer line, and no number from a cut-off response or a list of guesses", () => {
    const expected = linesOf(caseOf("grading.jsonl")).map(({ right }) => right);
    expect(graded("grading.jsonl").map(({ correct }) => correct)).toEqual(expected);
  });

  it.each([
    [{ gold: 36 }, "36"],
    [{ Expected_Answer: ["36"] }, "36"],
    [{ reward_model: { ground_truth: "36" } }, "36"],
    [{ solution: "Twelve times three is \\boxed{36}." }, "Twelve times three is \\boxed{36}."],
    [{ solution: "Add the three crates, and see what you get." }, undefined],
    [{ answer: "36", gold: "35" }, "36"],
  ])("finds the expected answer in %j", async (fields, answer) => {
    const [{ trace }] = await importTraces([fileOf([{ prompt: "p", response: "r", ...fields }])], {}, () => {});
    expect(trace.answer).toBe(answer);
  });
});

describe.runIf(hasPublished("the outcome of published runs"))("the outcome of published runs", () => {
  it("finds the right answers that earn nothing once the closing tag breaks", async () => {
    const overview = await overviewAt(`${PUBLISHED}/runs/no_clip`);
    expect(overview.rightRule).toMatchObject({ source: "part", part: "answer_reward" });
    const late = overview.groups.filter(({ group }) => group.step >= 136).map(({ summary }) => summary);
    expect(late.every(({ right }) => right === 0)).toBe(true);
    // The data's own description counts 196.
    expect(Math.abs(late.reduce((total, one) => total + one.unrewarded, 0) - 196)).toBeLessThanOrEqual(10);
  });

  it("recovers the publisher's verdicts from rewards with a length penalty", async () => {
    const traces = await published("qwen25math_cot_n8.jsonl");
    const hidden = traces.map(({ correct, ...trace }) => ({
      ...trace,
      reward: (correct ? 1 : -1) - Math.min(1, trace.response.length / 3000),
    }));
    const overview = overviewOfRun(buildRun("run", hidden), settings);
    expect([overview.rightRule.source, ...curve(overview, "pass@1")]).toEqual(["grader", 80 / 128]);
  });
});
