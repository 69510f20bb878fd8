import { counted, decimal } from "../common/text";
import { resolveSettings } from "../merci/settings";
import { known, largestOf } from "../merci/statistics";
import { analyseGroup, type GroupAnalysis } from "../runs/analysis";
import { factsOf, type GroupFacts } from "../runs/group-facts";
import type { RunOutline } from "../runs/run";
import { gapToTrainer, trainerSettings } from "../runs/trainer-record";

export const ADVANTAGE_MISMATCH =
  "The logged advantages match no estimator. Likely causes: reward weights, batch scaling, or advantages that " +
  "were already shaped and are now shaped twice. Choose an estimator to compute them from the rewards instead.";

/** Pseudo-counts are then off by more than a factor of 2. */
export function isSaturated(visitWeight: number | undefined): boolean {
  return visitWeight !== undefined && visitWeight < 0.5;
}

export function saturationWarning(visitWeight: number): string {
  return (
    `The head was fitted on more states than it can tell apart: one visit counts as about ${visitWeight.toFixed(2)}, ` +
    "so pseudo-counts read low and more of u is coin noise. A head fitted on fewer traces counts better."
  );
}

/** In words, with the cause where the trainer's own settings tell it. */
function trainerDisagreement(group: GroupAnalysis): string | null {
  const gaps = known(group.traces.map(gapToTrainer));
  if (gaps.length === 0) return null;
  const opening = `The trainer logged another shaped advantage for ${counted(gaps.length, "trace")}, by up to ${decimal(largestOf(gaps))}.`;
  const theirs = trainerSettings(group);
  const agreesUnderTheirs =
    theirs &&
    analyseGroup(group, resolveSettings({ ...group.settings, ...theirs })).traces.every(
      (trace) => gapToTrainer(trace) === null,
    );
  if (!agreesUnderTheirs) {
    return `${opening} Its recorded settings do not explain that: it may shape in another way, or the group may be incomplete.`;
  }
  const listed = Object.entries(theirs).map(([name, value]) =>
    name === "rules"
      ? "other rules"
      : `${name} ${
          [value ?? "auto"]
            .flat()
            .filter((one) => typeof one !== "object")
            .join() || "none"
        }`,
  );
  return `${opening} It used ${listed.join(", ")}, and with that the two agree.`;
}

export interface GroupCaution {
  /** A word or two, for a row. */
  mark: string;
  text: string;
}

type RunFacts = Pick<RunOutline, "usualGroupSize" | "isBeingRead">;

/** What a reader must know before believing this group's numbers. */
export function cautionsAbout(group: GroupAnalysis, run: RunFacts): GroupCaution[] {
  return cautionsFrom(factsOf(group), run, trainerDisagreement(group) ?? "");
}

export function marksOf(facts: GroupFacts, run: RunFacts): string[] {
  return cautionsFrom(facts, run, "").map(({ mark }) => mark);
}

function cautionsFrom(
  facts: GroupFacts,
  { usualGroupSize: usualSize, isBeingRead }: RunFacts,
  disagreement: string,
): GroupCaution[] {
  const { size, isUnscored, unscored, unrewarded, fitted, visitWeight } = facts;
  const share = (part: number): string => `${part} of ${size} trace${size === 1 ? "" : "s"}`;
  const notes: [applies: boolean, mark: string, text: string][] = [
    [
      isBeingRead,
      "reading",
      "The run is still being read. If more of this group's traces turn up, its numbers change.",
    ],
    [isUnscored, "not scored", "This group is not scored yet, so it has rewards and advantages but no bonuses."],
    [
      facts.isInert,
      "equal rewards",
      "All rewards are equal, so every advantage is 0 and the clip keeps it there: the bonus has no effect.",
    ],
    [
      unscored > 0 && !isUnscored,
      "partial",
      `No score for ${share(unscored)}. Those count in the reward statistics, but not in μ or σ.`,
    ],
    [size === 1, "group of one", "A group of one has nothing to be compared with, so its exploration is 0."],
    [
      size > 1 && size !== usualSize,
      "unusual size",
      `This group has ${size} traces, and most in the run have ${usualSize}.`,
    ],
    [unrewarded > 0, "no reward", `No reward for ${share(unrewarded)}, so no advantage to shape there.`],
    [facts.hasOddAdvantages, "odd advantages", ADVANTAGE_MISMATCH],
    [
      fitted > 0,
      "fitted on",
      `The head was fitted on ${share(fitted)} here. It has counted their states already, which lowers their u.`,
    ],
    [isSaturated(visitWeight), "full head", saturationWarning(visitWeight)],
    [
      facts.hasMixedHeads,
      "mixed heads",
      "These traces were scored by different heads, so their bonuses are not comparable.",
    ],
    [facts.trainerDiffers, "trainer differs", disagreement],
  ];
  return notes.filter(([applies]) => applies).map(([, mark, text]) => ({ mark, text }));
}
