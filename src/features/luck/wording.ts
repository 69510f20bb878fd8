import { capitalised, percent } from "../../common/text";
import { repeatabilityOf, type Repeatability } from "./repeatability";
import type { Settings } from "../../method/settings";
import type { Run } from "../../runs/run";

const WINNERS = "the winners (traces with a bonus above their group's mean)";
const LEVELS = [
  [0.8, "repeatable"],
  [0.65, "partly repeatable"],
  [0, "mostly luck"],
] as const;
/** From this agreement on, there is nothing worth improving. */
const GOOD_ENOUGH = 0.95;

const LIMITS: Record<Repeatability["limit"], string> = {
  coins: "This luck comes from the head's random coins. A head of the default kernel recipe has none.",
  capacity: "The head is full, so fitting it with a larger capacity would improve that.",
  "group size": "More answers to each prompt, or earlier steps to count against, would improve that.",
  rollouts: "Counting more rollouts of these prompts would improve that.",
  "too few pairs": "Too few groups have two or more scored traces to compare.",
  "undescribed head": "The run does not record what kind of head scored it.",
};

// The keys are those of `explain --verdict --json`.
export interface RunVerdict extends Omit<Repeatability, "limit"> {
  result: (typeof LEVELS)[number][1] | "unknown";
  sentences: string[];
}

export function verdictOf(run: Run, settings: Settings): RunVerdict {
  const { limit, ...figures } = repeatabilityOf(run, settings);
  const { agreement, source } = figures;
  if (agreement === null)
    return {
      result: "unknown",
      ...figures,
      sentences: [`It is not known whether ${WINNERS} are repeatable.`, LIMITS[limit]],
    };
  const [, result] = LEVELS.find(([least]) => Number(agreement.toFixed(2)) >= least)!;
  const again = source === "coins" ? "with other random coins" : "from another sample of rollouts";
  const figure = `${capitalised(WINNERS)} are ${result}. If the head were made again ${again}, two bonuses in a group would keep their order about ${percent(agreement)} of the time (chance is 50%).`;
  return { result, ...figures, sentences: [figure, ...(agreement < GOOD_ENOUGH ? [LIMITS[limit]] : [])] };
}
