/** The traces' signals and the parts of their rewards, as curves over the steps. */
import { distinct } from "../../merci/statistics";
import type { Curve } from "../curves";
import type { SummarisedGroup } from "../group-summary";
import { signalsBy, summedUp, valuesIn, type OfTrace } from "./measures";
import type { Norms } from "./norms";

export const REWARD_PART = "reward_parts.";

const shareOf =
  (of: OfTrace): Curve["of"] =>
  ({ summary }) =>
    summedUp(valuesIn(summary.rows, of), {});

export function signalCurves(norms: Norms): Curve[] {
  const signals = signalsBy(norms);
  const wronglyPaid: OfTrace = (rows, member) =>
    signals.disagrees(rows, member) === null ? null : Number(signals.wrongPaid(rows, member) === 1);
  const curves: [key: string, title: string, of: OfTrace, meaning: string][] = [
    ["looping_share", "Looping", signals.looping, "repeat the same words over and over"],
    ["garbled_share", "Garbled", signals.garbled, "are a jumble of unrelated words or scripts"],
    ["other_script_share", "Other script", signals.otherScript, "are largely in a script that their prompt lacks"],
    ["empty_share", "Empty", signals.empty, "have no text"],
    [
      "off_format_share",
      "Off format",
      signals.offFormat,
      "lack a tag or marker that the run's rewarded responses have",
    ],
    ["wrongly_rewarded_share", "Wrong, rewarded", wronglyPaid, "are wrong, and earn about what a right one does"],
  ];
  return curves.map(([key, title, of, meaning]) => ({
    ...{ key, title, places: 3, meaning: `The share of responses that ${meaning}.`, isMostlyZero: true },
    of: shareOf(of),
    weight: ({ summary }) => summary.size,
  }));
}

export function partCurves(groups: readonly SummarisedGroup[]): Curve[] {
  return distinct(groups.flatMap(({ summary }) => Object.keys(summary.rows.parts))).map((name) => ({
    ...{ key: REWARD_PART + name, title: name, places: 3, meaning: "The mean of this part of the reward." },
    of: ({ summary }) => summary.rows.parts[name] ?? null,
    weight: ({ summary }) => summary.size,
  }));
}
