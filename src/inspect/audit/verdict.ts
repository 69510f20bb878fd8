import { compact, decimal, percent } from "../../common/text";
import type { Audit, Probe, ProbeName, Verdict } from "./report";

const MIN_PAIRS = 20;
const MIN_CONCORDANCE = 0.9;
/** Among 40 phrases, chance gives this less than once in a thousand. */
const MIN_CORRELATION = 0.5;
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

function onCounting({ counting: { concordance, pairs, scale_error: error } }: Findings): [Verdict["result"], string] {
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

function onGeneralising({
  generalising: { move, paraphrase },
}: Findings): [generalises: boolean | null, sentence: string] {
  if (move === null) return [null, "These rollouts have too few sentences to tell whether it generalises."];
  const figure = `rank correlation ${decimal(move, 2)}`;
  if (move < MIN_CORRELATION) {
    return [
      false,
      `It does not generalise: a phrase that it has often seen looks much like a rare one in another problem (${figure}).`,
    ];
  }
  const words =
    paraphrase === null
      ? ""
      : `, ${paraphrase < MIN_CORRELATION ? "but hardly" : "and"} in other words (${decimal(paraphrase, 2)})`;
  return [true, `It generalises: it recognises a familiar phrase in another problem (${figure})${words}.`];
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
