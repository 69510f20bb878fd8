/** Divides a group in two: into right and wrong, or where that is unknown, into its commonest answer and the others. */
import { groups } from "d3-array";
import { isExpected } from "../../rollouts/graders/maths";
import { isWrong, type TraceOutcome } from "../../runs/outcome/right-rule";

interface Answered extends TraceOutcome {
  answer: string | null;
}

export interface Side<Member> {
  members: Member[];
  /** What its members have in common. */
  are: "right" | "wrong" | { answering: string } | "answering otherwise";
}

/** Null for a group that does not divide. */
export function sidesOf<Member extends Answered>(members: readonly Member[]): [Side<Member>, Side<Member>] | null {
  const sides = members.some(({ right }) => right !== null) ? byOutcome(members) : byAnswer(members);
  return sides?.every((side) => side.members.length > 0) ? sides : null;
}

function byOutcome<Member extends Answered>(members: readonly Member[]): [Side<Member>, Side<Member>] {
  return [
    { members: members.filter(({ right }) => right), are: "right" },
    { members: members.filter(isWrong), are: "wrong" },
  ];
}

function byAnswer<Member extends Answered>(members: readonly Member[]): [Side<Member>, Side<Member>] | null {
  const answered = members.filter(({ answer }) => answer !== null);
  const [commonest] = groups(answered, ({ answer }) => answer!).sort((a, b) => b[1].length - a[1].length)[0] ?? [];
  if (commonest === undefined) return null;
  const agreeing = answered.filter(({ answer }) => answer === commonest || isExpected(answer, commonest));
  const others = answered.filter((member) => !agreeing.includes(member));
  if (agreeing.length < Math.max(2, others.length)) return null;
  const theirs = new Set(others.map(({ answer }) => answer!));
  return [
    { members: agreeing, are: { answering: commonest } },
    { members: others, are: theirs.size === 1 ? { answering: [...theirs][0]! } : "answering otherwise" },
  ];
}
