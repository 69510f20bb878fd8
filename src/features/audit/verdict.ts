/** What an audit's figures amount to. */
import type { Audit, Generalising, Probe } from "./report";

const MIN_PAIRS = 20;
const MIN_CONCORDANCE = 0.9;
/** A head with another sense of "near" than the reference's gets this far. */
const SOME_CONCORDANCE = 0.7;
/** Chance gives a rank correlation of this many standard errors once in 100. */
const CLEAR_ERRORS = 2.33;
const [FEWEST_CHANGES, MOST_CHANGES] = [12, 0.85];
const MIN_DROP = 0.1;
const RIGHT_SCALE = 2;
/** Further off than this, novelty is no count at all, whatever its order. */
const USELESS_SCALE = 10;

export type Measurements = Omit<Audit, "verdict">;

/** How a head stands to a direct count of exact repeats. */
export type CountingCase =
  "counts" | "wrong scale" | "knows what it saw" | "partly right" | "wrong" | "useless scale" | "too few pairs";

export function countingCaseOf({ changes, counting }: Measurements): CountingCase {
  const { concordance, pairs, scale_error: error } = counting;
  const isUseless = error !== null && error > USELESS_SCALE;
  if (concordance === null || error === null || pairs < MIN_PAIRS) return isUseless ? "useless scale" : "too few pairs";
  if (isUseless) return "wrong";
  if (concordance >= MIN_CONCORDANCE) return error > RIGHT_SCALE ? "wrong scale" : "counts";
  if (changes.pairs >= FEWEST_CHANGES && changes.higher! >= MOST_CHANGES) return "knows what it saw";
  return concordance >= SOME_CONCORDANCE ? "partly right" : "wrong";
}

/** A head that counts similar text too differs from the direct count in scale, but still mostly agrees in order. */
export function contradictsExactCount({ counting: { concordance, pairs } }: Measurements): boolean {
  return concordance !== null && pairs >= MIN_PAIRS && concordance < SOME_CONCORDANCE;
}

export const isClearCorrelation = (correlation: number, count: number): boolean =>
  correlation * Math.sqrt(count - 1) >= CLEAR_ERRORS;

export const isClearRise = ({ moved, error }: Probe): boolean => error !== null && moved > 2 * error;

/** Null where it could not be tested. */
export function generalises({ move, move_drop: drop, phrases }: Generalising): boolean | null {
  return move === null || drop === null ? null : isClearCorrelation(move, phrases) && drop >= MIN_DROP;
}
