import { greatest } from "d3-array";
import { counted, excerpt, percent, percentOrUnder } from "../../common/text";
import { sum } from "../../method/statistics";
import type { StatedAnswer } from "../../runs/outline/answers";
import type { SectionKind } from "../../runs/outline/kinds";
import type { AnswerChange, ShownSection, TraceOutline } from "./outline";

export const OUTLINE_IS_AN_ESTIMATE =
  "The outline is an estimate, from English cue words such as “let me verify” and “alternatively”.";

const ANSWER_CHARACTERS = 30;
const ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"];

export const nameFirstAnswer = ({ text }: StatedAnswer): string => `First answer: ${excerpt(text, ANSWER_CHARACTERS)}`;

export const nameChange = ({ from, text }: AnswerChange): string =>
  `Answer changes from ${excerpt(from, ANSWER_CHARACTERS)} to ${excerpt(text, ANSWER_CHARACTERS)}`;

export const describeBonusShare = ({ bonusShare }: ShownSection): string =>
  bonusShare ? `${percentOrUnder(bonusShare)} of the bonus` : "";

export function describeOutline({ sections, firstAnswer, shareAfterAnswer, changes }: TraceOutline): string {
  const some = (kind: SectionKind, noun: string): string => {
    const { length } = sections.filter((section) => section.kind === kind);
    return length > 0 ? counted(length, noun) : `no ${noun}`;
  };
  return [
    `The outline finds ${some("check", "check")} and ${some("other-way", "other way")}.`,
    firstAnswer
      ? `The response first ${firstAnswer.isResult ? "reaches" : "states"} its final answer, ${excerpt(firstAnswer.text, ANSWER_CHARACTERS)}, with ${percentOrUnder(shareAfterAnswer!)} of its text still to come.`
      : "The response has no final answer that is marked in a known way.",
    ...(changes.length > 0
      ? [`The answer that it states changes ${changes.length > 1 ? `${changes.length} times` : "once"}.`]
      : []),
  ].join(" ");
}

/** Said only where checks, or other ways, hold more than half of the bonus. */
export function whereTheBonusLies({ sections, firstAnswer }: TraceOutline): string[] {
  const shareOf = (some: ShownSection[]): number => sum(some.map(({ bonusShare }) => bonusShare ?? 0));
  const isMost = (some: ShownSection[]): boolean => shareOf(some) > 0.5;
  const isLate = ({ start }: ShownSection): boolean => firstAnswer !== null && start >= firstAnswer.end;
  const say = (some: ShownSection[], what: string): string[] => [
    `By the estimated outline, most of this bonus (${percent(shareOf(some))}) comes from ${what}${some.every(isLate) ? ", after the answer was already reached" : ""}.`,
  ];
  const [checks, ways] = [
    sections.filter(({ kind }) => kind === "check"),
    sections.filter(({ kind }) => kind === "other-way"),
  ];
  const largest = greatest(checks, ({ bonusShare }) => bonusShare ?? 0);
  const ordinal = largest && ORDINALS[checks.indexOf(largest)];
  if (ordinal && isMost([largest])) return say([largest], checks.length > 1 ? `the ${ordinal} check` : "a check");
  const kinds: [ShownSection[], string][] = [
    [checks, "checking"],
    [ways, "trying another way"],
    [[...checks, ...ways], "checking and trying other ways"],
  ];
  for (const [all, what] of kinds) {
    const most = [all.filter(isLate), all].find(isMost);
    if (most) return say(most, what);
  }
  return [];
}
