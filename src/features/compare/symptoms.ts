/** What is visibly wrong with each trace of two runs, with both held to one format. */
import { FEWEST_TO_LEARN_FROM, formatOf, rewardedFrom } from "../overview/events/format";
import { signalsBy, type OfTrace } from "../overview/events/measures";
import { normsOf } from "../overview/events/norms";
import type { GroupDigest, JudgedGroup, Symptoms } from "./digest";
import { both, type Both } from "./pairing";

/**
 * The markers that the rewarded traces of both runs have. Two models may be paid for two formats, and neither is at fault for
 * lacking the other's. A run with hardly any rewarded trace has no say.
 */
function sharedFormat(groups: Both<readonly JudgedGroup[]>): string[] {
  const rewards = both((side) => groups[side].flatMap(({ rows }) => rows.rewards));
  const [first = [], second = first] = groups.flatMap((own, side) => {
    const least = rewardedFrom(rewards[side]!) ?? rewardedFrom(rewards.flat()) ?? Infinity;
    const rewarded = own.flatMap(({ rows: { rewards: earned, markers, markerSets } }) =>
      markers.flatMap((place, member) => ((earned[member] ?? -Infinity) >= least ? markerSets[place]! : [])),
    );
    return rewarded.length >= FEWEST_TO_LEARN_FROM ? [formatOf(rewarded)] : [];
  });
  return first.filter((marker) => second.includes(marker));
}

export function withSymptoms(groups: Both<readonly JudgedGroup[]>): { format: string[]; groups: Both<GroupDigest[]> } {
  const format = sharedFormat(groups);
  const examined = both((side) => {
    const norms = { ...normsOf(groups[side].map(({ rows }) => rows)), format };
    const signals = signalsBy(norms);
    // A hacked reward may be one that says nothing of which traces are right. It is then judged by what it pays.
    const hasPayScale = norms.judge === "grader" && norms.pay !== null && norms.pay[1] > norms.pay[0];
    return groups[side].map((group) => {
      const each = (of: OfTrace): (number | null)[] => group.traces.map((_, member) => of(group.rows, member));
      const symptoms: Symptoms = {
        garbled: each(signals.garbled),
        loops: each(signals.looping),
        empty: each(signals.empty),
        "cut-off": each(signals.cutOff),
        "off-format": each(signals.offFormat),
        "right-unpaid": group.traces.map(({ matchesExpected, right }) =>
          matchesExpected && right !== null ? Number(!right) : null,
        ),
        "wrong-paid": hasPayScale
          ? each(signals.wrongPaid)
          : group.traces.map(({ matchesExpected, right }) =>
              right && matchesExpected !== null ? Number(!matchesExpected) : null,
            ),
      };
      // A logged count of tokens that reaches the limit is as good as a logged reason.
      return { ...group, symptoms, norms, isCutOffLogged: group.isCutOffLogged || norms.tokenLimit !== null };
    });
  });
  return { format, groups: examined };
}
