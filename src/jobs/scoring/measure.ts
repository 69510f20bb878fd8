/** What a run keeps of a counter's word on one trace. */
import { greatest, range } from "d3-array";
import type { CountedStates, Counter, Counts } from "../../counters/counter";
import { filterTokens, stretchesWhere, type TokenRange } from "../../method/filters";
import { resolveSettings } from "../../method/settings";
import { known, sum } from "../../method/statistics";
import type { MerciInfo } from "../../rollouts/merci-info";
import { phraseAround } from "../../features/trace/seen-before";
import type { EncodedTrace } from "../encode";
import { stored, type Measured, type Series } from "./run-line";

/** The spans whose source a run records, so that it can be told with no model at hand. */
const TRACED = { spans: 3, tokens: 12 };

/** Values of the counted tokens, each at its token's place. */
export function atTheirTokens(values: Series, counted: readonly boolean[]): Series {
  let next = 0;
  return counted.map((isCounted) => (isCounted ? values[next++]! : null));
}

/** The same tokens' places among the counted ones. */
export function amongCounted({ start, end }: TokenRange, counted: readonly boolean[]): TokenRange {
  const before = (token: number): number => counted.slice(0, token).filter(Boolean).length;
  return { start: before(start), end: before(end) };
}

/** The most novel stretch of each of the largest spans that the default settings keep. */
function spansToTrace({ prompt, pieces }: EncodedTrace, inverseCounts: Series): TokenRange[] {
  const { decisions } = filterTokens({ prompt, tokens: pieces, inverseCounts }, resolveSettings());
  const weight = ({ start, end }: TokenRange): number => sum(known(inverseCounts.slice(start, end)));
  return stretchesWhere(pieces.length, (token) => decisions[token] === "kept")
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, TRACED.spans)
    .map(({ start, end }) => {
      const length = Math.min(TRACED.tokens, end - start);
      return greatest(
        range(start, end - length + 1).map((first) => ({ start: first, end: first + length })),
        weight,
      )!;
    });
}

async function nearestVisits(
  counter: Counter,
  states: CountedStates,
  trace: EncodedTrace,
  u: Series,
): Promise<MerciInfo["nearest"]> {
  if (!counter.sources) return undefined;
  const spans = spansToTrace(trace, u);
  const found = await counter.sources(
    states,
    spans.map((span) => amongCounted(span, trace.counted)),
    trace.fingerprint,
  );
  return found.flatMap(({ count, sources: [source] }, at) =>
    source
      ? [
          {
            ...spans[at]!,
            count: Number(count.toPrecision(3)),
            text: phraseAround(source),
            group: source.group,
            step: source.step,
          },
        ]
      : [],
  );
}

export function measuredOf({ u, firstHalf }: Counts, counted: readonly boolean[]): Measured {
  const shares = firstHalf?.map((share) => Number(share.toFixed(3)));
  return [atTheirTokens(u.map(stored), counted), shares ? atTheirTokens(shares, counted) : null];
}

/** `states` is null where they are not finite. */
export async function measureTrace(
  counter: Counter,
  states: CountedStates | null,
  trace: EncodedTrace,
): Promise<Measured> {
  if (!states) return [trace.counted.map(() => null)];
  const [u, firstHalf] = measuredOf(await counter.measure(states, trace), trace.counted);
  return [u, firstHalf, await nearestVisits(counter, states, trace, u)];
}
