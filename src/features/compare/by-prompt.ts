import { group } from "d3-array";
import { known } from "../../method/statistics";
import { givenAmong, poolAnswers, typicalTrace, type Answer } from "../overview/answers";
import { canBeFollowed, collapseBetween, findCollapses, type Collapse, type Visit } from "../overview/collapse";
import { sampleOf, sized, type PhraseSample } from "../phrases/phrase-sample";
import { discoveries } from "../overview/significance";
import { accuracyChanges, solvedIn, tracesOfChange, type AccuracyChange, type Solved } from "./accuracy-changes";
import type { GroupDigest } from "./digest";
import { both, type Both, type Pair } from "./pairing";

const ANSWERS_KEPT = 10;

export interface ComparedPrompt {
  question: string;
  label: string;
  /** The commonest answers of each side, over all the prompt's pairs. */
  answers: Both<Answer[]>;
  distinct: Both<number>;
  solved: Both<Solved>;
  /** Null where a side has no verdicts. `traces` are a right one of the better side, and a wrong one of the other. */
  accuracy: (AccuracyChange & { traces: Both<number> }) | null;
  /** `step` is null where the side is narrower than the other, and not than its own earlier steps. */
  collapses: Both<(Collapse & { step: number | null }) | null>;
  /** In the last pair, each side's first trace with that group's commonest answer. */
  traces: Both<number>;
}

export const bySureChange = (a: ComparedPrompt, b: ComparedPrompt): number =>
  (a.accuracy?.chance ?? 1) - (b.accuracy?.chance ?? 1);

const pairsByPrompt = (pairs: readonly Pair[]): Pair[][] =>
  [...group(pairs, ({ prompt }) => prompt).values()].map((own) =>
    own.sort((a, b) => (a.sides[0].step ?? 0) - (b.sides[0].step ?? 0)),
  );

const sideOf = (pairs: readonly Pair[], side: 0 | 1): GroupDigest[] => pairs.map(({ sides }) => sides[side]);

/** A side that agrees on the right answer where the other does not is simply better. Only its wording can be too narrow. */
function narrowerThan(others: readonly GroupDigest[], own: readonly GroupDigest[]): Collapse | null {
  const collapse = collapseBetween(others, own);
  if (collapse?.outcome !== "right") return collapse;
  return collapseBetween(
    others,
    own.map((one) => ({ ...one, disagreement: null })),
  );
}

/**
 * A side has collapsed on a prompt if it has narrowed over its own steps, or else is far narrower than the other side. A broken
 * side is no measure of that, since guesses and salad are as diverse as text can be.
 */
function collapsesOn(
  prompts: readonly Pair[][],
  side: 0 | 1,
  isOtherBroken: boolean,
): ComparedPrompt["collapses"][0][] {
  const visits = prompts.map((pairs) =>
    sideOf(pairs, side)
      .map((summary): Visit => ({ group: summary, summary }))
      .sort((a, b) => (a.group.step ?? 0) - (b.group.step ?? 0)),
  );
  const found: ComparedPrompt["collapses"][0][] = findCollapses(visits);
  const candidates = prompts.map((pairs, at) => {
    const collapse = found[at] || isOtherBroken ? null : narrowerThan(sideOf(pairs, side ? 0 : 1), sideOf(pairs, side));
    return collapse && { ...collapse, at };
  });
  // Both sides are tested, and where steps allow it, in two ways.
  const tests = 2 * (prompts.length + visits.filter(canBeFollowed).length);
  for (const { at, ...collapse } of discoveries(known(candidates), tests)) found[at] = { ...collapse, step: null };
  return found;
}

/** Every paired prompt, with those that collapsed first, and then those whose accuracy most surely changed. */
export function comparePrompts(pairs: readonly Pair[], isBroken: Both<boolean>): ComparedPrompt[] {
  const prompts = pairsByPrompt(pairs);
  const collapses = both((side) => collapsesOn(prompts, side, isBroken[1 - side]!));
  const solved = prompts.map(solvedIn);
  const changes = accuracyChanges(solved);
  const compared = prompts.map((own, at): ComparedPrompt => {
    const { sides: last } = own.at(-1)!;
    const answers = both((side) => poolAnswers(sideOf(own, side)));
    return {
      question: last[0].question,
      label: last[0].label || `group ${last[0].name}`,
      answers: both((side) => answers[side].slice(0, ANSWERS_KEPT)),
      distinct: both((side) => givenAmong(answers[side]).length),
      solved: solved[at]!,
      accuracy: changes[at] ? { ...changes[at], traces: tracesOfChange(own) } : null,
      collapses: both((side) => collapses[side][at]!),
      traces: both((side) => typicalTrace(last[side], last[side])),
    };
  });
  return compared.sort((a, b) => known(b.collapses).length - known(a.collapses).length || bySureChange(a, b));
}

export function phraseSampleOf(pairs: readonly Pair[]): PhraseSample {
  return sampleOf(pairsByPrompt(pairs).map((own) => both((side) => sideOf(own, side).map((one) => sized(one, one)))));
}
