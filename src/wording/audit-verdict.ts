import { compact, decimal, percent } from "../common/text";
import type { Audit, Probe, ProbeName, Verdict } from "../inspect/audit/report";

const MIN_PAIRS = 20;
const MIN_CONCORDANCE = 0.9;
/** A head with another sense of "near" than the reference's gets this far. */
const SOME_CONCORDANCE = 0.7;
/** Chance gives a rank correlation of this many standard errors once in 100. */
const CLEAR_ERRORS = 2.33;
const [FEWEST_CHANGES, MOST_CHANGES] = [12, 0.85];
const MIN_DROP = 0.1;
const RIGHT_SCALE = 2;
/** Further off than this, u is no count at all, whatever its order. */
const USELESS_SCALE = 10;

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

type Findings = Omit<Audit, "verdict">;

function onCounting({
  changes,
  counting: { concordance, pairs, scale_error: error },
}: Findings): [Verdict["result"], string] {
  const off = `u is off by a factor of ${compact(error)}`;
  const isUseless = error !== null && error > USELESS_SCALE;
  if (concordance === null || error === null || pairs < MIN_PAIRS) {
    return isUseless
      ? ["fails", `This head does not count: ${off}. Do not believe its colours.`]
      : [
          "inconclusive",
          "Too few of these traces differ in how often they were seen to tell whether this head counts. Give it more traces, seen and unseen.",
        ];
  }
  const order = `it orders ${percent(concordance)} of the pairs of traces rightly`;
  if (
    concordance < MIN_CONCORDANCE &&
    !isUseless &&
    changes.pairs >= FEWEST_CHANGES &&
    changes.higher! >= MOST_CHANGES
  ) {
    const sentence =
      `This head knows what it has seen: a changed copy of a trace scores higher ${percent(changes.higher!)} of the time. It does not count exact repeats ` +
      `alone, for it orders only ${percent(concordance)} of the pairs of traces as such a count does.`;
    return ["ranks", sentence];
  }
  if (concordance < MIN_CONCORDANCE && concordance >= SOME_CONCORDANCE && !isUseless) {
    return [
      "inconclusive",
      `This head follows a count of exact repeats only in part: ${order}, where chance gives 50%. It may be noisy, or count similar states too.`,
    ];
  }
  if (concordance < MIN_CONCORDANCE || isUseless) {
    return [
      "fails",
      `This head does not count: ${order}, where chance gives 50%, and ${off}. Do not believe its colours.`,
    ];
  }
  return error > RIGHT_SCALE
    ? ["ranks", `This head ranks but does not count: ${order}, but ${off}. Believe its order, not its pseudo-counts.`]
    : ["counts", `This head counts: ${order}, and u is within a factor of ${compact(error)} of the reference count.`];
}

function onCoins({ coin_noise: { coins: count, bonus_spread: coins, group_spread: real } }: Findings): string[] {
  if (coins === null) return [];
  const alone = `${count > 0 ? "The coins alone move" : "Counting another sample of rollouts would move"} a bonus by about ${percent(coins)}`;
  if (real === null) return [`${alone}.`];
  const weight =
    coins >= real
      ? ", so those differences may be all luck"
      : 2 * coins ** 2 >= real ** 2
        ? ", so most of that is luck"
        : "";
  return [`${alone}, and the bonuses of one prompt differ by ${percent(real)}${weight}.`];
}

function isClearRise({ moved, error }: Probe): boolean {
  return error !== null && moved > 2 * error;
}

function onSurface({ probes }: Findings): string[] {
  const [surface] = probes.filter(({ change }) => !change.endsWith("solution")).sort((a, b) => b.moved - a.moved);
  if (!surface) return [];
  if (!isClearRise(surface)) return ["No change of numbers, names or formatting raised the bonus clearly."];
  const solution = probes.find(({ change }) => change === "unseen-solution");
  const against = solution ? `, and ${PROBE_NAMES[solution.change]} gives ${signedPercent(solution.moved)}` : "";
  return [
    `Surface earns a bonus: the same reasoning with ${PROBE_NAMES[surface.change]} gives ${signedPercent(surface.moved)}${against}.`,
  ];
}

function onGeneralising({ generalising }: Findings): [generalises: boolean | null, sentence: string] {
  const { move, move_drop: drop, phrases, paraphrase, reworded } = generalising;
  if (move === null || drop === null)
    return [null, "Too few phrases come back in several of these problems to tell whether it generalises."];
  const isClear = (correlation: number, count: number): boolean => correlation * Math.sqrt(count - 1) >= CLEAR_ERRORS;
  const figures = `u is ${percent(Math.abs(drop))} ${drop < 0 ? "higher" : "lower"} for phrases that it has seen in several problems than for rare ones (rank correlation ${decimal(move, 2)})`;
  if (!isClear(move, phrases) || drop < MIN_DROP)
    return [false, `It shows no clear sign of generalising: in a new problem, ${figures}.`];
  const words =
    paraphrase === null
      ? ""
      : ` In other words, ${isClear(paraphrase, reworded) ? "it still recognises them" : "that is not clear"} (${decimal(paraphrase, 2)}).`;
  return [true, `It generalises: in a new problem, ${figures}.${words}`];
}

/** The reference counts only near-exact repeats, so it cannot judge the scale of a head that rightly counts more. */
function onCountingBroadly({ counting: { concordance } }: Findings): [Verdict["result"], string] {
  const order = concordance === null ? "" : `, and orders ${percent(concordance)} of the pairs of traces as that does`;
  return [
    "counts",
    `This head counts similar states as well as exact repeats, so it differs from the count of exact repeats${order}.`,
  ];
}

export function verdictOn(findings: Findings): Verdict {
  const [generalises, onPhrases] = onGeneralising(findings);
  const exact = onCounting(findings);
  const [result, sentence] = generalises && exact[0] !== "counts" ? onCountingBroadly(findings) : exact;
  const passed = result === "counts" || result === "ranks";
  return {
    result,
    passed,
    generalises,
    sentences: [sentence, ...(result === "fails" ? [] : [onPhrases, ...onCoins(findings), ...onSurface(findings)])],
  };
}
