/** Whether one prompt's answers lost their variety for good. docs/overview.md gives the rule in words. */
import { known, mean, meanOfKnown, sum } from "../../method/statistics";
import { countsOf, describeAnswer, givenAmong, poolAnswers } from "./answers";
import type { GroupSummary } from "./group-summary";
import { chanceOfHits, discoveries, normalTail } from "./significance";

/** The share of the traces from which one answer, or one verdict, is said to hold them. */
export const DOMINANT = 0.75;
const LASTING_STEPS = 2;
const LAST_VISITS = 3;
/** The overlap is measured among at most this many traces. */
const COMPARED = 16;

export type Signal = "answers" | "wording";
export type Outcome = "right" | "unrewarded" | "wrong" | "no-answer" | "mixed" | "unknown";

/** One group of a prompt. */
export interface Visit {
  group: { step: number | null };
  summary: GroupSummary;
}

interface Measure {
  /** From 0 for traces that are all alike, to 1. */
  of: (summary: GroupSummary) => number | null;
  /** The share of it that must be lost. */
  loss: number;
  /** How often sampling alone would make the later groups look so much narrower. */
  chance: (before: readonly GroupSummary[], after: readonly GroupSummary[]) => number;
}

const varietyOfWording = ({ overlap }: GroupSummary): number | null => (overlap === null ? null : 1 - overlap);

function chanceOfOneAnswer(before: readonly GroupSummary[], after: readonly GroupSummary[]): number {
  const [later, all] = [poolAnswers(after), poolAnswers([...before, ...after])];
  const [[answer, hits], drawn] = [givenAmong(later)[0]!, sum(countsOf(later))];
  if (hits < DOMINANT * drawn) return 1;
  // Any answer that is common enough could have been the one.
  const candidates = givenAmong(all).filter(([, count]) => count >= DOMINANT * drawn).length;
  return candidates * chanceOfHits(hits, drawn, all.find(([text]) => text === answer)![1], sum(countsOf(all)));
}

function chanceOfOneWording(before: readonly GroupSummary[], after: readonly GroupSummary[]): number {
  const sides = [before, after].map((side) => side.map((summary) => varietyOfWording(summary)!));
  const [centre, means] = [mean(sides.flat()), sides.map(mean)];
  const scatter =
    sum(sides.flatMap((side, at) => side.map((value) => (value - means[at]!) ** 2))) /
    Math.max(1, before.length + after.length - 2);
  // A few visits say little of their own noise, so it is taken to be at least that of a share of so many traces.
  const noise = Math.max(
    scatter,
    (centre * (1 - centre)) / mean([...before, ...after].map(({ size }) => Math.min(COMPARED, size))),
  );
  return normalTail((means[0]! - means[1]!) / Math.sqrt(noise * (1 / before.length + 1 / after.length)));
}

export const VARIETY: Record<Signal, Measure> = {
  answers: { of: ({ disagreement }) => disagreement, loss: 0.5, chance: chanceOfOneAnswer },
  wording: { of: varietyOfWording, loss: 0.25, chance: chanceOfOneWording },
};
export const SIGNALS = Object.keys(VARIETY) as Signal[];

const isLoss = (signal: Signal, before: number, after: number): boolean =>
  before > 0 && after <= (1 - VARIETY[signal].loss) * before;

export interface Collapse {
  signal: Signal;
  outcome: Outcome;
  /** The answer that most of the later traces give, if there is one. */
  answer?: string;
  chance: number;
}

function outcomeIn(groups: readonly GroupSummary[]): Outcome {
  const total = (name: "right" | "unrewarded" | "labelled" | "answered" | "graded" | "size"): number =>
    sum(groups.map((one) => one[name]));
  const [right, unrewarded] = [total("right") / total("labelled"), total("unrewarded") / total("labelled")];
  if (right >= DOMINANT) return "right";
  if (total("graded") > 0 && total("answered") <= (1 - DOMINANT) * total("size")) return "no-answer";
  if (total("labelled") === 0) return "unknown";
  if (unrewarded > right && right + unrewarded >= DOMINANT) return "unrewarded";
  return right + unrewarded <= 1 - DOMINANT ? "wrong" : "mixed";
}

