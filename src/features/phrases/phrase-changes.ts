import { rememberLast } from "../../method/remember";
import { responsesIn, type PhraseSample } from "./phrase-sample";
import { changedPhrases, type PhraseChanges, type Response } from "./phrases";
import type { Run } from "../../runs/run";
import type { ServedRun } from "../served-run";

interface Slot {
  key: string;
  changes: PhraseChanges | null;
}

/** A slot for each two runs. A run is known by its list of prompts, which stays one object as the run grows. */
const slotsOf = rememberLast<Run["prompts"], [], WeakMap<Run["prompts"], Slot>>(() => new WeakMap());

/** The phrases depend on no setting and take longer than all the rest of a page, so the last that were found are kept. */
export function slotFor(sample: PhraseSample, runs: [Run, Run]): Slot {
  const sizes = runs.map(({ groups }, side) => sample.map((one) => one[side]!.map((at) => groups[at]!.members.length)));
  const [key, slots] = [JSON.stringify([sample, sizes]), slotsOf(runs[0].prompts)];
  if (slots.get(runs[1].prompts)?.key !== key) slots.set(runs[1].prompts, { key, changes: null });
  return slots.get(runs[1].prompts)!;
}

async function responsesOn(sample: PhraseSample, side: 0 | 1, { walk }: ServedRun): Promise<Response[][]> {
  const read = new Map<number, Response[]>();
  await walk(
    (run, group) => read.set(group.index, responsesIn(run, group)),
    sample.flatMap((sides) => sides[side]),
  );
  return sample.map((sides) => sides[side].flatMap((index) => read.get(index)!));
}

/** "What changed" between two runs, or between two ranges of one run's steps. */
export async function phraseChanges(sample: PhraseSample, first: ServedRun, second: ServedRun): Promise<PhraseChanges> {
  const slot = slotFor(sample, [await first.whole(), await second.whole()]);
  if (slot.changes) return slot.changes;
  const [before, after] = [await responsesOn(sample, 0, first), await responsesOn(sample, 1, second)];
  return (slot.changes = changedPhrases(before.map((own, at) => [own, after[at]!])));
}
