import { LRUCache } from "lru-cache";
import { rememberLast } from "../method/remember";
import type { GroupOutline, Run, RunGroup } from "./run";

const textOfObject = rememberLast((value: object) => JSON.stringify(value));

/**
 * Keeps a small result for each group until the group changes, so that a whole run can be summed up without being held.
 * It is kept for the last few keys, which are told apart by value: by default two, the saved settings and a what-if.
 */
export function perGroup<Key extends object | string, Result>(
  compute: (group: RunGroup, key: Key) => Result,
  keysKept = 2,
): (run: Run, group: GroupOutline, key: Key) => Result {
  const results = new LRUCache<string, WeakMap<object, Result>>({ max: keysKept, memoMethod: () => new WeakMap() });
  return (run, group, key) => {
    const byGroup = results.memo(typeof key === "string" ? key : textOfObject(key));
    if (!byGroup.has(group.members)) byGroup.set(group.members, compute(run.load(group, { inPassing: true }), key));
    return byGroup.get(group.members)!;
  };
}
