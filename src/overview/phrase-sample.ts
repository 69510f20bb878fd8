/** Which responses "What changed" reads. */
import { group, range } from "d3-array";
import { mean } from "../merci/statistics";
import type { GroupOutline, Run } from "../runs/run";
import type { SummarisedGroup } from "./group-summary";
import type { Overview, StepRange } from "./overview";
import { changedPhrases, type PairedResponses, type PhraseChanges, type Response } from "./phrases";

/** For each side. More would take longer, and find little more. */
const CHARACTERS = 4e6;
const FEWEST_PROMPTS = 40;

/** For each prompt, the places in their runs of its groups on either side. */
export type PhraseSample = [number[], number[]][];

export interface SizedGroup {
  index: number;
  characters: number;
}

/** At most `count` of them, spread evenly. */
export function spreadOver<Item>(items: readonly Item[], count: number): Item[] {
  const taken = Math.max(1, Math.min(items.length, Math.floor(count)));
  return items.length === 0 ? [] : range(taken).map((at) => items[Math.floor(((at + 0.5) * items.length) / taken)]!);
}

/** Many prompts tell more than many groups of one, so a prompt's groups are thinned first. */
export function sampleOf(prompts: readonly [SizedGroup[], SizedGroup[]][]): PhraseSample {
  const groups = CHARACTERS / (mean(prompts.flat(2).map(({ characters }) => characters)) || 1);
  const chosen = spreadOver(prompts, Math.max(FEWEST_PROMPTS, groups));
  const thinned = (own: SizedGroup[]): number[] => spreadOver(own, groups / chosen.length).map(({ index }) => index);
  return chosen.map(([first, second]) => [thinned(first), thinned(second)]);
}

export function sampleOfRanges({ groups }: Overview, ranges: readonly [StepRange, StepRange]): PhraseSample {
  const [before, after] = ranges.map(([from, to]) =>
    group(
      groups.filter(({ group: { step } }) => step !== null && from <= step && step <= to),
      (one) => one.group.prompt,
    ),
  );
  const sized = (own: SummarisedGroup[]): SizedGroup[] =>
    own.map(({ group: { index }, summary }) => ({ index, characters: summary.size * summary.characters }));
  return sampleOf(
    [...before!]
      .filter(([prompt]) => after!.has(prompt))
      .map(([prompt, own]) => [sized(own), sized(after!.get(prompt)!)]),
  );
}

export function responsesIn(run: Run, group: GroupOutline): Response[] {
  return run
    .load(group, { inPassing: true })
    .traces.map(({ index, trace }) => ({ trace: index, text: trace.response }));
}

/** For each prompt of the sample. */
function responsesOn(run: Run, sample: PhraseSample, side: 0 | 1): Response[][] {
  return sample.map((sides) => sides[side].flatMap((index) => responsesIn(run, run.groups[index]!)));
}

export function changesBetweenSides(first: readonly Response[][], second: readonly Response[][]): PhraseChanges {
  return changedPhrases(first.map((own, at): PairedResponses => [own, second[at]!]));
}

export function changesIn([first, second]: readonly [Run, Run], sample: PhraseSample): PhraseChanges {
  return changesBetweenSides(responsesOn(first, sample, 0), responsesOn(second, sample, 1));
}
