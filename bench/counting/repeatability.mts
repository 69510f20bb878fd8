/** Do two heads agree: with other seeds, or fitted on other rollouts? And does one head's verdict foresee that? */
import { isLuckyWinner } from "../../src/features/luck";
import { orderAgreement } from "../../src/features/luck/repeatability";
import { verdictOf } from "../../src/features/luck/wording";
import { rankCorrelation } from "../../src/features/trace/ranks";
import { resolveSettings } from "../../src/method/settings";
import { known, mean } from "../../src/method/statistics";
import { analyseGroup, type GroupAnalysis } from "../../src/runs/analysis";
import { buildRun, type Run } from "../../src/runs/run";
import type { Trace } from "../../src/rollouts/trace";
import type { Fit } from "./counters.mts";
import type { StateCache } from "./state-cache.mts";

const SETTINGS = resolveSettings();

export async function runFrom(fit: Fit, shown: Trace[], scored: Trace[], cache: StateCache): Promise<Run> {
  const counter = await fit(shown, cache);
  const lines: Trace[] = [];
  for (const trace of scored) {
    const { tokens, inverseCounts, firstHalf } = await counter.measure(trace);
    const merci = { head: { name: "", coins: counter.coins ?? 0 }, ...(firstHalf && { first_half: [...firstHalf] }) };
    lines.push({ ...trace, tokens: [...tokens], inverse_counts: [...inverseCounts], merci });
  }
  await counter.release();
  return buildRun("", lines);
}

export function agreementOf(runs: [Run, Run]): Record<string, number> {
  const [first, second] = runs.map((run) => run.groups.map((group) => analyseGroup(run.load(group), SETTINGS))) as [
    GroupAnalysis[],
    GroupAnalysis[],
  ];
  const countsOf = (groups: GroupAnalysis[]): number[] =>
    groups.flatMap(({ traces }) => traces.flatMap(({ measurement }) => known(measurement!.inverseCounts)));
  const pairs = first.map((group, at) =>
    group.traces.map((trace, place) => ({ trace, group, other: second[at]!.traces[place]! })),
  );
  const winsAgain = (isLucky: boolean): number =>
    mean(
      pairs
        .flat()
        .filter(({ trace, group }) => trace.exploration && isLuckyWinner(trace, group) === isLucky)
        .map(({ other }) => Number(other.exploration! > 0)),
    );
  return {
    "Tokens' u": rankCorrelation(countsOf(first), countsOf(second))!,
    "Order of bonuses": orderAgreement(
      pairs.map((all) => all.map(({ trace, other }) => [trace.scored!.bonus, other.scored!.bonus])),
    ).agreement,
    Verdict: mean(runs.map((run) => verdictOf(run, SETTINGS).agreement ?? NaN)),
    "Clear winners win again": winsAgain(false),
    "Lucky ones do": winsAgain(true),
  };
}
