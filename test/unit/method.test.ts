import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { traceBonus } from "../../src/method/bonus";
import { passAtK } from "../../src/method/correctness";
import { outcomeOf } from "../../src/runs/outcome/right-rule";
import { estimateAdvantages } from "../../src/method/estimators";
import { percentileBudget } from "../../src/method/filters";
import { groupAdvantages } from "../../src/method/group";
import { inverseCount, pseudoCount } from "../../src/method/inverse-count";
import { ESTIMATORS, resolveSettings } from "../../src/method/settings";
import { gammaAt } from "../../src/method/shaping";

const bonusOf = (inverseCounts, overrides = {}, tokens = inverseCounts.map((_, index) => ` w${index}`)) =>
  traceBonus({ prompt: "", tokens, inverseCounts }, resolveSettings(overrides));

const groupOf = (rows, overrides = {}) =>
  groupAdvantages(
    rows.map(([reward, bonus, loggedAdvantage = null]) => ({
      reward,
      earnings: bonus === null ? null : { bonus },
      loggedAdvantage,
    })),
    null,
    resolveSettings(overrides),
  );

describe("the worked example", () => {
  const u = [0.1, 0.9, 0.8, 0.7, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1];

  it("keeps tokens 1 to 3 and drops 6 for coherence", () => {
    const { decisions, bonus } = bonusOf(u, { top: 0.4 });
    expect(decisions.join(" ")).toBe(
      "percentile kept kept kept percentile percentile coherence percentile percentile percentile",
    );
    expect(bonus).toBeCloseTo(0.489898, 6);
  });

  it("divides by the kept tokens on request", () => {
    expect(bonusOf(u, { top: 0.4, length: "kept" }).bonus).toBeCloseTo(Math.sqrt(0.8), 12);
  });

  it("gives the table of advantages", () => {
    const { members } = groupOf([
      [1, 0.5],
      [1, 0.1],
      [0, 0.35],
      [0, 0.2],
    ]);
    const rounded = (value) => Number(value.toFixed(6));
    expect(
      members.map(({ advantage, exploration, shaping }) => [
        ...[advantage, exploration, shaping.shaped].map(rounded),
        shaping.clipped,
      ]),
    ).toEqual([
      [0.866024, 1.402136, 1.299036, true],
      [0.866024, 0, 0.866024, false],
      [-0.866024, 0.412393, -0.701067, false],
      [-0.866024, 0, -0.866024, false],
    ]);
  });
});

describe("inverse counts", () => {
  it("are the mean square of the coins, never clamped", () => {
    expect(inverseCount([1, -2, 0, 3])).toBe(3.5);
  });

  it("give a pseudo-count less the head's offset", () => {
    expect([pseudoCount(0.25, 1), pseudoCount(0.25, 0), pseudoCount(2, 1)]).toEqual([3, 4, 0]);
  });
});

describe("filters", () => {
  it("keep ceil(top × length) tokens for every whole percentage", () => {
    for (let percent = 0; percent <= 100; percent++) {
      for (const length of [0, 1, 7, 10, 100, 333, 1000, 32768]) {
        expect(percentileBudget(percent / 100, length)).toBe(Math.floor((percent * length + 99) / 100));
      }
    }
  });

  it("keep 30% for maths and 20% for SQL, ties to the earlier token", () => {
    const flat = new Array(20).fill(0.5);
    expect(bonusOf(flat).decisions.lastIndexOf("kept")).toBe(5);
    expect(bonusOf(flat, { preset: "sql" }).decisions.lastIndexOf("kept")).toBe(3);
  });

  it("leave masked tokens out of the length, and let them break a run", () => {
    const { decisions, bonus, length } = bonusOf([1, 1, null, 1, 1, 1], { top: 1 });
    expect(decisions).toEqual(["coherence", "coherence", "masked", "kept", "kept", "kept"]);
    expect([length, bonus]).toEqual([5, Math.sqrt(3 / 5)]);
  });

  it("drop noise last, without checking run lengths again", () => {
    const tokens = ["a", "😀", "b"];
    expect(bonusOf([1, 1, 1], { top: 1 }, tokens).decisions).toEqual(["kept", "rare", "kept"]);
    expect(bonusOf([1, 1, 1], { top: 1, noiseFilter: false }, tokens).keptCounts).toHaveLength(3);
  });

  it("name code before repetition, and repetition before rare", () => {
    const loop = new Array(20).fill("😀");
    const last = (tokens) => bonusOf(new Array(tokens.length).fill(1), { top: 1 }, tokens).decisions.at(-1);
    expect([last(["```\n", ...loop]), last(loop)]).toEqual(["code", "repetition"]);
  });

  it("give a bonus of 0 when nothing is kept", () => {
    expect([bonusOf([]).bonus, bonusOf([null]).bonus, bonusOf([1, 0], { length: "kept" }).bonus]).toEqual([0, 0, 0]);
  });
});

