/**
 * npx tsx bench/counting/wording-split.mts ROLLOUTS_FOLDER
 * Can a kept span's two novelties, the kernel's and ngram's, tell a rewording from a new step? docs/benchmarks.md has the answer.
 */
import { group, range } from "d3-array";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { NO_MODEL } from "../../src/common/wording-only";
import { filterTokens, stretchesWhere, type Measurement } from "../../src/method/filters";
import { resolveSettings } from "../../src/method/settings";
import { known, mean } from "../../src/method/statistics";
import type { Trace } from "../../src/rollouts/trace";
import { dealVisits, moveCases, pathCases, problemsOf } from "./cases.mts";
import { withRecipe } from "./counters.mts";
import { StateCache } from "./state-cache.mts";

const DEALS = 5;
/** The two rules that did best on the tuning cases. */
const RULES = {
  "New only in its words": ({ kernel, ngram }: Span) => ngram - kernel > 0.2,
  "Newer to the backbone": ({ kernel, ngram }: Span) => kernel > ngram,
};

/** Its mean u under each recipe. */
type Span = Record<"kernel" | "ngram", number>;

/** The kept spans from the character `from` on. The recipes split text differently, so ngram's u goes by character. */
function spansOf(kernel: Measurement, ngram: Measurement, from: number): Span[] {
  const byCharacter = ngram.tokens.flatMap((token, at) => range(token.length).map(() => ngram.inverseCounts[at]!));
  const offsetOf = (token: number): number => kernel.tokens.slice(0, token).join("").length;
  const { decisions } = filterTokens(kernel, resolveSettings());
  return stretchesWhere(decisions.length, (token) => decisions[token] === "kept")
    .filter(({ start }) => offsetOf(start + 1) > from)
    .map(({ start, end }) => ({
      kernel: mean(known(kernel.inverseCounts.slice(start, end))),
      ngram: mean(byCharacter.slice(offsetOf(start), offsetOf(end))),
    }));
}

const problems = problemsOf(process.argv[2]!, "held out");
const [moves, paths] = [moveCases(problems, "held out"), pathCases(problems)];
const [states, words] = [await StateCache.open(DEFAULT_MODEL), await StateCache.open(NO_MODEL)];
for (const cache of [states, words]) {
  await cache.prepare([
    ...moves.flatMap(({ shown, reworded }) => [...shown, ...reworded.map(({ trace }) => trace)]),
    ...paths.flatMap(({ shown, pairs }) => [shown, ...pairs.flat()]),
  ]);
}

const found: [where: string, span: Span][] = [];
for (const deal of range(DEALS)) {
  const visits = dealVisits(moves.length, deal);
  const cases = [...group(paths, ({ shown }) => shown.group).values()].map((some) => some[deal % some.length]!);
  const counted = [...moves.flatMap(({ shown }, at) => shown.slice(0, visits[at])), ...cases.map(({ shown }) => shown)];
  const [kernel, ngram] = [
    await withRecipe({})(counted, states),
    await withRecipe({ recipe: "ngram" })(counted, words),
  ];
  const look = async (where: string, trace: Trace, from = 0): Promise<void> => {
    for (const span of spansOf(await kernel.measure(trace), await ngram.measure(trace), from))
      found.push([where, span]);
  };
  for (const [at, { reworded }] of moves.entries()) {
    const where = visits[at] === 0 ? "A move never counted" : visits[at]! >= 8 && "A rewording of a common move";
    if (!where) continue;
    for (const { trace, sentence } of reworded) await look(where, trace, trace.response.length - sentence.length);
  }
  for (const [same, fresh] of cases.flatMap(({ pairs }) => pairs)) {
    await look("A solution with the counted results", same);
    await look("A solution with new results", fresh);
  }
  await Promise.all([kernel.release(), ngram.release()]);
}

console.table(
  [...group(found, ([where]) => where)].map(([where, spans]) => ({
    "Kept spans in": where,
    Spans: spans.length,
    ...Object.fromEntries(
      Object.entries(RULES).map(([name, holds]) => [
        name,
        mean(spans.map(([, span]) => Number(holds(span)))).toFixed(2),
      ]),
    ),
  })),
);
