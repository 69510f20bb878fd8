/** Which responses "What changed" reads. */
import { group, range } from "d3-array";
import { mean } from "../../method/statistics";
import { questionIn } from "../../runs/prompt-list";
import type { GroupOutline, Run } from "../../runs/run";
import type { GroupSummary, SummarisedGroup } from "../overview/group-summary";
import type { Overview, StepRange } from "../overview/overview";
import type { Response } from "./phrases";

/** For each side. More would take longer, and find little more. */
const CHARACTERS = 4e6;
const FEWEST_PROMPTS = 40;
/** Two ranges are compared on the prompts that they share if those are this many, or this share of the smaller range's. */
const ENOUGH_SHARED = { prompts: 100, share: 0.5 };
/** For each side, where the prompts differ. The test takes time for each. */
const MOST_UNSHARED = 300;
/** A question stands at the end of its prompt. */
const QUESTION_CHARACTERS = 2000;

/** For each prompt, the places in their runs of its groups on either side. A prompt may have none on one side. */
export type PhraseSample = [number[], number[]][];

interface SizedGroup {
  index: number;
  characters: number;
}

export function sized({ index }: Pick<GroupOutline, "index">, { size, means }: GroupSummary): SizedGroup {
  return { index, characters: size * means["characters"]! };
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
  const allSized = (own: SummarisedGroup[]): SizedGroup[] => own.map((one) => sized(one.group, one.summary));
  const shared = [...before!.keys()].filter((prompt) => after!.has(prompt));
  if (shared.length >= Math.min(ENOUGH_SHARED.prompts, ENOUGH_SHARED.share * Math.min(before!.size, after!.size)))
    return sampleOf(shared.map((prompt) => [allSized(before!.get(prompt)!), allSized(after!.get(prompt)!)]));

  // The test takes each prompt to be on one side, so the smaller side keeps those that are on both.
  const larger = before!.size > after!.size ? before! : after!;
  for (const prompt of shared) larger.delete(prompt);
  const [firsts, seconds] = [before!, after!].map((side) =>
    spreadOver([...side.values()], MOST_UNSHARED).map(allSized),
  );
  return [...sampleOf(firsts!.map((own) => [own, []])), ...sampleOf(seconds!.map((own) => [[], own]))];
}

export function responsesIn(run: Run, group: GroupOutline): Response[] {
  const question = questionIn(run.prompts.keys[group.prompt]!).slice(-QUESTION_CHARACTERS);
  return run
    .load(group, { inPassing: true })
    .traces.map(({ index, trace }) => ({ trace: index, text: trace.response, question }));
}
