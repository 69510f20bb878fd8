/** The more visits there are, the more alike two states can be asked to be before they count for each other. */
import { median, range } from "d3-array";
import { mean, sum } from "../../method/statistics";
import { tokensIn, type States } from "../../model/state-source";
import { joinRows, type Tensor } from "../../model/tensor/tensor";
import { evenRows } from "./fit-views";
import { Kernel, overlapsOf } from "./kernel";
import { toBytes } from "./points";
import type { Projector, View } from "../views";

/** Each view's radius is divided by one of these. */
const RESOLUTIONS = [1, 1.2, 1.4, 1.7, 2, 2.5, 3, 4, 6, 8];
/**
 * What the median token must still count: of all visits, and of those that can be stored. With less, most u lie near 1
 * or rest on a few stored visits, and the order of bonuses is luck.
 */
const ENOUGH = { all: 20, stored: 3 };
const QUERIES = 512;
const MAX_TOKENS = 32_000;

export const radiusAt = ({ radius }: View, resolution: number): number => radius / resolution;

/** What the median token of some traces counts for each visit of the others. */
async function countPerVisit(traces: readonly Tensor[][], views: readonly View[], resolution: number): Promise<number> {
  const [asked, stored] = [0, 1].map((side) => traces.filter((_, at) => at % 2 === side)) as [Tensor[][], Tensor[][]];
  const counts: Float64Array[] = [];
  for (const [at, view] of views.entries()) {
    const radius = radiusAt(view, resolution);
    const data = Float32Array.from(
      stored.flatMap((points) => [...overlapsOf(points[at]!, radius)]),
      (overlap) => 1 / overlap,
    );
    const [queries, points] = [asked, stored].map((some) => joinRows(some.map((one) => one[at]!)));
    const kernel = new Kernel(toBytes(points!), radius);
    counts.push(await kernel.counts(evenRows(queries!, QUERIES), { data, dims: [data.length, 1] }));
    await kernel.release();
  }
  const typical = median(range(counts[0]!.length), (token) => mean(counts.map((inView) => inView[token]!)))!;
  return typical / sum(stored.map(([points]) => points!.dims[0]!));
}

export async function chooseResolution(
  sample: Iterable<States>,
  views: readonly View[],
  projector: Projector,
  { visits, capacity }: { visits: number; capacity: number },
): Promise<number> {
  const traces: Tensor[][] = [];
  let tokens = 0;
  for (const states of sample) {
    if (tokensIn(states) > 0) traces.push((await projector.pointsOf(states)) as Tensor[]);
    if ((tokens += tokensIn(states)) >= MAX_TOKENS && traces.length > 1) break;
  }
  let chosen = RESOLUTIONS[0]!;
  for (const resolution of traces.length > 1 ? RESOLUTIONS.slice(1) : []) {
    const count = await countPerVisit(traces, views, resolution);
    if (count * visits < ENOUGH.all || count * Math.min(visits, capacity) < ENOUGH.stored) break;
    chosen = resolution;
  }
  return chosen;
}
