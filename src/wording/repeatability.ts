import { percent } from "../common/text";
import { repeatabilityOf, type Repeatability } from "../inspect/luck/repeatability";
import type { Settings } from "../merci/settings";
import type { Run } from "../runs/run";

const LEVELS = [
  [0.8, "repeatable", "The winners are repeatable"],
  [0.65, "partly repeatable", "The winners are partly repeatable"],
  [0, "mostly luck", "The winners are mostly luck"],
] as const;
/** From this agreement on, there is nothing worth improving. */
const GOOD_ENOUGH = 0.95;

const LIMITS: Record<Repeatability["limit"], string> = {
  coins: "A kernel head has no coins, and so none of this noise.",
  capacity: "The head is full, so a larger capacity would improve that.",
  "group size": "More answers to each prompt, or earlier steps to count against, would improve that.",
  rollouts: "Counting more rollouts of these prompts would improve that.",
  "too few pairs": "Too few traces have another in their group to be compared with.",
  "undescribed head": "The run does not say how its counts were made.",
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
      sentences: ["How repeatable the winners are is not known.", LIMITS[limit]],
    };
  const [, result, opening] = LEVELS.find(([least]) => Number(agreement.toFixed(2)) >= least)!;
  const again = source === "coins" ? "with other coins" : "counted against another sample of rollouts";
  const figure = `${opening}: ${again}, two bonuses in a group would keep their order about ${percent(agreement)} of the time (chance is 50%).`;
  return { result, ...figures, sentences: [figure, ...(agreement < GOOD_ENOUGH ? [LIMITS[limit]] : [])] };
}
