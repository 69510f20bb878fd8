/**
 * What each stored row adds to a state that is the same as its own. For each view this is [rows, 2]: the weight, and
 * the same with the sign of the row's half, so that one product gives a count and the difference between its halves.
 */
import { group, range } from "d3-array";
import { sum } from "../../method/statistics";
import type { Tensor } from "../../model/tensor/tensor";
import { fading, type Count, type StoredStage } from "./count";

/** A visit that has faded by more than this cannot be scaled back. */
export const FADED_AWAY = 1e-20;

export function weightsOf(count: Count, stage: StoredStage | undefined): Tensor[] {
  const { masses, overlaps, halves, owners, traces } = count.stored;
  const scale = stage ? 1 / Math.max(FADED_AWAY, fading(count, stage.step, count.step)) : 1;
  return overlaps.map((overlap) => {
    const data = new Float32Array(2 * masses.length);
    masses.forEach((mass, row) => {
      if (stage && traces[owners[row]!]!.batch >= stage.batches) return;
      data[2 * row] = (scale * mass) / overlap[row]!;
      data[2 * row + 1] = halves[row] === 0 ? data[2 * row]! : -data[2 * row]!;
    });
    return { data, dims: [masses.length, 2] };
  });
}

/** Gives the weights without one trace. Its exact copies are other traces, so they stay. */
export function leavingOut(count: Count, stage: StoredStage, weights: Tensor[]): (fingerprint: string) => Tensor[] {
  const { owners, traces, halves } = count.stored;
  const traceAt = (row: number): (typeof traces)[number] => traces[owners[row]!]!;
  const inStage = range(owners.length).filter((row) => traceAt(row).batch < stage.batches);
  const byTrace = group(inStage, (row) => traceAt(row).fingerprint);
  const byGroup = group(inStage, (row) => traceAt(row).group);
  return (fingerprint) => {
    const own = byTrace.get(fingerprint) ?? [];
    if (own.length === 0) return weights;
    const times = sum([...new Set(own.map(traceAt))].map((trace) => trace.times));
    // Most of a count comes from the trace's own group, and its own half now has one trace fewer of those.
    const siblings = byGroup.get(traceAt(own[0]!).group)!.filter((row) => traceAt(row).fingerprint !== fingerprint);
    const sizes = [0, 1].map((half) => new Set(siblings.filter((row) => halves[row] === half).map(traceAt)).size);
    const balance = sizes.map((size) => (sizes.includes(0) ? 1 : sum(sizes) / (2 * size)));
    return weights.map(({ data, dims }) => {
      const without = data.slice();
      for (const row of own) for (const column of [0, 1]) without[2 * row + column]! *= (times - 1) / times;
      for (const row of siblings) without[2 * row + 1]! *= balance[halves[row]!]!;
      return { data: without, dims };
    });
  };
}
