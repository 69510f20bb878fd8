/** One figure for a run: how often two bonuses of a group would keep their order if the head were made again. */
import { range } from "d3-array";
import { NGRAM_RECIPE } from "../../common/wording-only";
import type { Settings } from "../../method/settings";
import { mean, standardDeviation, sum } from "../../method/statistics";
import { analyseGroup, type GroupAnalysis } from "../../runs/analysis";
import { perGroup } from "../../runs/per-group";
import type { GroupOutline, Run, RunOutline } from "../../runs/run";
import { sigmaOf, tracesWithLuckFrom, type LuckSource } from ".";
import { bonusesOfHalves } from "./split-visits";

const GROUPS_SAMPLED = 64;
const FEWEST_PAIRS = 20;
/** The share of the pairs that two measurements put in the same order. Pairs that both call equal are left out. */
export function orderAgreement(groups: readonly (readonly (readonly number[])[])[]): {
  agreement: number;
  pairs: number;
} {
  const signs = groups.flatMap((traces) =>
    traces.flatMap((one, at) =>
      traces.slice(0, at).map((other) => [0, 1].map((side) => Math.sign(one[side]! - other[side]!))),
    ),
  );
  const told = signs.filter(([first, second]) => first || second);
  return { agreement: mean(told.map(([first, second]) => (1 + first! * second!) / 2)), pairs: told.length };
}

/** Two normal measurements with this correlation order a pair alike this often. */
const agreementAt = (correlation: number): number => 1 - Math.acos(Math.max(0, correlation)) / Math.PI;

function evidenceIn(group: GroupAnalysis): {
  halves: number[][];
  coins: { pairs: number; noise: number; spread: number };
  heads: { leavesOut: boolean; thinned: boolean; hasCoins: boolean };
} {
  const [withHalves, withCoins] = [tracesWithLuckFrom(group, "halves"), tracesWithLuckFrom(group, "coins")];
  const [size, head] = [withCoins.length, withHalves[0]?.trace.merci?.head];
  const bonuses = withCoins.map(({ scored }) => scored.bonus);
  return {
    halves: withHalves.map(({ measurement }) => bonusesOfHalves(measurement, group.settings)),
    coins: {
      pairs: (size * (size - 1)) / 2,
      noise: size > 1 ? sum(withCoins.map((trace) => sigmaOf(trace, group)! ** 2)) : 0,
      spread: size > 1 ? size * standardDeviation(bonuses, "sample") ** 2 : 0,
    },
    // An ngram head has the largest capacity by default, so more is no remedy.
    heads: {
      leavesOut: head?.leaves_out ?? false,
      thinned: head?.recipe !== NGRAM_RECIPE && (head?.thinned ?? false),
      hasCoins: Boolean(head?.coins),
    },
  };
}

export const evidenceOf = perGroup((group, settings: Settings) => evidenceIn(analyseGroup(group, settings)));

/** Spread evenly over the run, so that the verdict costs the same for any size. */
export function groupsForVerdict({ groups }: RunOutline): GroupOutline[] {
  const usable = groups.filter(({ scored }) => scored > 1);
  return range(0, usable.length, Math.max(1, usable.length / GROUPS_SAMPLED)).map((at) => usable[Math.floor(at)]!);
}

type Evidence = ReturnType<typeof evidenceIn>;

export interface Repeatability {
  /** Null where too few pairs are known. */
  agreement: number | null;
  /** How many pairs of traces it rests on. */
  pairs: number;
  source: LuckSource | null;
  /** What holds the agreement down, or keeps it from being known. */
  limit: "coins" | "capacity" | "group size" | "rollouts" | "too few pairs" | "undescribed head";
}

function measured(evidence: readonly Evidence[]): Pick<Repeatability, "agreement" | "pairs" | "source"> {
  const total = (name: keyof Evidence["coins"]): number => sum(evidence.map(({ coins }) => coins[name]));
  const { agreement, pairs } = orderAgreement(evidence.map(({ halves }) => halves));
  if (total("pairs") > pairs) {
    return {
      source: "coins",
      pairs: total("pairs"),
      agreement: agreementAt(1 - total("noise") / total("spread") || 0),
    };
  }
  if (pairs === 0) return { source: null, pairs, agreement: null };
  // Each half has only half the visits or coins, and the Spearman–Brown formula gives the correlation for all of them.
  const ofHalves = Math.max(0, -Math.cos(Math.PI * agreement));
  const source = evidence.some(({ heads }) => heads.hasCoins) ? "coins" : "halves";
  return { source, pairs, agreement: agreementAt((2 * ofHalves) / (1 + ofHalves)) };
}

function limitOf(source: LuckSource, evidence: readonly Evidence[]): Repeatability["limit"] {
  if (source === "coins") return "coins";
  if (evidence.some(({ heads }) => heads.thinned)) return "capacity";
  return evidence.every(({ heads }) => heads.leavesOut) ? "group size" : "rollouts";
}

export function repeatabilityOf(run: Run, settings: Settings): Repeatability {
  const evidence = groupsForVerdict(run).map((group) => evidenceOf(run, group, settings));
  const { agreement, pairs, source } = measured(evidence);
  if (source && agreement !== null && pairs >= FEWEST_PAIRS)
    return { agreement, pairs, source, limit: limitOf(source, evidence) };
  const isDescribed = source || evidence.length === 0 || evidence.some(({ halves }) => halves.length > 0);
  return { agreement: null, pairs, source, limit: isDescribed ? "too few pairs" : "undescribed head" };
}
