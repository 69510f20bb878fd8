/** Does a counter recognise a reasoning move in another problem or in other words, and a new path to an answer? */
import { group, range } from "d3-array";
import { rankCorrelation } from "../../src/features/trace/ranks";
import { traceBonus } from "../../src/method/bonus";
import type { Measurement } from "../../src/method/filters";
import { resolveSettings } from "../../src/method/settings";
import { known, mean } from "../../src/method/statistics";
import type { Trace } from "../../src/rollouts/trace";
import { dealVisits, moveCases, pathCases, problemsOf, type Planted, type Split } from "./cases.mts";
import { tokensOf, type Fit, type Fitted } from "./counters.mts";
import type { StateCache } from "./state-cache.mts";

const SETTINGS = resolveSettings();
const REPEATS = [0, 1, 2, 4, 8, 16];

const meanU = ({ inverseCounts }: Measurement): number => mean(known(inverseCounts));
const bonusOf = (measurement: Measurement): number => traceBonus(measurement, SETTINGS).bonus;

async function meanUOfSentence(planted: readonly Planted[], counter: Fitted): Promise<number> {
  const means: number[] = [];
  for (const { trace, sentence } of planted) {
    const { tokens, inverseCounts } = await counter.measure(trace);
    let end = 0;
    const first = tokens.findIndex((token) => (end += token.length) > trace.response.length - sentence.length);
    means.push(mean(known(inverseCounts.slice(first))));
  }
  return mean(means);
}

export interface Meaning {
  /** Means over `deals` ways to choose how often each move is shown, and which solution of each problem. */
  test(fit: Fit, deals: number): Promise<Record<"Move" | "Paraphrase" | "Path by u" | "Path by bonus", number>>;
  exactRepeats(fit: Fit): Promise<number>;
  visits: number;
}

export async function prepareMeaning(rollouts: string, split: Split, cache: StateCache): Promise<Meaning> {
  const problems = problemsOf(rollouts, split);
  const [moves, paths] = [moveCases(problems, split), pathCases(problems)];
  await cache.prepare([
    ...moves.flatMap(({ shown, same, reworded }) => [...shown, ...[...same, ...reworded].map(({ trace }) => trace)]),
    ...paths.flatMap(({ shown, pairs }) => [shown, ...pairs.flat()]),
  ]);
  function dealt(deal: number): { visits: number[]; cases: typeof paths; shown: Trace[] } {
    const visits = dealVisits(moves.length, deal);
    const cases = [...group(paths, ({ shown }) => shown.group).values()].map((some) => some[deal % some.length]!);
    return {
      visits,
      cases,
      shown: [...moves.flatMap(({ shown }, at) => shown.slice(0, visits[at])), ...cases.map(({ shown }) => shown)],
    };
  }
  const againstVisits = (means: number[], visits: number[]): number =>
    rankCorrelation(
      means,
      visits.map((times) => -times),
    )!;

  return {
    visits: tokensOf(dealt(0).shown, cache),
    async test(fit, deals) {
      const figures: Record<"same" | "reworded" | "byU" | "byBonus", number[]> = {
        same: [],
        reworded: [],
        byU: [],
        byBonus: [],
      };
      for (const { visits, cases, shown } of range(deals).map(dealt)) {
        const counter = await fit(shown, cache);
        for (const wording of ["same", "reworded"] as const) {
          const means: number[] = [];
          for (const move of moves) means.push(await meanUOfSentence(move[wording], counter));
          figures[wording].push(againstVisits(means, visits));
        }
        for (const pair of cases.flatMap(({ pairs }) => pairs)) {
          const [same, fresh] = [await counter.measure(pair[0]), await counter.measure(pair[1])];
          figures.byU.push((1 + Math.sign(meanU(fresh) - meanU(same))) / 2);
          figures.byBonus.push((1 + Math.sign(bonusOf(fresh) - bonusOf(same))) / 2);
        }
        await counter.release();
      }
      return {
        Move: mean(figures.same),
        Paraphrase: mean(figures.reworded),
        "Path by u": mean(figures.byU),
        "Path by bonus": mean(figures.byBonus),
      };
    },
    async exactRepeats(fit) {
      const traces = dealt(0).cases.map(({ shown }) => shown);
      const visits = traces.map((_, at) => REPEATS[at % REPEATS.length]!);
      const counter = await fit(
        traces.flatMap((trace, at) => new Array<Trace>(visits[at]!).fill(trace)),
        cache,
      );
      const means: number[] = [];
      for (const trace of traces) means.push(meanU(await counter.measure(trace)));
      await counter.release();
      return againstVisits(means, visits);
    },
  };
}
