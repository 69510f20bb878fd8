import { groups, sum } from "d3-array";
import type { Rollout } from "./rollout-key";

/** Below this, a policy would not have written the same batch again by chance. */
const LOG_CHANCE = Math.log(1e-3);

interface Row {
  group: string;
  key: string;
}

/** Of drawing these very responses in this order, from each group's own mix of them. */
function logChanceOf(batch: readonly Row[]): number {
  return sum(
    groups(
      batch,
      ({ group }) => group,
      ({ key }) => key,
    ),
    ([, kinds]) => {
      const size = sum(kinds, ([, same]) => same.length);
      return sum(kinds, ([, { length }]) => length * Math.log(length / size));
    },
  );
}

/**
 * TRL logs its latest batch at every step, so a batch that it trains on for several steps is logged several times. Such
 * a batch counts at its first step only. A collapsed policy really does write equal batches, and all of those count.
 */
export class RepeatedBatches<Item extends Rollout> {
  /** The steps that were passed over, since they were last taken. */
  readonly repeatedSteps: number[] = [];
  private previous: Row[] = [];
  private current: Row[] = [];
  private step: number | null = null;
  /** The current step's traces, for as long as they equal the previous step's. */
  private waiting: Item[] | null = null;
  private repeats = 0;
  private mostRepeats = 0;

  *take(item: Item): Generator<Item> {
    if (item.step !== this.step) {
      yield* this.release();
      if (this.current.length > 0) this.previous = this.current;
      [this.current, this.step, this.waiting] = [[], item.step, []];
    }
    const key = `${item.key} ${item.outcome}`;
    const isSame = this.previous[this.current.length]?.key === key;
    this.current.push({ group: item.group, key });
    if (this.waiting && isSame && item.step !== null) return void this.waiting.push(item);
    yield* this.count([...(this.waiting ?? []), item]);
  }

  /** At the end of a step or a file. */
  *release(): Generator<Item> {
    const { waiting, previous } = this;
    if (!waiting?.length) return;
    // Once a run has shown how often it logs a batch, a collapsed batch is taken to be logged as often.
    const isRepeat = this.repeats < this.mostRepeats || logChanceOf(previous) < LOG_CHANCE;
    if (waiting.length < previous.length || !isRepeat) return yield* this.count(waiting);
    this.mostRepeats = Math.max(this.mostRepeats, ++this.repeats);
    this.repeatedSteps.push(this.step!);
    this.waiting = null;
  }

  private count(traces: Item[]): Item[] {
    [this.waiting, this.repeats] = [null, 0];
    return traces;
  }
}
