/** How far a bonus would move if the head were made again. Nothing is assumed of a head that the run does not describe. */
import { rememberLast } from "../../method/remember";
import { known } from "../../method/statistics";
import {
  isScored,
  type ReducedTrace,
  type GroupAnalysis,
  type GroupFigures,
  type ScoredTrace,
  type TraceAnalysis,
} from "../../runs/analysis";
import { marginFromCoins, sigmaOfBonus } from "./coins";
import { bonusesOfHalves, marginFromHalves, sigmaFromHalves } from "./split-visits";

export type LuckSource = "coins" | "halves";

export interface Luck {
  /** 0 where the luck is in the visits. */
  coins: number;
  /** The standard deviation of this trace's B. */
  sigma: number;
  /** How far from μ luck alone can put it. */
  margin: number;
  withinNoise: boolean;
}

const coinsOf = ({ trace }: Pick<TraceAnalysis, "trace">): number => trace.merci?.head?.coins ?? 0;

export function luckSourceOf(trace: Pick<TraceAnalysis, "trace" | "scored" | "measurement">): LuckSource | null {
  if (!trace.scored?.length) return null;
  return trace.measurement!.firstHalf ? "halves" : coinsOf(trace) > 0 ? "coins" : null;
}

export function tracesWithLuckFrom({ traces }: GroupAnalysis, source: LuckSource): ScoredTrace[] {
  return traces.filter(isScored).filter((trace) => luckSourceOf(trace) === source);
}

const pooledSigma = rememberLast((group: GroupAnalysis) =>
  sigmaFromHalves(
    tracesWithLuckFrom(group, "halves").map(({ measurement }) => bonusesOfHalves(measurement, group.settings)),
  ),
);

const sigmaFromCoins = rememberLast((trace: ScoredTrace, { settings }: GroupAnalysis) =>
  sigmaOfBonus(trace, coinsOf(trace), settings),
);

export function sigmaOf(trace: TraceAnalysis, group: GroupAnalysis): number | null {
  const source = luckSourceOf(trace);
  if (!source || !isScored(trace)) return null;
  return source === "halves" ? pooledSigma(group) : sigmaFromCoins(trace, group);
}

export function whiskersOf(group: GroupAnalysis): (number | null)[] {
  return group.traces.map((trace) => sigmaOf(trace, group));
}

/** Null where there is no other trace to be ahead of, where B is not what is compared, or where it is not known. */
export function luckOf(trace: ScoredTrace, group: GroupAnalysis): Luck | null {
  const size = group.traces.filter(isScored).length;
  const sigma = size > 1 && group.settings.ablation !== "token-level" ? sigmaOf(trace, group) : null;
  if (sigma === null) return null;
  const coins = coinsOf(trace);
  const margin =
    luckSourceOf(trace) === "coins" ? marginFromCoins(trace, group, coins, sigma) : marginFromHalves(sigma, size);
  const lead = trace.scored.bonus - group.bonusSpread!.mean;
  return { coins, sigma, margin, withinNoise: margin > 0 && Math.abs(lead) <= margin };
}

/** It is ahead of its group, by no more than luck can give. */
export function isLuckyWinner(trace: TraceAnalysis, group: GroupAnalysis): boolean {
  return isScored(trace) && Boolean(trace.exploration) && (luckOf(trace, group)?.withinNoise ?? false);
}

export interface LuckCells {
  luckSource: LuckSource | null;
  halves: number[] | null;
}

/** The same for each of a group's reduced traces; null for a trace whose luck is in coins, which takes its tokens to tell. */
export function luckyByHalves({
  traces,
  bonusSpread,
  settings,
}: GroupFigures<ReducedTrace & LuckCells>): (boolean | null)[] {
  const halves = known(traces.map((trace) => trace.halves));
  const size = traces.filter(({ scored }) => scored).length;
  const margin =
    halves.length > 0 && settings.ablation !== "token-level" ? marginFromHalves(sigmaFromHalves(halves), size) : 0;
  return traces.map(({ luckSource, exploration, scored }) => {
    if (!luckSource || !exploration) return false;
    return luckSource === "coins" ? null : margin > 0 && Math.abs(scored!.bonus - bonusSpread!.mean) <= margin;
  });
}
