import { copiesInHalves, type Member } from "./count";
import { timesOfEach } from "./sequences";

export interface LeftOut {
  /** Takes one copy of the trace out of the counts of `keys`, in place. `own` are the trace's keys. */
  subtract(counts: Float64Array, keys: Float64Array, own: Float64Array): void;
  /** What to weigh each half by. Most of a rare count comes from the trace's group, of which its own half now has less. */
  balance: number[];
}

/** By its fingerprint, how to leave each trace of the first batch out. Its exact copies are other traces, so they stay. */
export function leavingOut(members: readonly Member[]): (fingerprint: string) => LeftOut | undefined {
  const byTrace = new Map(members.map((member) => [member[0], member]));
  const byGroup = new Map<string, number[]>();
  for (const [, group, half, times] of members) {
    const sizes = copiesInHalves(half, times).map((copies, at) => copies + (byGroup.get(group)?.[at] ?? 0));
    byGroup.set(group, sizes);
  }
  return (fingerprint) => {
    const member = byTrace.get(fingerprint);
    if (!member) return undefined;
    const [, group, half] = member;
    const sizes = byGroup.get(group)!.map((size, at) => size - Number(at === half));
    return {
      subtract(counts, keys, own) {
        const times = timesOfEach(own);
        // A full head may have forgotten some of the trace's own visits.
        keys.forEach(
          (key, at) => (counts[2 * at + half] = Math.max(0, counts[2 * at + half]! - (times.get(key) ?? 0))),
        );
      },
      balance: sizes.map((size) => (sizes.includes(0) ? 1 : (sizes[0]! + sizes[1]!) / (2 * size))),
    };
  };
}
