/** Which stored visits make up the count of some tokens. */
import { descending, max, maxIndex, range } from "d3-array";
import type { TokenRange } from "../../method/filters";
import { mean, sum } from "../../method/statistics";
import { allRows, rowsFrom, type Tensor } from "../../model/tensor/tensor";
import { SOURCES_LISTED, type Source, type Sources } from "../counter";
import { visitsIn, type Count } from "./count";
import { readExcerpt } from "./excerpts";
import type { Kernel } from "./kernel";
import { BYTE_SCALE } from "./points";

/** A trace and the stored visits, as one view sees them. */
export interface Sight {
  kernel: Kernel;
  queries: Tensor;
  points: Tensor<Int8Array>;
  weights: Tensor;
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

/** Where nothing counts: the row that is nearest to the tokens' mean, if any has a weight. */
async function nearestRow(sights: readonly Sight[], { start, end }: TokenRange): Promise<number | undefined> {
  const totals = new Float32Array(sights[0]!.points.dims[0]!);
  for (const { kernel, queries, weights } of sights) {
    const rows = allRows(rowsFrom(queries, start, end));
    const centre = rows[0]!.map((_, axis) => mean(rows.map((row) => row[axis]!)));
    const cosines = await kernel.cosines({ data: centre, dims: [1, centre.length] });
    cosines.forEach((cosine, row) => (totals[row]! += weights.data[2 * row]! > 0 ? cosine : -Infinity));
  }
  const row = maxIndex(totals);
  return totals[row]! > -Infinity ? row : undefined;
}

/** `countsOf` is what each stored row adds to the tokens' mean count. */
async function sourcesOfRange(
  count: Count,
  sights: readonly Sight[],
  tokens: TokenRange,
  countsOf: Float64Array,
): Promise<Sources> {
  const { owners, traces, excerpts } = count.stored;
  const byTrace = new Map<number, { counts: number; row: number }>();
  for (let row = 0; row < owners.length; row++) {
    const counts = countsOf[row]!;
    if (counts === 0) continue;
    let found = byTrace.get(owners[row]!);
    if (!found) byTrace.set(owners[row]!, (found = { counts: 0, row }));
    found.counts += counts;
    if (counts > countsOf[found.row]!) found.row = row;
  }
  const found = [...byTrace.values()].sort((a, b) => descending(a.counts, b.counts));
  const nearest = found.length === 0 ? await nearestRow(sights, tokens) : undefined;
  const listed = nearest === undefined ? found.slice(0, SOURCES_LISTED) : [{ counts: 0, row: nearest }];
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
}

export async function sourcesOf(
  count: Count,
  sights: readonly Sight[],
  ranges: readonly TokenRange[],
): Promise<Sources[]> {
  const counts = ranges.map(() => new Float64Array(count.stored.owners.length));
  for (const { kernel, queries, weights } of ranges.length > 0 ? sights : []) {
    await kernel.trace(
      ranges.map(({ start, end }) => rowsFrom(queries, start, end)),
      (at, row, nearness) => {
        counts[at]![row]! += (weights.data[2 * row]! * nearness) / sights.length;
      },
    );
  }
  return Promise.all(ranges.map((tokens, at) => sourcesOfRange(count, sights, tokens, counts[at]!)));
}
