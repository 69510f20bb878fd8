import { compact, decimal, percent } from "../../common/text";
import type { Generalising, ProbeName, Verdict } from "./report";
import {
  contradictsExactCount,
  countingCaseOf,
  generalises,
  isClearCorrelation,
  isClearRise,
  type Measurements,
} from "./verdict";

export const PROBE_NAMES: Record<ProbeName, string> = {
  numbers: "other numbers",
  names: "other variable names",
  formatting: "other formatting",
  "unseen-solution": "an unseen solution",
  "seen-solution": "another seen solution",
};

export function signedPercent(share: number): string {
  return `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;
}

function onCounting(measured: Measurements): [Verdict["result"], string] {
  const { concordance, scale_error: error } = measured.counting;
  const off = `its novelty is off by a factor of ${compact(error)}`;
  const order = `it puts ${percent(concordance ?? 0)} of the pairs of traces in the same order as a direct count of exact repeats`;
  const distrust = "Do not trust the bonuses or colours that it gives.";
  switch (countingCaseOf(measured)) {
    case "counts":
      return [
        "counts",
        `This head counts: ${order}, and its novelty is within a factor of ${compact(error)} of that count's.`,
      ];
    case "wrong scale":
      return [
        "ranks",
        `This head ranks but does not count: ${order}, but ${off}. Trust which traces it finds more novel, but not its “times seen before”.`,
      ];
    case "knows what it saw":
      return [
        "ranks",
        `This head knows what it has seen: a changed copy of a trace is more novel than the original ${percent(measured.changes.higher!)} of the time. ` +
          `It does not count exact repeats alone: ${order}.`,
      ];
    case "partly right":
      return [
        "inconclusive",
        `This head counts only in part: ${order}, where chance gives 50%. It may be noisy, or it may count similar text too.`,
      ];
    case "wrong":
      return ["fails", `This head does not count: ${order}, where chance gives 50%, and ${off}. ${distrust}`];
    case "useless scale":
      return ["fails", `This head does not count: ${off}. ${distrust}`];
    case "too few pairs":
      return [
        "inconclusive",
        "The audit cannot tell whether this head counts, because too few of these traces differ in how often they were seen. Give it more traces, seen and unseen.",
      ];
  }
}

/** The reference counts only near-exact repeats, so it cannot judge the scale of a head that rightly counts more. */
function onCountingBroadly(measured: Measurements): [Verdict["result"], string] {
  const { concordance } = measured.counting;
  if (contradictsExactCount(measured) && countingCaseOf(measured) === "wrong") {
    return [
      "inconclusive",
      `This head finds common phrases less novel, but it puts only ${percent(concordance!)} of the pairs of traces in the same order as a direct count of exact repeats, where chance gives 50%. It may follow how common a phrase is in general, and not what it has seen.`,
    ];
  }
  const order =
    concordance === null ? "" : ` The two put ${percent(concordance)} of the pairs of traces in the same order.`;
  return [
    "counts",
    `This head counts similar text as well as exact repeats, so it differs from a direct count of exact repeats.${order}`,
  ];
}

/** The reference counts just what such a head does, so a difference is in what the head has kept, not in how it counts. */
function onCountingWording(measured: Measurements): [Verdict["result"], string] {
  const { concordance, scale_error: error } = measured.counting;
  const kind = countingCaseOf(measured);
  if (kind === "too few pairs") return onCounting(measured);
  const order =
    concordance === null ? "" : `it puts ${percent(concordance)} of the pairs of traces in the same order, and `;
  const figures = `Against a direct count of the same sequences of three tokens, ${order}its novelty is within a factor of ${compact(error)}.`;
  if (kind === "counts") return ["counts", `This head counts, but only wording. ${figures}`];
  return [
    "inconclusive",
    `This head counts only wording. ${figures} The two differ if the head was full, has a half-life, or has counted traces that were not given.`,
  ];
}

function onGeneralising(measured: Generalising, wordingOnly: boolean): string {
  const { move, move_drop: drop, paraphrase, reworded } = measured;
  if (move === null || drop === null)
    return "Too few phrases occur in several of these problems to tell whether the head generalises.";
  const figures =
    `in a new problem, phrases that it has seen in several problems are ${percent(Math.abs(drop))} ${drop < 0 ? "more" : "less"} novel ` +
    `than phrases that it has seen in one (rank correlation ${decimal(move, 2)})`;
  if (!generalises(measured)) return `The head shows no clear sign of generalising: ${figures}.`;
  // A reworded phrase keeps some of its words, and those alone can give a clear correlation.
  if (wordingOnly)
    return `The head recognises a phrase in the same words: ${figures}. It cannot recognise other words.`;
  if (paraphrase === null) return `The head generalises: ${figures}.`;
  const recognises = isClearCorrelation(paraphrase, reworded) ? "it still recognises" : "it does not clearly recognise";
  return `The head generalises: ${figures}. When the phrases are reworded, ${recognises} them (${decimal(paraphrase, 2)}).`;
}

function onLuck({ coin_noise: { coins, bonus_spread: luck, group_spread: real } }: Measurements): string[] {
  if (luck === null) return [];
  const cause = coins > 0 ? "Redrawing the head's random coins" : "Fitting the head on another sample of rollouts";
  const alone = `${cause} would move a bonus by about ${percent(luck)}`;
  if (real === null) return [`${alone}.`];
  const weight =
    luck >= real
      ? ", so those differences may be all luck"
      : 2 * luck ** 2 >= real ** 2
        ? ", so most of that difference is luck"
        : "";
  return [`${alone}, and the bonuses of one prompt's traces differ by ${percent(real)}${weight}.`];
}

function onSurface({ probes }: Measurements): string[] {
  const [surface] = probes.filter(({ change }) => !change.endsWith("solution")).sort((a, b) => b.moved - a.moved);
  if (!surface) return [];
  if (!isClearRise(surface)) return ["No change of numbers, names or formatting raised the bonus clearly."];
  const solution = probes.find(({ change }) => change === "unseen-solution");
  const against = solution
    ? `, and ${PROBE_NAMES[solution.change]} changes it by ${signedPercent(solution.moved)}`
    : "";
  return [
    `Surface changes earn a bonus: the same reasoning with ${PROBE_NAMES[surface.change]} changes the bonus by ${signedPercent(surface.moved)}${against}.`,
  ];
}

export function verdictOn(measured: Measurements): Verdict {
  const isGeneral = generalises(measured.generalising);
  const exact = onCounting(measured);
  const wordingOnly = measured.wording_only ?? false;
  const ofStates = isGeneral && exact[0] !== "counts" ? onCountingBroadly(measured) : exact;
  const [result, sentence] = wordingOnly ? onCountingWording(measured) : ofStates;
  const details = [onGeneralising(measured.generalising, wordingOnly), ...onLuck(measured), ...onSurface(measured)];
  return {
    result,
    passed: result === "counts" || result === "ranks",
    generalises: isGeneral,
    sentences: [sentence, ...(result === "fails" ? [] : details)],
  };
}
