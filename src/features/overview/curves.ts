import { distinct } from "../../method/statistics";
import type { Norms } from "./events/norms";
import * as figures from "./group-figures";
import type { GroupSummary, SummarisedGroup } from "./group-summary";

/** A group's figure, under its run's norms and for its run's usual group. */
export interface Curve extends Omit<figures.GroupFigure, "of"> {
  of: (summary: GroupSummary) => number | null;
}

/** `k` is the usual size of a group. A run with no unrewarded right answer gets no curve of them. */
export function curvesOf(groups: readonly SummarisedGroup[], norms: Norms, k: number): Curve[] {
  const hasUnrewarded = groups.some(({ summary }) => summary.unrewarded > 0);
  const rewardParts = distinct(groups.flatMap(({ summary }) => Object.keys(summary.rows.parts)));
  const { characters, tokens, entropy, ...otherMeans } = figures.meansIn("curves");
  return [
    figures.MEAN_REWARD,
    ...distinct([k, 1]).map(figures.passAt),
    figures.DISTINCT_ANSWERS,
    figures.OVERLAP,
    figures.EQUAL_REWARDS,
    figures.agreedAnd("right"),
    figures.agreedAnd("wrong"),
    hasUnrewarded ? figures.UNREWARDED : { ...figures.UNREWARDED, of: () => null },
    characters!,
    tokens!,
    figures.CUT_OFF,
    entropy!,
    figures.MEAN_BONUS,
    ...Object.values(otherMeans),
    ...figures.FAULTS,
    ...rewardParts.map(figures.rewardPart),
  ].map((figure) => ({ ...figure, of: (summary) => figure.of(summary, norms, k) }));
}

export function valueOver(groups: readonly SummarisedGroup[], { of, weight }: Curve): number | null {
  let [total, weights] = [0, 0];
  for (const { summary } of groups) {
    const value = of(summary);
    if (value === null) continue;
    const own = weight?.(summary) ?? 1;
    total += own * value;
    weights += own;
  }
  return weights > 0 ? total / weights : null;
}
