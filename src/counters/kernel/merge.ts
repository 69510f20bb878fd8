import { max, rollup } from "d3-array";
import { UserError } from "../../common/errors";
import type { Content } from "../../common/files";
import { known, sum } from "../../method/statistics";
import type { OwnFile } from "../own-file";
import type { RecipeOptions } from "../recipe";
import { fading, visitsIn, type Batch, type Count } from "./count";
import { encodeCount, projectionFingerprint, readCount } from "./head-file";
import { dimensionsOf } from "../views";
import { nothingStored, Store, withMasses, type StoredTrace } from "./store";
import { fadedTo, withinCapacity } from "./tally";

/** The same tokens at the same step are the same rollout, whichever file each head read it from. */
const keyOf = ({ fingerprint, step }: StoredTrace): string => `${fingerprint} ${step}`;

const timesByKey = (traces: readonly StoredTrace[]): Map<string, number> =>
  rollup(traces, (same) => sum(same.map(({ times }) => times)), keyOf);

/**
 * For each of a head's stored traces, the share of its copies that the merged count lacks. Equal responses all count,
 * so a trace ends up with as many copies as the head that has most.
 * `joined` has the fingerprints of traces that are counted already, though thinning left them no row.
 */
function sharesToAdd(
  traces: readonly StoredTrace[],
  isNew: (trace: StoredTrace) => boolean,
  merged: readonly StoredTrace[],
  joined: ReadonlySet<string>,
): number[] {
  const [all, inNewBatches, had] = [traces, traces.filter(isNew), merged].map(timesByKey);
  const steps = new Set(merged.map(({ step }) => step));
  return traces.map((trace) => {
    if (!isNew(trace) || (joined.has(trace.fingerprint) && steps.has(trace.step))) return 0;
    const key = keyOf(trace);
    return Math.min(1, Math.max(0, all!.get(key)! - (had!.get(key) ?? 0)) / inNewBatches!.get(key)!);
  });
}

/** The head's batches, without the copies that `shares` leaves out. */
function batchesLeft(count: Count, shares: readonly number[]): Batch[] {
  const { traces, masses, owners } = count.stored;
  const left = count.batches.map((batch) => ({ ...batch }));
  traces.forEach(({ batch, times }, owner) => (left[batch]!.traces -= times * (1 - shares[owner]!)));
  masses.forEach((mass, row) => {
    const { batch, step = null } = traces[owners[row]!]!;
    left[batch]!.visits -= (mass * (1 - shares[owners[row]!]!)) / fading(count, step, count.step);
  });
  const whole = (value: number): number => Math.max(0, Math.round(value));
  return left.map(({ id, visits, traces }) => ({ id, visits: whole(visits), traces: whole(traces) }));
}

/** The visits of several heads that were continued from one. What they have in common counts once. */
export function mergeHeads(
  files: readonly OwnFile[],
  { capacity }: RecipeOptions,
): { head: Content; visits: number; shared: number } {
  const heads = files.map((file) => ({ path: file.path, ...readCount(file) }));
  const first = heads[0]!;
  const widths = first.count.views.map(dimensionsOf);
  const step = max(known(heads.map(({ count }) => count.step))) ?? null;
  const store = new Store(nothingStored(widths.length), widths);
  const batches: Batch[] = [];
  const visited = new Set<string>();
  let shared = 0;
  for (const { path, count, fit } of heads) {
    if (projectionFingerprint(count) !== projectionFingerprint(first.count)) {
      throw new UserError(
        `${path} and ${first.path} were set up on different traces, so their stored visits cannot be compared. ` +
          "Fit one head on a part of the rollouts, and each other part with --from that head.",
      );
    }
    if (count.halfLife !== first.count.halfLife) {
      throw new UserError(`${path} and ${first.path} have different half-lives, so their counts cannot be added.`);
    }
    const faded = fadedTo(count, step);
    const [{ stored }, earlier] = [faded, store.stored.traces];
    const isNew = count.batches.map((batch) => !batches.some(({ id }) => id === batch.id));
    const withRows = new Set(earlier.map(({ fingerprint }) => fingerprint));
    const joined = new Set([...visited].filter((fingerprint) => !withRows.has(fingerprint)));
    const shares = sharesToAdd(stored.traces, ({ batch }) => isNew[batch]!, earlier, joined);
    const places = batchesLeft(faded, shares).map((batch, at) => {
      if (!isNew[at]) return -1;
      shared += count.batches[at]!.traces - batch.traces;
      return batches.push(batch) - 1;
    });
    const traces = stored.traces.map((trace, owner) => ({
      ...trace,
      batch: places[trace.batch]!,
      times: Math.max(1, Math.round(trace.times * shares[owner]!)),
    }));
    const masses = stored.masses.map((mass, row) => mass * shares[stored.owners[row]!]!);
    store.append(withMasses({ ...stored, traces }, widths, masses));
    for (const fingerprint of fit.visited) visited.add(fingerprint);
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
  // A head without text has no whole path either, and the merged head is then like it.
  const { backbone } = (heads.find(({ count }) => !count.hasText) ?? first).fit;
  const record = { backbone, visited, traces: sum(batches.map(({ traces }) => traces)) };
  return { head: encodeCount(merged, record), visits: visitsIn(merged), shared };
}
