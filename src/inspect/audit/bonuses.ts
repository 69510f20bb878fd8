import { median } from "d3-array";
import type { Measurement } from "../../merci/filters";
import { traceBonus } from "../../merci/bonus";
import type { Settings } from "../../merci/settings";
import { known, mean, standardDeviation } from "../../merci/statistics";
import { sigmaOfBonus } from "../luck/coins";
import { sigmaFromHalves, varianceFromHalves } from "../luck/halves";
import type { CoinAudit, Probe, ProbeName } from "./report";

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

/** `groups` are traces of one prompt that the head has seen, or not seen, alike. */
export function auditCoins(groups: readonly Measurement[][], coins: number, settings: Settings): CoinAudit {
  const scored = groups.map((group) =>
    group.map((measurement) => ({ measurement, scored: traceBonus(measurement, settings) })),
  );
  const paid = scored.flat().filter((trace) => trace.scored.bonus > 0);
  const spreads = scored
    .map((group) => group.map((trace) => trace.scored.bonus))
    .filter((bonuses) => bonuses.length > 1 && mean(bonuses) > 0)
    .map((bonuses) => standardDeviation(bonuses, "sample") / mean(bonuses));
  const sigmaOf = (trace: (typeof paid)[number]): number =>
    coins > 0
      ? sigmaOfBonus(trace, coins, settings)
      : sigmaFromHalves(
          groups.find((group) => group.includes(trace.measurement))!,
          settings,
        );
  const spreadOfU = (one: Measurement): number => Math.sqrt(varianceFromHalves(one)) / mean(known(one.inverseCounts));
  return {
    coins,
    u_spread: coins > 0 ? Math.sqrt(2 / coins) : median(groups.flat(), spreadOfU)!,
    bonus_spread: median(paid, (trace) => sigmaOf(trace) / trace.scored.bonus) ?? null,
    group_spread: median(spreads) ?? null,
  };
}
