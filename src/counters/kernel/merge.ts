import { max } from "d3-array";
import { UserError } from "../../common/errors";
import { known, sum } from "../../merci/statistics";
import type { HeadFiles } from "../tally";
import type { OwnFile } from "../own-file";
import type { RecipeOptions } from "../recipe";
import { visitsIn, type Batch } from "./count";
import { encodeCount, projectionFingerprint, readCount } from "./head-file";
import { dimensionsOf } from "./projection";
import { nothingStored, Store, withMasses } from "./store";
import { fadedTo, withinCapacity } from "./tally";

/** The visits of several heads that were continued from one. What they have in common counts once. */
export function mergeHeads(
  files: readonly OwnFile[],
  { capacity }: RecipeOptions,
): { files: HeadFiles; visits: number } {
  const heads = files.map((file) => ({ path: file.path, ...readCount(file) }));
  const first = heads[0]!;
  const widths = first.count.views.map(dimensionsOf);
  const step = max(known(heads.map(({ count }) => count.step))) ?? null;
  const store = new Store(nothingStored(widths.length), widths);
  const batches: Batch[] = [];
  for (const { path, count } of heads) {
    if (projectionFingerprint(count) !== projectionFingerprint(first.count)) {
      throw new UserError(
        `${path} and ${first.path} were set up on different traces, so their stored visits cannot be compared. ` +
          "Fit one head on a part of the rollouts, and each other part with --from that head.",
      );
    }
    if (count.halfLife !== first.count.halfLife) {
      throw new UserError(`${path} and ${first.path} have different half-lives, so their counts cannot be added.`);
    }
    const places = count.batches.map((batch) =>
      batches.some(({ id }) => id === batch.id) ? -1 : batches.push(batch) - 1,
    );
    const { stored } = fadedTo(count, step);
    const traces = stored.traces.map((trace) => ({ ...trace, batch: places[trace.batch]! }));
    const masses = stored.masses.map((mass, row) => (traces[stored.owners[row]!]!.batch < 0 ? 0 : mass));
    store.append(withMasses({ ...stored, traces }, widths, masses));
  }
  const merged = withinCapacity({
    ...first.count,
    capacity: capacity ?? max(heads, ({ count }) => count.capacity)!,
    stored: store.stored,
    hasText: heads.every(({ count }) => count.hasText),
    thinnings: sum(heads.map(({ count }) => count.thinnings)),
    batches,
    step,
    stages: [],
  });
  const visited = new Set(heads.flatMap(({ fit }) => [...fit.visited]));
  const record = { backbone: first.fit.backbone, visited, traces: sum(batches.map(({ traces }) => traces)) };
  return { files: [["", encodeCount(merged, record)]], visits: visitsIn(merged) };
}
