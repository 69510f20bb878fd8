import { checksumOf, detached, excerpt } from "../../common/text";
import { normalise, withoutName } from "../../rollouts/graders/notation";
import type { TraceOutcome } from "../../runs/outcome/right-rule";
import { sum } from "../../method/statistics";

/** No answer is this long, and tidying one takes time that grows with the square of its length. */
const LONGEST_TIDIED = 300;
const LONGEST_KEPT = 100;

/** One of a group's final answers; null is giving none. `member` is the first trace with it, by its place in the group. */
export type Answer = [text: string | null, count: number, right: number, member: number, unrewarded: number];

/** Long answers are told apart by a hash of the whole. */
function shortened(text: string): string {
  if (text.length <= LONGEST_KEPT) return detached(text);
  return `${excerpt(text.slice(0, 2 * LONGEST_KEPT), LONGEST_KEPT - 10)} #${checksumOf(text)}`;
}

/** 31.0 and 30+1=31 are both 31. */
function asOneNumber(answer: string): string {
  return answer.replace(/^[-+*/()\d.]+=(?=-?[\d.]+$)/, "").replace(/^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$/, "$1$2");
}

/** A final answer, written in one way. */
export function plainAnswerOf(answer: string | null, preset: string): string | null {
  if (!answer || /^\d{1,12}$/.test(answer)) return answer;
  if (preset === "sql") return shortened(answer.replace(/\s+/g, " ").toLowerCase());
  return shortened(answer.length > LONGEST_TIDIED ? answer : asOneNumber(withoutName(normalise(answer))));
}

function merged(answers: Iterable<Answer>): Answer[] {
  const byText = new Map<string | null, Answer>();
  for (const [text, count, right, member, unrewarded] of answers) {
    const known = byText.get(text) ?? [text, 0, 0, member, 0];
    known[1] += count;
    known[2] += right;
    known[4] += unrewarded;
    byText.set(text, known);
  }
  return [...byText.values()].sort((a, b) => b[1] - a[1]);
}

export interface GroupAnswers {
  /** The whole list as JSON. It is seldom needed, and a run has a million entries of it. */
  answers: string;
  /** Giving no answer is not an answer, for any of these. */
  commonest: Answer | null;
  answered: number;
  distinct: number;
  disagreement: number | null;
}

export const givenAmong = (answers: readonly Answer[]): Answer[] => answers.filter(([text]) => text !== null);

export function countAnswers(traces: readonly (TraceOutcome & { answer: string | null })[]): GroupAnswers {
  const answers = merged(
    traces.map(({ answer, right, isUnrewarded }, member) => [answer, 1, Number(right), member, Number(isUnrewarded)]),
  );
  const given = givenAmong(answers);
  return {
    answers: JSON.stringify(answers),
    commonest: given[0] ?? null,
    answered: sum(countsOf(given)),
    distinct: given.length,
    disagreement: disagreementOf(given),
  };
}

/** How most of the traces with this answer turned out. `unrewarded` is the expected answer, where it earns nothing. */
export function verdictOn([, count, right, , unrewarded]: Answer): "right" | "unrewarded" | "wrong" {
  return 2 * right > count ? "right" : 2 * (right + unrewarded) > count ? "unrewarded" : "wrong";
}

/** The commonest first. */
export const answersOf = ({ answers }: GroupAnswers): Answer[] => JSON.parse(answers) as Answer[];

export const poolAnswers = (groups: readonly GroupAnswers[]): Answer[] => merged(groups.flatMap(answersOf));

/** The place in the run of the group's first trace with its commonest answer. */
export function typicalTrace({ members }: { members: readonly number[] }, { commonest }: GroupAnswers): number {
  return members[commonest?.[3] ?? 0]!;
}

export const countsOf = (answers: readonly Answer[]): number[] => answers.map((answer) => answer[1]);

export const describeAnswer = (text: string | null, limit = 24): string =>
  text === null ? "no answer" : excerpt(text, limit) || "empty";

/** What follows an answer: a tick only if every trace with it is right, since one may have lost its reward to its format. */
export const rightMarkOf = ([, count, right]: Answer): string =>
  right === count ? " ✓" : right > 0 ? ` (${right.toLocaleString("en")} right)` : "";

/** "27 ×5 ✓, 18 ×2, and 1 more". */
export function describeAnswers(answers: readonly Answer[], most = 3, distinct = givenAmong(answers).length): string {
  const shown = answers.slice(0, most);
  const more = distinct - givenAmong(shown).length;
  const listed = shown.map((answer) => `${describeAnswer(answer[0], 16)} ×${answer[1]}${rightMarkOf(answer)}`);
  return [...listed, ...(more > 0 ? [`and ${more} more`] : [])].join(", ") || "none";
}

/** The chance that two of a group's answers differ. */
function disagreementOf(answers: readonly Answer[]): number | null {
  let [size, agreeing] = [0, 0];
  for (const answer of answers) {
    size += answer[1];
    agreeing += answer[1] * (answer[1] - 1);
  }
  return size > 1 ? 1 - agreeing / (size * (size - 1)) : null;
}

/** The expected number of different answers among some drawn from a group, so that groups of two sizes compare. */
export function distinctAmong(answers: readonly Answer[], drawn: number): number {
  const size = sum(countsOf(answers));
  return sum(
    countsOf(givenAmong(answers)).map((count) => {
      let missed = 1;
      for (let draw = 0; draw < drawn; draw++) missed *= Math.max(0, size - count - draw) / (size - draw);
      return 1 - missed;
    }),
  );
}
