/** What prompts are about, so that a change of subject is not taken for a change in the policy. */
import { group } from "d3-array";
import { known } from "../../method/statistics";
import { wordsIn } from "./common-phrases";
import { FUNCTION_WORDS } from "./function-words";
import { canTestBetween, testBetweenPrompts } from "./phrase-tests";

/** A word that more than this share of the prompts have belongs to their instruction. */
const INSTRUCTION = 0.8;

/** For each word, the questions that have it. */
function holdersOfWords(questions: readonly string[]): [string, number[]][] {
  const uses = questions.flatMap((question, at) =>
    known([...new Set(wordsIn(question).spellings)]).map((word) => ({ word, at })),
  );
  return [...group(uses, ({ word }) => word)]
    .filter(([word]) => !FUNCTION_WORDS.has(word))
    .map(([word, own]) => [word, own.map(({ at }) => at)]);
}

/** For each question, its words that are neither function words nor part of an instruction. */
export function subjectWords(questions: readonly string[]): Set<string>[] {
  const subjects = questions.map(() => new Set<string>());
  for (const [word, holders] of holdersOfWords(questions))
    if (holders.length <= INSTRUCTION * questions.length) for (const at of holders) subjects[at]!.add(word);
  return subjects;
}

export interface SubjectShift {
  /** The commonest first. */
  words: string[];
  /** For each side's questions, whether it is among those that do not differ in these words. */
  isAlike: [boolean[], boolean[]];
}

/** The words that one side's questions have more often than chance allows, as under a curriculum or a new instruction. */
export function shiftedSubjects([firsts, seconds]: [string[], string[]]): SubjectShift | null {
  if (!canTestBetween(firsts.length, seconds.length)) return null;
  const words = holdersOfWords([...firsts, ...seconds]).filter(([, holders]) => holders.length > 1);
  const { changed } = testBetweenPrompts(
    words.map(([, holders]) => new Map(holders.map((at) => [at, 1]))),
    [firsts.map(() => 1), seconds.map(() => 1)],
  );
  const shifted = words.filter((_, at) => changed[at]).sort(([, a], [, b]) => b.length - a.length);
  const isAlike = [...firsts, ...seconds].map(() => true);
  for (const [, own] of shifted) {
    const [holders, first] = [new Set(own), own.filter((at) => at < firsts.length).length];
    const second = own.length - first;
    // Of the questions with the word and those without, the kind that both sides have more of is kept.
    const keepsHolders = Math.min(first, second) > Math.min(firsts.length - first, seconds.length - second);
    for (const at of isAlike.keys()) isAlike[at] &&= holders.has(at) === keepsHolders;
  }
  return {
    words: shifted.map(([word]) => word),
    isAlike: [isAlike.slice(0, firsts.length), isAlike.slice(firsts.length)],
  };
}
