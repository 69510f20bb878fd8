import { readFileSync, rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { planAsJson } from "../../src/features/plan/json";
import { payoutOf } from "../../src/features/plan/payouts";
import { planOf } from "../../src/features/plan/plan";
import { Tally } from "../../src/features/plan/tally";
import { trainerSettingsOf } from "../../src/features/plan/trainer-settings";
import { serveDirectly } from "../../src/features/served-run";
import { resolveSettings } from "../../src/method/settings";
import { buildRun } from "../../src/runs/run";
import { fileOf, fixture, merciLens, parseLines } from "../support/files";
import { reportOf } from "../support/report";

const read = (name) => JSON.parse(readFileSync(fixture(name), "utf8"));
// Written by trainer/tests/make_plan_vectors.py, which has its own version of every rival.
const { traces, expected } = read("plan-vectors.json");
const unscored = traces.map(({ group, step, prompt, response, reward }) => ({ group, step, prompt, response, reward }));

const byName = (plan) => ({ ...plan, rows: Object.fromEntries(plan.methods.map((row) => [row.name, row])) });
const planned = async (lines, overrides = {}) =>
  byName(planAsJson(await planOf(resolveSettings({ minRun: 2, ...overrides }), serveDirectly(buildRun("run", lines)))));

describe("merci-lens plan", () => {
  const file = fileOf(traces);
  const plan = byName(JSON.parse(merciLens("plan", file, "--min-run", "2", "--json").stdout));

  it.each(Object.entries(expected))("gives the Python version's figures for %s", (name, figures) => {
    const near = Object.entries(figures).map(([key, value]) => [key, expect.closeTo(value, 5)]);
    expect(plan.rows[name]).toMatchObject(Object.fromEntries(near));
  });

  it("counts the winners and the clipped traces that explain shows", () => {
    const lines = parseLines(merciLens("explain", file, "--min-run", "2", "--json").stdout);
    const raised = lines.filter(({ shaped, advantage }) => shaped > advantage);
    const clipped = raised.filter((line) => line.clipped).length;
    expect(plan.rows.merci).toMatchObject({ winners: raised.length, clipped, clipped_share: clipped / raised.length });
    expect(plan.summary.join(" ")).toContain(`limits ${clipped} of ${raised.length} traces`);
    expect(plan.summary.join(" ")).toContain("In 2 of 9 groups every advantage is 0");
  });

  it("prints the table, what it does not show, and the settings to paste", () => {
    const { stdout } = merciLens("plan", file, "--min-run", "2");
    expect(stdout).toContain("does not show what training with it would do");
    expect(stdout).toMatch(new RegExp(`^MERCI as set +7 of 9 +${Math.round(100 * expected.merci.added)}%`, "m"));
    expect(stdout).toMatch(/^Word trigrams \(wording only\)/m);
    expect(stdout).toContain(`verl: ${plan.rows.merci.verl}`);
  });

  it("is the same for a run too large for a report, which threads read", () => {
    const padding = " ".repeat(155e6 / traces.length);
    const large = fileOf(traces.map((line) => `${JSON.stringify(line)}${padding}\n`).join(""));
    expect(JSON.parse(merciLens("plan", large, "--min-run", "2", "--json").stdout).methods).toEqual(plan.methods);
    expect(planAsJson(reportOf(large, "--min-run", "2").data.runs[0].whole.plan).methods).toEqual(plan.methods);
    rmSync(large);
  });

  it("says so where there are no rewards", () => {
    const { status, stderr } = merciLens("plan", fileOf(unscored.map((line) => ({ ...line, reward: undefined }))));
    expect([status, stderr]).toEqual([1, expect.stringContaining("has no rewards and no logged advantages")]);
  });
});

describe("a plan", () => {
  it.each(["none", "token-level"])(
    "has rows that are what their what-ifs give, with the ablation %s",
    async (ablation) => {
      const { rows } = await planned(traces, { ablation });
      for (const [setting, value] of Object.entries({ gamma: 0.2, alpha: 1, top: 0.5, bonusFor: "right" })) {
        const { added, wrong_share, clipped, verl } = (await planned(traces, { ablation, [setting]: value })).rows
          .merci;
        expect(rows[`merci-${setting.replace("bonusFor", "for")}-${value}`]).toMatchObject({
          added,
          wrong_share,
          clipped,
          verl,
        });
        expect(added).not.toBe(rows.merci.added);
      }
    },
  );

  it("of an unscored run has the rows that need no scores", async () => {
    const { rows, summary } = await planned(unscored);
    expect(Object.keys(rows)).toEqual(["ngram", "answer-rarity", "pass-at-k", "maxrl"]);
    expect(rows.ngram).toMatchObject({ added: expect.closeTo(expected.ngram.added, 6), merci_agreement: null });
    expect(summary.join(" ")).toContain("This run has no scores");
  });

  it("warns where only some groups are scored", async () => {
    const { rows, warnings } = await planned([...traces.slice(0, 16), ...unscored.slice(16)]);
    expect([rows.merci.groups, rows.ngram.groups, rows.merci.intervals.added]).toEqual([2, 9, null]);
    expect(warnings).toEqual([expect.stringContaining("Only 2 of 9 groups are scored")]);
  });

  it("leaves out what needs right answers where those are unknown", async () => {
    const { rows } = await planned(traces.map((line, at) => ({ ...line, reward: (at % 5) / 3 })));
    expect(Object.keys(rows).filter((name) => !name.startsWith("merci"))).toEqual(["ngram", "shuffled", "entropy"]);
    expect([rows.merci.wrong_share, rows["merci-for-right"]]).toEqual([null, undefined]);
  });

  it("warns that two rivals drop a length penalty", async () => {
    const penalised = ({ reward, ...line }) => ({
      ...line,
      correct: reward === 1,
      reward: reward - line.response.length / 1000,
    });
    expect((await planned(unscored.map(penalised))).warnings).toEqual([expect.stringContaining("rest of the reward")]);
  });

  it("warns where a bonus for right answers would miss some", async () => {
    const penalised = (line) => ({ ...line, answer: "7", reward: line.reward - line.response.length / 1000 });
    const { rows, warnings } = await planned(traces.map(penalised));
    expect(rows["merci-for-right"].added).toBe(0);
    expect(warnings[0]).toContain(`misjudges ${traces.filter(({ reward }) => reward).length} traces`);
  });

  it("counts no trigram and no length of a tool's output", async () => {
    const withOutput = (line, at) => {
      const output = ` result ${"z".repeat(at)} of call ${at}`;
      const turns = [
        { role: "tool", length: output.length },
        { role: "assistant", length: line.response.length },
      ];
      return { ...line, response: output + line.response, merci: { turns } };
    };
    expect((await planned(unscored.map(withOutput))).rows.ngram).toEqual((await planned(unscored)).rows.ngram);
  });
});

describe("a plan's intervals", () => {
  const tallyOf = (prompts, copies, random) => {
    const tally = new Tally();
    for (let prompt = 0; prompt < prompts; prompt++) {
      const facts = { prompt, advantages: [1, -1], lengths: [1, 2], isWrong: [false, true] };
      const payout = payoutOf([0.01 + random() ** 2, 0.01 + random() ** 2]);
      for (let copy = 0; copy < copies; copy++) tally.add(facts, payout);
    }
    return tally.estimate("wrong_share");
  };

  it.each([10, 40])("hold the true share about 95 times in 100, with %i prompts", (prompts) => {
    const random = seededRandom("plan", prompts);
    const intervals = Array.from({ length: 300 }, () => tallyOf(prompts, 1, random).interval);
    const held = intervals.filter(([low, high]) => low <= 0.5 && 0.5 <= high).length / intervals.length;
    expect(held).toBeGreaterThan(0.9);
    expect(held).toBeLessThan(0.99);
  });

  it("are no narrower for more groups of the same prompts", () => {
    const [once, often] = [1, 20].map((copies) => tallyOf(8, copies, seededRandom("plan")).interval);
    expect(often).toEqual(once.map((end) => expect.closeTo(end, 9)));
  });
});

// trainer/tests/test_plan.py gives these texts to the trainer.
it.each(read("plan-settings.json"))("writes the settings to paste for $settings.preset", ({ settings, verl, trl }) => {
  expect(trainerSettingsOf(resolveSettings({ ...settings, estimator: "trl", correctAt: 1 }))).toEqual({ verl, trl });
  expect(trainerSettingsOf(resolveSettings({ ...settings, ablation: "token-level" }))).toBeNull();
});
