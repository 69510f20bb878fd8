/** Which kept traces have the same sequences as some tokens. */
import { descending } from "d3-array";
import { sum } from "../../method/statistics";
import { wordIdsIn } from "../../model/words";
import { SOURCES_LISTED, type Source, type SourceFinder, type Sources } from "../counter";
import { keysOfKept, piecesOf, type KeptTrace } from "./kept-text";
import { keysOf, timesOfEach } from "./sequences";
import type { Table } from "./table";

interface Searched {
  traces: readonly KeptTrace[];
  /** The share of the counted tokens that they are. */
  share: number;
  /** What one copy of a trace counts as. */
  weightOf: (trace: KeptTrace) => number;
  leavesOut?: boolean;
  /** The head's own counts. Without them, the count is what the traces add up to. */
  table?: Table;
}

/** How many of a trace's tokens end one of the wanted sequences, and the last token of its longest row of such. */
function matchesIn(keys: Float64Array, wanted: ReadonlyMap<number, number>): { matches: number; best: number } {
  let [matches, best, longest, row] = [0, 0, 0, 0];
  for (let at = 0; at < keys.length; at++) {
    const times = wanted.get(keys[at]!) ?? 0;
    matches += times;
    row = times > 0 ? row + 1 : 0;
    if (row > longest) [best, longest] = [at, row];
  }
  return { matches, best };
}

/** An ellipsis stands where text was masked. */
function textAround(trace: KeptTrace, counted: number): Pick<Source, "pieces" | "token"> {
  let token = counted;
  let start = 0;
  const pieces = piecesOf(trace).flatMap((part, at) => {
    if (at > 0 && start <= counted) token++;
    start += part.length;
    return at > 0 ? ["…", ...part] : part;
  });
  return { pieces, token };
}

export function sourceFinder({ traces, share, weightOf, leavesOut, table }: Searched): SourceFinder {
  const keysOfEach = traces.map(keysOfKept);
  function sourcesOf(keys: Float64Array, fingerprint: string): Sources {
    const wanted = timesOfEach(keys);
    const own = leavesOut ? traces.find((trace) => trace.fingerprint === fingerprint) : undefined;
    const found = traces
      .map((trace, at) => {
        const { matches, best } = matchesIn(keysOfEach[at]!, wanted);
        const times = trace.times - Number(trace === own);
        return { trace, best, times, counts: (times * weightOf(trace) * matches) / keys.length };
      })
      .filter(({ counts }) => counts > 0)
      .sort((a, b) => descending(a.counts, b.counts));
    return {
      count: table ? sum([...table.countsOf(keys)]) / keys.length : sum(found.map(({ counts }) => counts)),
      sources: found.slice(0, SOURCES_LISTED).map(({ trace, best, times, counts }): Source => {
        const { fingerprint, place, group, step, prompt } = trace;
        return { fingerprint, place, group, step, prompt, times, counts, ...textAround(trace, best) };
      }),
      share,
      isOwnCount: true,
      wording: { lost: table?.lost ?? 0 },
    };
  }
  return {
    sources(states, ranges, fingerprint) {
      const keys = keysOf(wordIdsIn(states));
      return Promise.resolve(ranges.map(({ start, end }) => sourcesOf(keys.subarray(start, end), fingerprint)));
    },
    release: () => Promise.resolve(),
  };
}
