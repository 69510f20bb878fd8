import { describeTime, type Reporter } from "../common/reporter";
import type { Messages } from "./messages";

/** Less than this is not worth any loss of exactness. */
const LEAST_SAVING = { seconds: 120, share: 0.15 };

/** Watches a job's progress, and offers once to start it again in int8 if that would end it much sooner. */
export function offerOfInt8(messages: Messages, startAgain: () => void): Reporter["progress"] {
  let speedup: number | undefined;
  return ({ int8Speedup, secondsLeft, done = 0, total = Infinity }) => {
    speedup = int8Speedup ?? speedup;
    if (!speedup || !secondsLeft) return;
    const again = secondsLeft / (1 - done / total) / speedup;
    if (secondsLeft - again < Math.max(LEAST_SAVING.seconds, LEAST_SAVING.share * secondsLeft)) return;
    speedup = undefined;
    const message =
      `This needs about ${describeTime(secondsLeft)} more. Started again with 8-bit numbers (int8), it would take about ` +
      `${describeTime(again)}. That rounding changes a few of the filter's decisions, and can swap two bonuses that lie ` +
      "close. The exact job goes on unless you switch.";
    messages.attempt(messages.offer(message, "Switch to int8").then((isWanted) => isWanted && startAgain()));
  };
}