describe("advantages", () => {
  it("follow each trainer's estimator", () => {
    expect(estimateAdvantages([1, 0], "verl")[0]).toBeCloseTo(0.5 / (Math.SQRT1_2 + 1e-6), 12);
    expect(estimateAdvantages([1, 0], "trl")[0]).toBeCloseTo(0.5 / (Math.SQRT1_2 + 1e-4), 12);
    expect(estimateAdvantages([1, null, 0], "dr-grpo")).toEqual([0.5, null, -0.5]);
    expect(ESTIMATORS.map((estimator) => estimateAdvantages([2], estimator)[0])).toEqual([2 / (1 + 1e-6), 0, 0]);
  });

  it("are exactly 0 for equal rewards, and the bonus does nothing", () => {
    const group = groupOf([0.1, 0.2, 0.9].map((bonus) => [0.1, bonus]));
    expect(group.equalRewards).toBe(true);
    expect(group.members.map(({ shaping }) => shaping.shaped)).toEqual([0, 0, 0]);
  });

  it("have no exploration among bonuses equal up to rounding, or alone", () => {
    const exploration = (bonuses) => groupOf(bonuses.map((bonus) => [1, bonus])).members.map((m) => m.exploration);
    expect(exploration([0.1 + 0.2, 0.3, 0.3])).toEqual([0, 0, 0]);
    expect(exploration([0, 0])).toEqual([0, 0]);
    expect(exploration([0.7])).toEqual([0]);
  });

  it("count an unscored trace's reward but not its bonus, and leave a missing reward null", () => {
    const group = groupOf(
      [
        [1, null],
        [0, 0.25],
        [null, 0.75],
      ],
      { estimator: "dr-grpo" },
    );
    expect(group).toMatchObject({ partial: true, bonusSpread: { mean: 0.5, sigma: 0.25 } });
    expect(group.members).toMatchObject([
      { advantage: 0.5, exploration: null, shaping: null },
      { advantage: -0.5, exploration: 0 },
      { advantage: null, exploration: 1, shaping: null },
    ]);
  });

  it("take the logged value unless an estimator is forced, and notice one that matches none", () => {
    const rows = [
      [1, 0.1, 3],
      [0, 0.2, -3],
    ];
    expect(groupOf(rows)).toMatchObject({ advantageMismatch: true, members: [{ advantage: 3 }, { advantage: -3 }] });
    expect(groupOf(rows, { estimator: "dr-grpo" }).members[0].advantage).toBe(0.5);
    expect(groupOf(rows.map(([reward, bonus]) => [reward, bonus, reward - 0.5])).advantageMismatch).toBe(false);
  });

  it("are never lowered by shaping, nor change sign", () => {
    const number = (min, max) => fc.integer({ min: min * 1000, max: max * 1000 }).map((value) => value / 1000);
    const row = fc.tuple(number(-2, 2), number(0, 2), fc.option(number(-5, 5)));
    const settings = fc.record({
      gamma: number(0, 10),
      alpha: number(0, 0.999),
      estimator: fc.constantFrom(null, ...ESTIMATORS),
    });
    fc.assert(
      fc.property(fc.array(row, { minLength: 1, maxLength: 16 }), settings, (rows, overrides) => {
        for (const { advantage, shaping } of groupOf(rows, overrides).members) {
          expect(shaping.shaped).toBeGreaterThanOrEqual(advantage);
          expect(Math.sign(shaping.shaped) === Math.sign(advantage)).toBe(true);
        }
      }),
    );
  });

  it("let γ fall along a cosine to a tenth by step 200, on request", () => {
    const scheduled = resolveSettings({ gamma: 1, gammaSchedule: true });
    expect([0, 100, 200, 900].map((step) => Number(gammaAt(step, scheduled).toFixed(9)))).toEqual([1, 0.55, 0.1, 0.1]);
    expect(gammaAt(200, resolveSettings())).toBe(0.4);
  });
});

describe("correctness", () => {
  it("prefers the label to the reward", () => {
    const isRight = (verdict, reward, from) =>
      outcomeOf([verdict, reward, null, null], { source: "correct-at", from, keepsVerdicts: true }).right;
    expect([isRight(false, 1, 1), isRight(null, 0.9, 1), isRight(null, 0.9, 0.5), isRight(null, null, 1)]).toEqual([
      false,
      false,
      true,
      null,
    ]);
  });

  it("averages pass@k over the groups with k labels", () => {
    const groups = [
      [true, false, false, false],
      [true, null],
    ];
    expect([1, 2, 4, 8].map((k) => passAtK(groups, k))).toEqual([0.625, 0.5, 1, null]);
  });
});

it("refuses a setting out of range by name", () => {
  expect(() => resolveSettings({ top: 30 })).toThrow("top must be a fraction from 0 to 1, not 30.");
  expect(() => resolveSettings({ minRun: 1.5 })).toThrow("minRun must be a whole number");
});
