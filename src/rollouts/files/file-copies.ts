import { rollup } from "d3-array";
import { ScratchFile, type Extent } from "../../common/scratch";
import type { LedgerFile, Original } from "./ledger";
import type { Rollout } from "./rollout-key";

interface Waiting {
  extent: Extent;
  original: Original | undefined;
}

const groupOf = ({ step, group }: Rollout): string => `${step} ${group}`;

/**
 * Sorts one file's traces into rollouts that count and copies of other files' rollouts. A collapsed policy writes equal
 * responses, so a match proves a copy only if all of one file's rollouts are in the other. From the first match on, the
 * traces therefore wait on disk for the end of the file.
 */
export class FileCopies<Item extends Rollout> {
  /** The file that this one turned out to repeat, or to hold. */
  repeats: string | undefined;
  private scratch: ScratchFile | undefined;
  private waiting: Waiting[] = [];

  constructor(private readonly entry: LedgerFile) {}

  /** Undefined for a trace that waits, or that is of a rollout that is gone. */
  take(item: Item): Item | undefined {
    const { entry } = this;
    const { step, key } = item;
    const original = entry.match(step, key);
    if (original && entry.isResultOf(original)) return { ...item, copyOf: original.index };
    if (!original && entry.isStaleAt(step)) return void entry.addStale(step, key);
    if (!original && this.waiting.length === 0) {
      entry.add(step, key, item.group);
      return item;
    }
    this.waiting.push({ extent: (this.scratch ??= new ScratchFile()).add(JSON.stringify(item)), original });
    return undefined;
  }

  /** At the end of the file. */
  *release(): Generator<Item> {
    const { entry, scratch, waiting } = this;
    if (!scratch) return;
    [this.scratch, this.waiting] = [undefined, []];
    const read = ({ extent }: Waiting): Item => JSON.parse(scratch.read(extent).toString()) as Item;
    const isAllMatched = entry.size === 0 && waiting.every(({ original }) => original);
    const matches = rollup(
      waiting,
      ({ length }) => length,
      ({ original }) => original?.file,
    );
    const isCopy = ({ original }: Waiting): boolean =>
      original !== undefined && (isAllMatched || matches.get(original.file) === original.file.size);
    const copies = waiting.filter(isCopy);
    this.repeats = copies[0]?.original!.file.file.path;
    // The rest of a group that the other file has in part belongs to that group.
    const groups = new Map(isAllMatched ? [] : copies.map((one) => [groupOf(read(one)), one.original!.group]));
    try {
      for (const one of waiting) {
        const item = read(one);
        if (isCopy(one)) yield { ...item, copyOf: one.original!.index };
        else {
          item.group = groups.get(groupOf(item)) ?? item.group;
          entry.add(item.step, item.key, item.group);
          yield item;
        }
      }
    } finally {
      scratch.close();
    }
  }
}
