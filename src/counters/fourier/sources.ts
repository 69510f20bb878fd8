import { descending, group, greatest, maxIndex, range } from "d3-array";
import { mean, sum } from "../../method/statistics";
import { allRows, joinRows, rowsFrom, stackRows } from "../../model/tensor/tensor";
import { SOURCES_LISTED, type SourceFinder, type Sources } from "../counter";
import { loadReferenceCount, SHARPNESS } from "../reference-count";
import { loadDirections } from "./features";
import type { Visits } from "./visits";

/** The ridge fit does not say which visits lower a u, so the visits that are kept beside it are counted directly. */
export async function loadKeptVisits(visits: Visits): Promise<SourceFinder> {
  const { traces, share } = visits;
  const directions = await loadDirections(visits.whitening);
  const reference = await loadReferenceCount(visits.directions());
  const owners = traces.flatMap((trace) =>
    range(trace.ids.length).flatMap((token) => (trace.counted[token] ? [{ trace, token }] : [])),
  );

  async function sourcesOf(queries: Float32Array[]): Promise<Sources> {
    const cosines: Float32Array[] = [];
    for (const query of queries) cosines.push(await reference.similarities(stackRows([query])));
    const rows = owners.map(({ trace, token }, row) => {
      const own = cosines.map((all) => Math.min(1, all[row]!));
      const counts = trace.times * mean(own.map((cosine) => Math.exp(SHARPNESS * (cosine - 1))));
      return { trace, token, counts, similarity: own[maxIndex(own)]! };
    });
    const sources = [...group(rows, ({ trace }) => trace)].map(
      ([{ fingerprint, place, group, step, times, prompt, pieces }, own]) => {
        const { token, similarity } = greatest(own, ({ counts }) => counts)!;
        return {
          fingerprint,
          place,
          group,
          step,
          times,
          prompt,
          pieces,
          token,
          similarity,
          counts: sum(own.map(({ counts }) => counts)),
        };
      },
    );
    return {
      count: sum(sources.map(({ counts }) => counts)),
      sources: sources.sort((a, b) => descending(a.counts, b.counts)).slice(0, SOURCES_LISTED),
      share,
      isOwnCount: false,
    };
  }
  return {
    async sources({ chunks }, ranges) {
      const [states, found] = [joinRows(chunks), [] as Sources[]];
      for (const { start, end } of ranges)
        found.push(await sourcesOf(allRows(await directions.run(rowsFrom(states, start, end)))));
      return found;
    },
    release: async () => void (await Promise.all([directions.release(), reference.release()])),
  };
}
