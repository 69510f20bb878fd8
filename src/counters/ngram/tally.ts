import { max } from "d3-array";
import { fingerprint } from "../../common/digest";
import type { Content } from "../../common/files";
import { detached, excerpt } from "../../common/text";
import { stretchesWhere } from "../../method/filters";
import { known, sum } from "../../method/statistics";
import { bytesOf } from "../../model/tensor/tensor";
import { wordIdsIn, WORDS_IDENTITY, wordStates } from "../../model/words";
import type { Condenser, Visit } from "../counter";
import type { FitRecord, Head } from "../head";
import type { Stage, Tally } from "../tally";
import { copiesInHalves, type Count } from "./count";
import { currentHead } from "./counter";
import { encodeCount } from "./head-file";
import { roomOf, textWithin } from "./kept-text";
import { keysOf } from "./sequences";
import { Table } from "./table";

/** Making room passes over all that is stored, so within a step it waits until there is this many times too much. */
const OVERFILL = 2;
const QUESTION_CHARACTERS = 160;

type Record = Omit<FitRecord, "visitWeight">;

export class NgramTally implements Tally {
  readonly condenser: Condenser = {
    fingerprint: WORDS_IDENTITY.fingerprint,
    condense: (states) => Promise.resolve(Buffer.from(bytesOf(wordIdsIn(states))).toString("base64")),
    expand: (text) => ({ chunks: [wordStates(new Uint32Array(new Uint8Array(Buffer.from(text, "base64")).buffer))] }),
  };
  private textRoom: number;

  /** The count is changed in place. */
  constructor(private readonly count: Count) {
    this.textRoom = sum(count.text?.traces.map(roomOf) ?? []);
  }

  get visits(): number {
    return this.count.visits;
  }

  private halfLivesSince(step: number | null): number {
    const { halfLife, step: now } = this.count;
    return halfLife === null || step === null || now === null ? 0 : (now - step) / halfLife;
  }

  /** Traces with no step are one step later than all before them. */
  beginSteps(steps: readonly (number | null)[]): void {
    const { count } = this;
    const last = count.step;
    count.step = max(known([last, ...steps.map((one) => one ?? (last ?? 0) + 1)])) ?? null;
    count.batches++;
    const passed = this.halfLivesSince(last);
    count.age += passed;
    if (passed > 0) count.table.fade(2 ** -passed);
  }

  add({ trace, question, turn, states }: Visit): Promise<void> {
    const { count } = this;
    const { fingerprint: own, place, group, step, times, pieces, counted } = trace;
    const keys = keysOf(wordIdsIn(states));
    if (keys.length === 0) return Promise.resolve();
    // A group's traces take turns, so that each half has as many of each prompt.
    const groupKey = fingerprint("half", String(count.seed), group, String(step ?? 0));
    const half = (turn + parseInt(groupKey.at(-1)!, 16)) % 2 === 0 ? 0 : 1;
    const lateness = this.halfLivesSince(step ?? null);
    const [first, second] = copiesInHalves(half, times);
    count.table.add(keys, first * 2 ** -lateness, second * 2 ** -lateness);
    count.visits += times * keys.length;
    if (count.batches === 1) count.members.push([own, groupKey, half, times]);
    if (count.text && own < count.text.limit) {
      count.text.traces.push({
        ...{ fingerprint: own, place, group, step, times },
        half,
        prompt: detached(excerpt(question.slice(0, 2 * QUESTION_CHARACTERS), QUESTION_CHARACTERS)),
        batch: count.batches - 1,
        age: count.age - lateness,
        tokens: keys.length,
        parts: stretchesWhere(pieces.length, (at) => counted[at]).map(({ start, end }) =>
          pieces.slice(start, end).join(""),
        ),
      });
      this.textRoom += roomOf(count.text.traces.at(-1)!);
    }
    this.makeRoom(OVERFILL);
    return Promise.resolve();
  }

  private makeRoom(overfill = 1): void {
    const { count } = this;
    if (count.table.size > overfill * count.capacity) count.table.keepAtMost(count.capacity);
    if (!count.text || this.textRoom <= overfill * count.capacity) return;
    count.text = textWithin(count.text, count.capacity);
    this.textRoom = sum(count.text.traces.map(roomOf));
  }

  head(record: Record, stage?: Stage): Promise<Head> {
    this.makeRoom();
    const { count } = this;
    const { table, batches, visits, age, stages, members } = count;
    const met = stage && { ...stage, batches, visits, age };
    count.stages = known([...stages.filter((one) => one.fingerprint !== met?.fingerprint), met]);
    const frozen = { ...count, table: new Table(table.rows, table.lost), members: [...members] };
    return Promise.resolve(currentHead(frozen, { ...record, visitWeight: 1 }, stage?.leavesOut));
  }

  finish(record: Record): Content {
    this.makeRoom();
    return encodeCount(this.count, record);
  }

  progress(owner: string, record: Record): Promise<Content> {
    this.makeRoom();
    return Promise.resolve(encodeCount(this.count, record, owner));
  }

  release(): Promise<void> {
    return Promise.resolve();
  }
}
