import { counted, decimal } from "../../../common/text";
import { resolveSettings } from "../../../method/settings";
import { known, largestOf } from "../../../method/statistics";
import { analyseGroup, type GroupAnalysis } from "../../../runs/analysis";
import { factsOf, type GroupFacts } from "../../../runs/group-facts";
import type { RunOutline } from "../../../runs/run";
import { gapToTrainer, trainerSettings } from "../../../runs/trainer-record";

export const ADVANTAGE_MISMATCH =
  "The logged advantages match no estimator that Merci Lens knows. The trainer may have weighted the rewards or scaled the batch, or the advantages " +
  "may already include a bonus, which is then added twice. Choose an estimator to compute them from the rewards instead.";

/** Times seen before are then off by more than a factor of 2. */
export function isSaturated(visitWeight: number | undefined): boolean {
  return visitWeight !== undefined && visitWeight < 0.5;
}

export function saturationWarning(visitWeight: number): string {
  return (
    `The head was fitted on more tokens than it can tell apart: seeing a token once adds only about ${visitWeight.toFixed(2)} to its count. ` +
    "So “times seen before” reads too low, and more of the novelty is luck. A head fitted on fewer traces counts better."
  );
}

/** In words, with the cause where the trainer's own settings tell it. */
export function trainerDisagreement(group: GroupAnalysis): string | null {
  const gaps = known(group.traces.map(gapToTrainer));
  if (gaps.length === 0) return null;
  const opening = `For ${counted(gaps.length, "trace")}, the shaped advantage that the trainer logged differs from the one shown here, by up to ${decimal(largestOf(gaps))}.`;
  const theirs = trainerSettings(group);
  const agreesUnderTheirs =
    theirs &&
    analyseGroup(group, resolveSettings({ ...group.settings, ...theirs })).traces.every(
      (trace) => gapToTrainer(trace) === null,
    );
  if (!agreesUnderTheirs) {
    return `${opening} The trainer's recorded settings do not explain that: it may apply the bonus in another way, or the group may be incomplete.`;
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
  return `${opening} The trainer used ${listed.join(", ")}, and with those settings the two agree.`;
}

export interface GroupCaution {
  /** Its name in `explain --json`, which stays as released. */
  mark: string;
  /** A few words, for a row. */
  label: string;
  text: string;
}

/** For the marks that say too little by themselves. */
const LABELS: Record<string, string> = {
  reading: "still being read",
  partial: "partly scored",
  "odd advantages": "unexplained advantages",
  "fitted on": "seen by the head",
  "full head": "overfull head",
  "trainer differs": "differs from the trainer's log",
};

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
  const cautions: [applies: boolean, mark: string, text: string][] = [
    [
      isBeingRead,
      "reading",
      "The run is still being read. If more of this group's traces turn up, its numbers change.",
    ],
    [isUnscored, "not scored", "This group is not scored yet, so it has no bonuses."],
    [
      facts.isInert,
      "equal rewards",
      "All rewards are equal, so every advantage is 0 and the clip keeps it there: the bonus has no effect.",
    ],
    [
      unscored > 0 && !isUnscored,
      "partial",
      `There is no score for ${share(unscored)}. ${unscored === 1 ? "It counts" : "They count"} towards the advantages, but not towards the mean and spread of the group's bonuses.`,
    ],
    [
      size === 1,
      "group of one",
      isUnscored
        ? "This trace is alone in its group."
        : "This trace is alone in its group. Its bonus has nothing to be compared with, so its exploration is 0.",
    ],
    [
      size > 1 && size !== usualSize,
      "unusual size",
      `This group has ${size} traces, and most in the run have ${usualSize}.`,
    ],
    [
      unrewarded > 0,
      "no reward",
      `There is no reward for ${share(unrewarded)}, so ${unrewarded === 1 ? "it has" : "they have"} no advantage for the bonus to raise.`,
    ],
    [facts.hasOddAdvantages, "odd advantages", ADVANTAGE_MISMATCH],
    [
      fitted > 0,
      "fitted on",
      `The head was fitted on ${share(fitted)} in this group. It has counted them already, which lowers their novelty.`,
    ],
    [isSaturated(visitWeight), "full head", saturationWarning(visitWeight)],
    [
      facts.hasMixedHeads,
      "mixed heads",
      "These traces were scored by different heads, so their bonuses are not comparable.",
    ],
    [facts.trainerDiffers, "trainer differs", disagreement],
  ];
  return cautions.filter(([applies]) => applies).map(([, mark, text]) => ({ mark, label: LABELS[mark] ?? mark, text }));
}
