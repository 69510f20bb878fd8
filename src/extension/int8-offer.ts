import { describeTime, type Progress, type Reporter } from "../common/reporter";
import type { Messages } from "./messages";

/** Less than this is not worth any loss of exactness. */
const LEAST_SAVING = { seconds: 120, share: 0.15 };

/** Watches a job's progress, and offers once to start it again in int8 if that would end it much sooner. */
export function offerOfInt8(messages: Messages, startAgain: () => void): Reporter["progress"] {
  let timed: Progress["int8"];
  return ({ int8, secondsLeft, tokensPerSecond, done = 0, total = Infinity }) => {
    timed = int8 ?? timed;
    if (!timed || !secondsLeft || !tokensPerSecond) return;
    // The rest of the job's time goes to such things as attention over long traces, which int8 leaves as they are.
    const share = Math.min(1, timed.secondsPerToken * tokensPerSecond);
    const again = (secondsLeft / (1 - done / total)) * (1 - share + share / timed.speedup);
    if (secondsLeft - again < Math.max(LEAST_SAVING.seconds, LEAST_SAVING.share * secondsLeft)) return;
    timed = undefined;
    const message =
      `This needs about ${describeTime(secondsLeft)} more. Started again with 8-bit numbers (int8), it would take about ` +
      `${describeTime(again)}. That rounding changes a few of the filter's decisions, and can swap two bonuses that lie ` +
      "close. The exact job goes on unless you switch.";
    messages.attempt(messages.offer(message, "Switch to int8").then((isWanted) => isWanted && startAgain()));
  };
}
