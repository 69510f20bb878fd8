import { range, sum } from "d3-array";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { Kernel } from "../../src/counters/kernel/kernel";
import { toBytes } from "../../src/counters/kernel/points";
import { principalMap } from "../../src/counters/kernel/principal";
import { allRows, stackRows } from "../../src/model/tensor/tensor";

function unit(values) {
  const length = Math.hypot(...values);
  return Float32Array.from(values, (value) => value / length);
}
const dot = (a, b) => sum(a, (value, axis) => value * b[axis]);

describe("the screen of stored points", () => {
  it.each([
    [64, 0.62],
    [128, 0.1],
    [7, 0.3],
  ])("misses none that counts, in %i dimensions with the radius %f", async (width, radius) => {
    const random = seededRandom("screen", width);
    const anywhere = () => unit(range(width).map(() => random() - 0.5));
    // The last two have their whole length in two neighbours, where a product in 8 bits could saturate.
    const queries = [
      ...range(6).map(anywhere),
      ...[1, -1].map((sign) => unit(range(width).map((axis) => sign * Number(axis < 2)))),
    ];
    function at(cosine, query) {
      const other = anywhere();
      const along = dot(other, query);
      const across = unit(other.map((value, axis) => value - along * query[axis]));
      return query.map((value, axis) => cosine * value + Math.sqrt(1 - cosine ** 2) * across[axis]);
    }
    // Nearly all lie at the very edge of a query's reach.
    const rim = range(4200).map((row) => at(1 - radius + 0.004 * (random() - 0.3), queries[row % queries.length]));
    const points = toBytes(stackRows([...rim, ...queries]));
    const nearness = queries.map((query) => allRows(points).map((point) => 1 + (dot(query, point) / 127 - 1) / radius));
    const weights = Float32Array.from(range(2 * points.dims[0]), (index) => (index % 2 ? 1 : 1e3 * random()));

    const kernel = new Kernel(points, radius);
    const counts = await kernel.counts(stackRows(queries), { data: weights, dims: [points.dims[0], 2] });
    const found = queries.map(() => new Set());
    await kernel.trace(
      queries.map((query) => stackRows([query])),
      (query, row) => found[query].add(row),
    );
    await kernel.release();
    for (const [query, own] of nearness.entries()) {
      expect(own.filter((near, row) => near > 1e-4 && !found[query].has(row))).toEqual([]);
      for (const column of [0, 1]) {
        const expected = sum(own, (near, row) => Math.max(0, near) ** 3 * weights[2 * row + column]);
        expect(counts[2 * query + column] / expected).toBeCloseTo(1, 4);
      }
    }
  });
});

it("moves a new head's axes only a little when its sample is rounded", async () => {
  const random = seededRandom("axes");
  const rows = stackRows(range(400).map(() => unit(range(48).map(() => random() - 0.5))));
  const rounded = { ...rows, data: rows.data.map((value) => value * (1 + 1e-3 * (random() - 0.5))) };
  const [a, b] = await Promise.all([rows, rounded].map((some) => principalMap(some, new Array(400).fill(1), 24, 1)));
  const gap = a.axes.data.map((value, at) => value - b.axes.data[at]);
  expect(Math.hypot(...gap) / Math.hypot(...a.axes.data)).toBeLessThan(2e-3);
});