function describe(signal: Signal, chance: number, after: readonly GroupSummary[]): Collapse {
  const answers = poolAnswers(after);
  const [text = null, count = 0] = answers[0] ?? [];
  const holds = text !== null && count >= DOMINANT * sum(countsOf(answers));
  return { signal, outcome: outcomeIn(after), chance, ...(holds && { answer: text }) };
}

/** Between two sets of one prompt's groups, such as two checkpoints'. */
export function collapseBetween(before: readonly GroupSummary[], after: readonly GroupSummary[]): Collapse | null {
  const [best] = SIGNALS.flatMap((signal) => {
    const { of, chance } = VARIETY[signal];
    const sides = [before, after].map((side) => side.filter((summary) => of(summary) !== null));
    const [first, second] = sides.map((side) => meanOfKnown(side.map(of)));
    return first != null && second != null && isLoss(signal, first, second)
      ? { signal, chance: SIGNALS.length * chance(sides[0]!, sides[1]!) }
      : [];
  }).sort((a, b) => a.chance - b.chance);
  return best ? describe(best.signal, best.chance, after) : null;
}

interface Onset {
  step: number;
  signal: Signal;
  chance: number;
  /** The share of the variety's scatter that the fall explains. */
  fit: number;
}

/** The split that fits best, among those with a large enough loss that still holds at the end. */
function onsetBy(signal: Signal, all: readonly Visit[]): Onset | null {
  const { of, chance } = VARIETY[signal];
  const visits = all.filter(({ summary }) => of(summary) !== null);
  const values = visits.map(({ summary }) => of(summary)!);
  const [count, total] = [values.length, sum(values)];
  let best: { at: number; explained: number } | undefined;
  for (let at = count - 1, later = 0, steps = 0; at > 0; at--) {
    later += values[at]!;
    if (visits[at]!.group.step === visits[at - 1]!.group.step || ++steps < LASTING_STEPS) continue;
    const [before, after] = [(total - later) / at, later / (count - at)];
    if (!isLoss(signal, before, after) || mean(values.slice(Math.max(at, count - LAST_VISITS))) > (before + after) / 2)
      continue;
    const explained = ((before - after) ** 2 * at * (count - at)) / count;
    if (explained > (best?.explained ?? 0)) best = { at, explained };
  }
  if (!best) return null;
  const summaries = visits.map(({ summary }) => summary);
  const tries = SIGNALS.length * (count - LASTING_STEPS);
  return {
    signal,
    step: visits[best.at]!.group.step!,
    chance: tries * chance(summaries.slice(0, best.at), summaries.slice(best.at)),
    fit: best.explained / sum(values.map((value) => (value - total / count) ** 2)),
  };
}

/** An onset is moved by a second signal only where that is clear by itself. */
const CLEAR = 0.001;

function onsetIn(visits: readonly Visit[]): Onset | null {
  const found = known(SIGNALS.map((signal) => onsetBy(signal, visits))).sort((a, b) => a.chance - b.chance);
  const [best] = found.filter(({ chance }, at) => at === 0 || chance < CLEAR).sort((a, b) => b.fit - a.fit);
  if (!best) return null;
  const earlier = best.chance < CLEAR ? onsetIn(visits.filter(({ group }) => group.step! < best.step)) : null;
  return { ...(earlier && earlier.chance < CLEAR ? earlier : best), chance: found[0]!.chance };
}

export interface LastingCollapse extends Collapse {
  step: number;
}

/** For groups in the order of their steps. */
export function canBeFollowed(visits: readonly Visit[]): boolean {
  let steps = 0;
  for (let at = 0; at < visits.length && steps <= LASTING_STEPS; at++) {
    const { step } = visits[at]!.group;
    if (step !== null && step !== visits[at - 1]?.group.step) steps++;
  }
  return steps > LASTING_STEPS;
}

