import { describe, expect, it } from "vitest";
import { derivationOf } from "../../src/features/trace/wording/derivation";
import { whySentences } from "../../src/features/trace/wording/why";
import { resolveSettings } from "../../src/method/settings";
import { advantageGain, analyseGroup, tokenAdvantage } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { trainerSettings } from "../../src/runs/trainer-record";
import { fileOf, merciLens, parseLines } from "../support/files";
import { measured, words } from "../support/lab";

/** The worked example's bonuses: the first and the third are above the mean. */
const linesWith = (fields) =>
  [0.5, 0.1, 0.35, 0.2].map((bonus, at) => measured(words(4, bonus ** 2), { group: "g", ...fields[at] }));
const rewarded = (...rewards) => rewards.map((reward) => ({ reward }));

function groupOf(fields, overrides = {}) {
  const run = buildRun("run", linesWith(fields));
  return analyseGroup(run.load(run.groups[0]), resolveSettings({ top: 1, bonusFor: "right", ...overrides }));
}
const raisedIn = ({ traces }) => traces.filter((trace) => advantageGain(trace) > 0).map(({ number }) => number);

describe("a bonus for right answers only", () => {
  it("leaves the worked example's wrong answer alone, and its right one as it was", () => {
    const file = fileOf(linesWith(rewarded(1, 1, 0, 0)));
    const shaped = (...flags) =>
      parseLines(merciLens("explain", file, "--top", "1", "--json", ...flags).stdout).map((line) => line.shaped);
    const near = (third) => [1.299036, 0.866024, third, -0.866024].map((value) => expect.closeTo(value, 5));
    expect(shaped()).toEqual(near(-0.701067));
    expect(shaped("--bonus-for", "right")).toEqual(near(-0.866024));
  });

  it("says why a novel wrong answer gains nothing", () => {
    const group = groupOf(rewarded(1, 1, 0, 0));
    expect(whySentences(group.traces[2], group).at(-1)).toBe(
      "The bonus is set to raise only right answers, and this one is wrong, so the advantage stays at -0.866.",
    );
    expect(derivationOf(group.traces[2], group).find(({ key }) => key === "Exploration")).toMatchObject({
      working: expect.stringContaining("shown to be right"),
      value: 0,
    });
  });

  it("goes by a verdict, a threshold, a part for correctness or the reward", () => {
    const sums = rewarded(1, 0, 2, 0);
    expect(raisedIn(groupOf(sums))).toEqual([1, 3]);
    expect(raisedIn(groupOf(sums, { correctAt: 2 }))).toEqual([3]);
    expect(raisedIn(groupOf(sums.map((one, at) => ({ ...one, rewards: { accuracy: Number(at === 2) } }))))).toEqual([
      3,
    ]);
    expect(
      raisedIn(
        groupOf(
          sums.map((one, at) => ({ ...one, correct: at === 0 })),
          { correctAt: 2 },
        ),
      ),
    ).toEqual([1]);
  });

  it("holds for each token under the token-level ablation", () => {
    const [all, right] = ["all", "right"].map((bonusFor) =>
      groupOf(rewarded(1, 1, 0, 0), { ablation: "token-level", bonusFor }),
    );
    expect([raisedIn(all), raisedIn(right)]).toEqual([[1, 3], [1]]);
    expect(tokenAdvantage(right, right.traces[2], 0)).toBe(right.traces[2].advantage);
  });

  it("was off in a training whose record does not name it", () => {
    const fields = rewarded(1, 1, 0, 0).map((one) => ({ ...one, merci: { trainer: { settings: { gamma: 0.4 } } } }));
    expect(trainerSettings(groupOf(fields))).toEqual({ bonusFor: "all" });
    expect(trainerSettings(groupOf(fields, { bonusFor: "all" }))).toBeNull();
  });
});
