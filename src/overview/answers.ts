import { checksumOf, detached, excerpt } from "../common/text";
import { normalise, withoutName } from "../graders/notation";
import { sum } from "../merci/statistics";

/** No answer is this long, and tidying one takes time that grows with the square of its length. */
const LONGEST_TIDIED = 300;
const LONGEST_KEPT = 100;

/** One of a group's final answers; null is giving none. `member` is the first trace with it, by its place in the group. */
export type Answer = [text: string | null, count: number, right: number, member: number];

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
  for (const [text, count, right, member] of answers) {
    const known = byText.get(text) ?? [text, 0, 0, member];
    known[1] += count;
    known[2] += right;
    byText.set(text, known);
  }
  return [...byText.values()].sort((a, b) => b[1] - a[1]);
}

export interface GroupAnswers {
  /** The whole list as JSON. It is seldom needed, and a run has a million entries of it. */
  answers: string;
  commonest: Answer | null;
  /** 0 where no response has any. */
  distinct: number;
  disagreement: number | null;
}

export function countAnswers(traces: readonly { answer: string | null; right: boolean | null }[]): GroupAnswers {
  const hasAny = traces.some(({ answer }) => answer !== null);
  const answers = hasAny ? merged(traces.map(({ answer, right }, member) => [answer, 1, Number(right), member])) : [];
  return {
    answers: JSON.stringify(answers),
    commonest: answers[0] ?? null,
    distinct: answers.length,
    disagreement: disagreementOf(answers),
  };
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

/** "27 ×5 ✓, 18 ×2, and 1 more". */
export function describeAnswers(answers: readonly Answer[], most = 3, distinct = answers.length): string {
  const listed = answers
    .slice(0, most)
    .map(([text, count, right]) => `${describeAnswer(text, 16)} ×${count}${2 * right > count ? " ✓" : ""}`);
  return [...listed, ...(distinct > most ? [`and ${distinct - most} more`] : [])].join(", ") || "none";
}

/** The chance that two of a group's traces give different answers. */
function disagreementOf(answers: readonly Answer[]): number | null {
  let [size, agreeing] = [0, 0];
  for (const answer of answers) {
    size += answer[1];
    agreeing += answer[1] * (answer[1] - 1);
  }
  return size > 1 ? 1 - agreeing / (size * (size - 1)) : null;
}

/** The expected number of different answers among some drawn from a group, so that groups of two sizes compare. */
export function distinctAmong(counts: readonly number[], drawn: number): number {
  const size = sum(counts);
  return sum(
    counts.map((count) => {
      let missed = 1;
      for (let draw = 0; draw < drawn; draw++) missed *= Math.max(0, size - count - draw) / (size - draw);
      return 1 - missed;
    }),
  );
}