/** Whether the test would find it if this prompt, alone of all that are followed, lost all its variety halfway. */
export function couldShowCollapse(all: readonly Visit[], followed: number): boolean {
  return SIGNALS.some((signal) => {
    const { of } = VARIETY[signal];
    const visits = all.filter(({ group, summary }) => group.step !== null && of(summary) !== null);
    if (!canBeFollowed(visits)) return false;
    const sizes = visits.map(({ summary }) => summary.size);
    const at = Math.floor(visits.length / 2);
    const variety = mean(visits.slice(0, at).map(({ summary }) => of(summary)!));
    const [drawn, centre] = [sum(sizes.slice(at)), (variety * at) / visits.length];
    const noise = (centre * (1 - centre)) / Math.min(COMPARED, mean(sizes));
    const chance =
      signal === "answers"
        ? chanceOfHits(drawn, drawn, drawn, sum(sizes))
        : normalTail(variety / Math.sqrt(noise * (1 / at + 1 / (visits.length - at))));
    const tries = SIGNALS.length * (visits.length - LASTING_STEPS);
    return variety > 0 && discoveries([{ chance: tries * chance }], followed).length > 0;
  });
}

/** For each prompt's groups, in the order of their steps. False discoveries are controlled over all the prompts. */
export function findCollapses(prompts: readonly (readonly Visit[])[]): (LastingCollapse | null)[] {
  const followed = prompts.flatMap((all, prompt) =>
    canBeFollowed(all) ? { prompt, visits: all.filter(({ group }) => group.step !== null) } : [],
  );
  const candidates = followed.flatMap((one) => {
    const onset = onsetIn(one.visits);
    return onset ? { ...one, ...onset } : [];
  });
  const collapses = prompts.map((): LastingCollapse | null => null);
  for (const { prompt, visits, step, signal, chance } of discoveries(candidates, followed.length)) {
    const after = visits.filter(({ group }) => group.step! >= step).map(({ summary }) => summary);
    collapses[prompt] = { ...describe(signal, chance, after), step };
  }
  return collapses;
}

const OUTCOME_WORDS: Record<Outcome, string> = {
  right: "converged on the right answer",
  unrewarded: "converged on the right answer but earn nothing for it",
  wrong: "got stuck on a wrong answer",
  "no-answer": "repeat themselves with no final answer",
  mixed: "repeat themselves with mixed rewards",
  unknown: "narrowed, with nothing to tell whether the answers are right",
};

/** "1 converged on the right answer, and 3 got stuck on a wrong answer". */
export function describeOutcomes(collapses: readonly Collapse[]): string {
  const [only, ...others] = new Set(collapses.map(({ outcome }) => outcome));
  if (only && others.length === 0 && collapses.length > 1)
    return `${collapses.length > 2 ? "all" : "both"} ${OUTCOME_WORDS[only]}`;
  const parts = Object.entries(OUTCOME_WORDS).flatMap(([outcome, words]) => {
    const count = collapses.filter((one) => one.outcome === outcome).length;
    return count > 0
      ? `${count.toLocaleString("en")} ${count === 1 ? words.replace("repeat themselves", "repeats itself").replace("but earn ", "but earns ") : words}`
      : [];
  });
  return new Intl.ListFormat("en").format(parts);
}

/** "stuck on 18". */
export function describeCollapse({ outcome, answer }: Collapse): string {
  const remark = outcome === "unrewarded" ? ", unrewarded" : outcome === "no-answer" ? " (no answer)" : "";
  if (answer === undefined)
    return `repeating one ${outcome === "right" || outcome === "wrong" ? `${outcome} ` : ""}wording${remark}`;
  if (outcome === "unrewarded") return `${describeAnswer(answer, 16)} unrewarded`;
  const verb = outcome === "right" ? "converged on" : outcome === "wrong" ? "stuck on" : "settled on";
  return `${verb} ${describeAnswer(answer, 16)}`;
}
