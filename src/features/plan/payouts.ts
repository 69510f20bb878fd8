/** What each method would add to the advantages of one group, as far as a scan can tell without the rest of the run. */
import { traceBonus } from "../../method/bonus";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import { known, mean, meanOfKnown, sum } from "../../method/statistics";
import { hasOnlyIds } from "../../rollouts/trace";
import { advantageGain, figuresOfGroup, type GroupFigures, type ReducedTrace } from "../../runs/analysis";
import { policyTextOf } from "../../runs/episode";
import { evidenceOfTrace, type Evidence } from "../../runs/outcome/right-rule";
import { reducedEarnings, summariserOf, type RowPart } from "../../runs/rows";
import { Summaries } from "../../runs/summaries";
import { plainAnswerOf } from "../overview/answers";
import { entropyGain } from "./rivals";
import { trigramEarnings, trigramsOf } from "./trigrams";
import { settingsWith, variantsOf } from "./variants";

/** A smaller change comes only from the ε with which estimators divide. */
const LEAST_GAIN = 1e-3;

/** For shuffled bonuses, each figure is a mean over shuffles. */
export interface Payout {
  /** What is added to each trace's advantage. Some rivals also take away. */
  gains: number[];
  /** The sum of the gains' squared distances from their mean. */
  spread: number;
  /** 1 if any advantage changes. */
  affected: number;
  /** How many traces are raised or would be without the clip, and how many the clip limits. Null with no such clip. */
  clip: [winners: number, clipped: number] | null;
}

export interface PlannedTrace {
  advantage: number;
  /** In characters that the policy wrote, or in tokens where the file has no text. */
  length: number;
  answer: string | null;
  evidence: Evidence;
  meanLogProb: number | null;
  isRightAlone: boolean;
}

/** It has only the traces that have an advantage. */
export interface PlannedGroup {
  traces: PlannedTrace[];
  /** By the method's name. */
  payouts: Record<string, Payout>;
  advantageMismatch: boolean;
}

type Earned = ReducedTrace["scored"];

interface PlanCells extends Omit<PlannedTrace, "advantage" | "isRightAlone"> {
  /** Under each variant's settings. */
  earnings: Earned[];
  trigrams: Int32Array | null;
  entropies: Float32Array | null;
}

export function payoutOf(gains: readonly number[], clip: Payout["clip"] = null): Payout {
  const isAffected = gains.some((gain) => Math.abs(gain) >= LEAST_GAIN);
  const kept = gains.map((gain) => (isAffected || clip ? gain : 0));
  const centre = mean(kept);
  return {
    gains: kept,
    spread: sum(kept.map((gain) => (gain - centre) ** 2)),
    affected: Number(kept.some((gain) => gain !== 0)),
    clip,
  };
}

/** Shapes the group's advantages as MERCI does, with these bonuses. */
function shapedPayout({ traces, step }: GroupFigures, earnings: readonly Earned[], settings: Settings): Payout {
  const members = traces.map(({ trace, unscored, isRightAlone }, at) => ({
    trace,
    unscored,
    isRightAlone,
    scored: earnings[at]!,
  }));
  const shaped = figuresOfGroup(members, step, settings).traces.filter(({ advantage }) => advantage !== null);
  // The clip holds an advantage of 0 at 0 whatever γ and α are, so such a trace is no winner.
  const winners = shaped.filter(
    ({ advantage, shaping }) => advantage !== 0 && shaping && shaping.unclipped > advantage!,
  );
  const clipped = winners.filter(({ shaping }) => shaping!.clipped);
  return payoutOf(
    shaped.map((trace) => advantageGain(trace) ?? 0),
    [winners.length, clipped.length],
  );
}

