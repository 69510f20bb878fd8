/** What one trace shows of how it turned out. Whether it counts as right is decided for its whole run. */
import { answerOf } from "../../rollouts/graders/answer";
import { isCutOff, stopsShort } from "../../rollouts/graders/cut-off";
import { isExpected } from "../../rollouts/graders/maths";
import { hasOnlyIds, type Trace } from "../../rollouts/trace";
import { rewardPartsOf, type RewardPart } from "./reward-parts";

export interface TraceFacts {
  reward: number | null;
  parts: RewardPart[];
  /** The file's own verdict. */
  verdict: boolean | null;
  /** As the response wrote it. Null where it gives none, as when it is cut off first or ends in a list of guesses. */
  finalAnswer: string | null;
  isCutOff: boolean | null;
  /** Our grader's verdict, which is false for no answer. Null where there is no expected answer, or no text, and for SQL. */
  matchesExpected: boolean | null;
}

export function factsOfTrace(trace: Trace, preset: string): TraceFacts {
  const { reward = null, correct = null, answer: expected } = trace;
  const cutOff = isCutOff(trace);
  const finalAnswer = answerOf(trace, preset, cutOff === true && stopsShort(trace));
  const isGradable = expected !== undefined && expected !== "" && preset !== "sql" && !hasOnlyIds(trace);
  return {
    reward,
    parts: rewardPartsOf(trace),
    verdict: correct,
    finalAnswer,
    isCutOff: cutOff,
    matchesExpected: isGradable ? isExpected(finalAnswer, expected) : null,
  };
}
