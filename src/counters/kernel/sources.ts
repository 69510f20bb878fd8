/** Which stored visits make up the count of some tokens. */
import { descending, max, range } from "d3-array";
import type { TokenRange } from "../../method/filters";
import { mean, sum } from "../../method/statistics";
import { allRows, joinRows, rowsFrom, type Tensor } from "../../model/tensor/tensor";
import { SOURCES_LISTED, type Source, type Sources } from "../counter";
import { visitsIn, type Count } from "./count";
import { readExcerpt } from "./excerpts";
import { BYTE_SCALE, type Kernel } from "./kernel";

/** A trace and the stored visits, as one view sees them. */
export interface Sight {
  kernel: Kernel;
  queries: Tensor;
  points: Tensor<Int8Array>;
  weights: Tensor;
}

/** [ranges, all their tokens]: each row takes the mean over its own. */
function sharesOf(ranges: readonly TokenRange[]): Tensor {
  const tokens = ranges.flatMap(({ start, end }, owner) =>
    range(start, end).map(() => ({ owner, share: 1 / (end - start) })),
  );
  const data = Float32Array.from(
    ranges.flatMap((_, row) => tokens.map(({ owner, share }) => (owner === row ? share : 0))),
  );
  return { data, dims: [ranges.length, tokens.length] };
}

/** A stored row's cosine with the token that it is nearest to, as the mean over the views. */
function similarityOf(sights: readonly Sight[], { start, end }: TokenRange, row: number): number {
  const cosines = sights.map(({ queries, points: { data, dims } }) =>
    allRows(rowsFrom(queries, start, end)).map((query) =>
      query.reduce((dot, value, axis) => dot + value * data[row * dims[1]! + axis]!, 0),
    ),
  );
  return Math.min(1, max(range(end - start), (token) => mean(cosines.map((inView) => inView[token]!)))! / BYTE_SCALE);
}

export async function sourcesOf(
  count: Count,
  sights: readonly Sight[],
  ranges: readonly TokenRange[],
): Promise<Sources[]> {
  const { owners, traces, excerpts } = count.stored;
  const shares = sharesOf(ranges);
  const traced: Awaited<ReturnType<Kernel["trace"]>>[] = [];
  for (const { kernel, queries } of ranges.length > 0 ? sights : []) {
    traced.push(await kernel.trace(joinRows(ranges.map(({ start, end }) => rowsFrom(queries, start, end))), shares));
  }
  return ranges.map((tokens, at) => {
    const byTrace = new Map<number, { counts: number; row: number; largest: number }>();
    const [countsOf, cosinesOf] = [new Float64Array(owners.length), new Float32Array(owners.length)];
    sights.forEach(({ weights: { data } }, view) => {
      const { nearness, cosines } = traced[view]![at]!;
      for (let row = 0; row < owners.length; row++) {
        countsOf[row]! += (data[2 * row]! * nearness[row]!) / sights.length;
        cosinesOf[row]! += data[2 * row]! > 0 ? cosines[row]! : -Infinity;
      }
    });
    const nearest = { row: -1, cosine: -Infinity };
    for (let row = 0; row < owners.length; row++) {
      const counts = countsOf[row]!;
      if (cosinesOf[row]! > nearest.cosine) Object.assign(nearest, { row, cosine: cosinesOf[row]! });
      if (counts === 0) continue;
      let found = byTrace.get(owners[row]!);
      if (!found) byTrace.set(owners[row]!, (found = { counts: 0, row, largest: 0 }));
      found.counts += counts;
      if (counts > found.largest) Object.assign(found, { row, largest: counts });
    }
    const found = [...byTrace.values()].sort((a, b) => descending(a.counts, b.counts));
    const listed =
      found.length === 0 && nearest.row >= 0 ? [{ counts: 0, row: nearest.row }] : found.slice(0, SOURCES_LISTED);
    return {
      count: sum(found.map(({ counts }) => counts)),
      sources: listed.map(({ counts, row }): Source => ({
        ...traces[owners[row]!]!,
        counts,
        pieces: readExcerpt(excerpts, row),
        token: 1,
        similarity: similarityOf(sights, tokens, row),
      })),
      share: count.thinnings === 0 ? 1 : Math.min(1, owners.length / visitsIn(count)),
      isOwnCount: true,
    };
  });
}
