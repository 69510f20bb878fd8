/** Does a head count? The sentences are saved with the audit. */
import { compact, decimal, percent } from "../../common/text";
import type { Audit, Generalising, Verdict } from "./report";

const MIN_PAIRS = 20;
/** A head with another sense of "near" than the reference's reaches the second. */
const [RIGHT_ORDER, SOME_ORDER] = [0.9, 0.7];
/** Further off than the second, novelty is no count at all, whatever its order. */
const [RIGHT_SCALE, USELESS_SCALE] = [2, 10];
const [FEWEST_CHANGES, MOST_CHANGES] = [12, 0.85];
/** Chance gives a rank correlation of this many standard errors once in 100. */
const CLEAR_ERRORS = 2.33;
const MIN_DROP = 0.1;

type Measurements = Omit<Audit, "verdict">;

export const isClearCorrelation = (correlation: number, count: number): boolean =>
  correlation * Math.sqrt(count - 1) >= CLEAR_ERRORS;

function generalises({ move, move_drop: drop, phrases }: Generalising): boolean | null {
  return move === null || drop === null ? null : isClearCorrelation(move, phrases) && drop >= MIN_DROP;
}

/** How the head stands to a direct count of exact repeats. `order` is null where too few pairs tell. */
function asExactCount({ changes, counting }: Measurements, order: number | null): Verdict["result"] {
  const scale = counting.scale_error ?? 1;
  if (scale > USELESS_SCALE) return "fails";
  if (order === null) return "inconclusive";
  if (order >= RIGHT_ORDER) return scale > RIGHT_SCALE ? "ranks" : "counts";
  if (changes.pairs >= FEWEST_CHANGES && changes.higher! >= MOST_CHANGES) return "ranks";
  return order >= SOME_ORDER ? "inconclusive" : "fails";
}

function judge(measured: Measurements, order: number | null): [Verdict["result"], string] {
  const exact = asExactCount(measured, order);
  if (order === null && exact === "inconclusive" && (measured.wording_only || !generalises(measured.generalising)))
    return [exact, "Too few of these traces differ in how often they were seen. Give the audit more, seen and unseen."];
  if (measured.wording_only) {
    const causes = "it was full, has a half-life, or has counted traces that were not given";
    if (exact === "counts") return [exact, "This head counts, but only wording."];
    return ["inconclusive", `This head counts only wording. It differs from a direct count if ${causes}.`];
  }
  // The reference counts only near-exact repeats, so it cannot judge the scale of a head that rightly counts more.
  if (exact !== "counts" && generalises(measured.generalising)) {
    return exact === "fails" && order !== null && order < SOME_ORDER
      ? ["inconclusive", "This head may follow how common a phrase is in general, and not what it has seen."]
      : ["counts", "This head counts similar text as well as exact repeats, so it differs from a count of those."];
  }
  const sentences = {
    counts: "This head counts.",
    ranks: "This head tells what it has seen from what it has not, but do not trust its “times seen before”.",
    inconclusive: "This head counts only in part. It may be noisy, or it may count similar text too.",
    fails: "This head does not count. Do not trust the bonuses or colours that it gives.",
  };
  return [exact, sentences[exact]];
}

function onGeneralising(measured: Generalising): string[] {
  const { move, move_drop: drop } = measured;
  if (move === null || drop === null) return [];
  const figures = `phrases from several problems are ${percent(Math.abs(drop))} ${drop < 0 ? "more" : "less"} novel there than phrases from one (rank correlation ${decimal(move, 2)})`;
  return [
    `It ${generalises(measured) ? "recognises" : "does not clearly recognise"} a phrase in a new problem: ${figures}.`,
  ];
}

function onLuck({ bonus_spread: luck, group_spread: real }: Audit["coin_noise"]): string[] {
  if (luck === null || real === null || 2 * luck ** 2 < real ** 2) return [];
  return [
    `The bonuses of one prompt's traces differ by ${percent(real)}, and luck alone moves a bonus by ${percent(luck)}, so ${luck >= real ? "all of that difference may be" : "most of that difference is"} luck.`,
  ];
}

export function verdictOn(measured: Measurements): Verdict {
  const { concordance, pairs, scale_error: scale } = measured.counting;
  const order = pairs < MIN_PAIRS ? null : concordance;
  const [result, sentence] = judge(measured, order);
  const ordered = order === null ? "" : `it puts ${percent(order)} of the pairs of traces in the same order, and `;
  const figures = `Against a direct count of exact repeats, ${ordered}its novelty is typically within a factor of ${compact(scale)}.`;
  const details = result === "fails" ? [] : [...onGeneralising(measured.generalising), ...onLuck(measured.coin_noise)];
  return {
    result,
    passed: result === "counts" || result === "ranks",
    generalises: generalises(measured.generalising),
    sentences: [`${sentence} ${figures}`, ...details],
  };
}