/** Over the rotations each trace gets each bonus once, so its mean gain is that of all shuffles, with no randomness. */
function shuffledPayout(group: GroupFigures): Payout {
  const earned = known(group.traces.map(({ scored }) => scored));
  const rotations = earned.map((_, turn) => {
    const rotated = group.traces.map(({ scored }) => scored && earned[turn++ % earned.length]!);
    return shapedPayout(group, rotated, group.settings);
  });
  const meanOf = (figure: (payout: Payout) => number): number => mean(rotations.map(figure));
  const gains = rotations[0]!.gains.map((_, at) => meanOf((one) => one.gains[at]!));
  return {
    gains,
    spread: meanOf(({ spread }) => spread),
    affected: meanOf(({ affected }) => affected),
    clip: [meanOf(({ clip }) => clip![0]), meanOf(({ clip }) => clip![1])],
  };
}

const variedSettings = rememberLast((settings: Settings) =>
  variantsOf(settings).map((variant) => ({ name: variant.name, varied: settingsWith(settings, variant) })),
);

function payoutsOf(group: GroupFigures<ReducedTrace & PlanCells>): PlannedGroup["payouts"] {
  const { traces, settings, bonusSpread } = group;
  const payouts: PlannedGroup["payouts"] = {};
  if (bonusSpread) {
    const own = traces.map(({ scored }) => scored);
    payouts["merci"] = shapedPayout(group, own, settings);
    for (const [at, { name, varied }] of variedSettings(settings).entries()) {
      const earned = traces.map(({ earnings }) => earnings[at]!);
      payouts[name] = shapedPayout(group, earned, varied);
    }
    payouts["shuffled"] = shuffledPayout(group);
  }
  const trigrams = known(traces.map((trace) => trace.trigrams));
  if (trigrams.length === traces.length)
    payouts["ngram"] = shapedPayout(group, trigramEarnings(trigrams), { ...settings, ablation: "none" });
  const trained = traces.filter(({ advantage }) => advantage !== null);
  if (trained.every(({ entropies }) => entropies))
    payouts["entropy"] = payoutOf(trained.map(({ advantage, entropies }) => entropyGain(advantage!, entropies!)));
  return payouts;
}

const PLAN_PART: RowPart<PlanCells, { planned: string }> = {
  unscoredSettings: ["estimator", "gamma", "gammaSchedule", "alpha", "bonusFor", "correctAt"],
  ofTrace({ trace, measurement, scored, facts }, settings) {
    const text = hasOnlyIds(trace) ? null : policyTextOf(trace);
    const { log_probs: logProbs = [], entropies } = trace.merci ?? {};
    return {
      length: (text ?? trace.response_ids!).length,
      answer: plainAnswerOf(facts.finalAnswer, settings.preset),
      evidence: evidenceOfTrace(facts),
      meanLogProb: meanOfKnown(logProbs),
      earnings: variedSettings(settings).map(({ varied }) =>
        reducedEarnings(measurement && varied.top !== settings.top ? traceBonus(measurement, varied) : scored, varied),
      ),
      trigrams: text === null ? null : trigramsOf(text),
      entropies: entropies ? Float32Array.from(known(entropies)) : null,
    };
  },
  bytesOf: ({ trigrams, entropies, earnings }) =>
    (trigrams?.byteLength ?? 0) +
    (entropies?.byteLength ?? 0) +
    sum(earnings.map((earned) => 100 + 8 * (earned?.keptCounts.length ?? 0))),
  ofGroup(group) {
    const traces = group.traces.flatMap(({ advantage, length, answer, evidence, meanLogProb, isRightAlone }) =>
      advantage === null ? [] : { advantage, length, answer, evidence, meanLogProb, isRightAlone },
    );
    const { advantageMismatch } = group;
    const planned: PlannedGroup = { traces, payouts: traces.length > 0 ? payoutsOf(group) : {}, advantageMismatch };
    // As JSON, since a run has a hundred thousand groups.
    return { planned: JSON.stringify(planned) };
  },
};

export const PLANNED = summariserOf("plan", PLAN_PART);

export const plannedGroups = new Summaries(PLANNED);
