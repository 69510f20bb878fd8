import { median } from "d3-array";
import type { Measurement } from "../../method/filters";
import { traceBonus } from "../../method/bonus";
import type { Settings } from "../../method/settings";
import { known, mean, meanOfKnown, standardDeviation } from "../../method/statistics";
import { sigmaOfBonus } from "../luck/coins";
import { bonusesOfHalves, sigmaFromHalves, varianceFromHalves } from "../luck/split-visits";
import type { ChangeAudit, CoinAudit, Probe } from "./report";
import type { ProbeName } from "./rewrites";

/** Null where no trace could be changed in this way, or none had a bonus to move. */
export function probeOf(
  change: ProbeName,
  pairs: readonly [Measurement, Measurement][],
  settings: Settings,
): Probe | null {
  const bonuses = pairs.map((pair) => pair.map((measurement) => traceBonus(measurement, settings).bonus));
  const before = mean(bonuses.map(([bonus]) => bonus!));
  if (!(before > 0)) return null;
  const moves = bonuses.map(([from, to]) => (to! - from!) / before);
  return {
    change,
    traces: pairs.length,
    bonus_before: before,
    bonus_after: mean(bonuses.map(([, bonus]) => bonus!)),
    moved: mean(moves),
    error: moves.length > 1 ? standardDeviation(moves, "sample") / Math.sqrt(moves.length) : null,
    moved_either_way: mean(moves.map(Math.abs)),
  };
}

export function auditChanges(pairs: readonly (readonly Measurement[])[]): ChangeAudit {
  const rises = pairs
    .map((pair) => pair.map(({ inverseCounts }) => mean(known(inverseCounts))))
    .map(([before, after]) => Number(after! > before!));
  return { pairs: pairs.length, higher: meanOfKnown(rises) };
}

/** From unseen traces only: a seen one lies in one half of the visits, which would make the halves differ by more than luck. */
function luckInHalves(
  unseen: readonly Measurement[],
  settings: Settings,
): Pick<CoinAudit, "u_spread" | "bonus_spread"> {
  const bonus = mean(unseen.map((one) => traceBonus(one, settings).bonus));
  return {
    u_spread: median(unseen, (one) => Math.sqrt(varianceFromHalves(one)) / mean(known(one.inverseCounts))) ?? 0,
    bonus_spread: bonus > 0 ? sigmaFromHalves(unseen.map((one) => bonusesOfHalves(one, settings))) / bonus : null,
  };
}

/** `groups` are traces of one prompt that the head has seen, or not seen, alike. */
export function auditCoins(
  groups: readonly Measurement[][],
  unseen: readonly Measurement[],
  coins: number,
  settings: Settings,
): CoinAudit {
  const scored = groups.map((group) =>
    group.map((measurement) => ({ measurement, scored: traceBonus(measurement, settings) })),
  );
  const paid = scored.flat().filter((trace) => trace.scored.bonus > 0);
  const spreads = scored
    .map((group) => group.map((trace) => trace.scored.bonus))
    .filter((bonuses) => bonuses.length > 1 && mean(bonuses) > 0)
    .map((bonuses) => standardDeviation(bonuses, "sample") / mean(bonuses));
  const luck =
    coins > 0
      ? {
          u_spread: Math.sqrt(2 / coins),
          bonus_spread: median(paid, (trace) => sigmaOfBonus(trace, coins, settings) / trace.scored.bonus) ?? null,
        }
      : luckInHalves(unseen, settings);
  return { coins, ...luck, group_spread: median(spreads) ?? null };
}
