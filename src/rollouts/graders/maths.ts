import { LRUCache } from "lru-cache";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { stopsShort } from "./cut-off";
import { evaluate } from "./expression";
import { finalAnswer, lastBoxes } from "./final-answer";
import { isExact, toFloat, type Quantity } from "./quantity";
import { normalise, withoutName } from "./notation";

/** Allows for floating point, and not for rounding: 0.333333 is not a third. */
const TOLERANCE = 1e-12;
/** A decimal this long is a float that a program printed, perhaps to only ten digits. */
const PRINTED_FLOAT = { pattern: /\.0*[1-9]\d{8}/, tolerance: 1e-9 };
const TRIAL_POINTS = 12;
const generator = xoroshiro128plus(1);
generator.jump();
/** Fixed, so that a verdict is the same each time. Their number is prime, so that two letters seldom share theirs. */
const DRAWS = Array.from({ length: 4099 }, () => uniformFloat64(generator));
/** A box this much longer than the answer holds a model's loop, which is slow to take apart. */
const MAX_EXCESS = 500;
const GROUPED_DIGITS = /^-?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?%?$/;
const WORDS = /^\(?([a-z]+)\)?$/i;
const ENCLOSED = /^(\\\{|[([{])(.*?)(\\\}|[)\]}])$/;
const MATRIX = /^\(?\\begin\{[pb]matrix\}(.*?);?\\end\{[pb]matrix\}\)?$/;

const RELATION = /([<>≤≥≠])/;
const MIRRORED: Record<string, string> = { "<": ">", ">": "<", "≤": "≥", "≥": "≤" };
/** x, a_n, g(x) or (m,n): what an answer may be said to equal. */
const NAMED = /^(?:(?:[a-z]|\\[a-z]+)(?:_(?:\w|\{\w+\}))?(?:\([a-z](?:,[a-z])*\))?|\([a-z](?:,[a-z])+\))$/i;

function sameNumber(a: number, b: number, tolerance: number): boolean {
  // Beyond this, different whole numbers are the same float.
  if (!(Math.max(Math.abs(a), Math.abs(b)) <= Number.MAX_SAFE_INTEGER)) return false;
  if (Number.isInteger(a) && Number.isInteger(b)) return a === b;
  return Math.abs(a - b) <= Math.min(0.01, tolerance * Math.max(Math.abs(a), Math.abs(b)));
}

/** Two expressions' values wherever either has one, with their letters on either side of zero. */
function trialsOf(a: string, b: string): (readonly [Quantity, Quantity])[] {
  const trials: (readonly [Quantity, Quantity])[] = [];
  // Expressions with no letters have one value, so one point is enough.
  for (let point = 0, points = 1; point < points; point++) {
    const variables = (letter: string): number => {
      points = TRIAL_POINTS;
      const at = 2 * (point + TRIAL_POINTS * [...letter].reduce((code, one) => 31 * code + one.charCodeAt(0), 0));
      const [sign, size] = [DRAWS[at % DRAWS.length]!, DRAWS[(at + 1) % DRAWS.length]!];
      return (point < TRIAL_POINTS / 3 || sign < 0.5 ? 1 : -1) * (0.5 + 2 * size);
    };
    trials.push([evaluate(a, variables), evaluate(b, variables)]);
  }
  return trials.filter((pair) => !pair.every(Number.isNaN));
}

function sameValue(a: string, b: string): boolean {
  const isPrinted = [a, b].some((text) => PRINTED_FLOAT.pattern.test(text));
  const trials = trialsOf(a, b);
  const agree = ([x, y]: readonly [Quantity, Quantity]): boolean =>
    isExact(x) && isExact(y) && !isPrinted
      ? x[0] * y[1] === y[0] * x[1]
      : sameNumber(toFloat(x), toFloat(y), isPrinted ? PRINTED_FLOAT.tolerance : TOLERANCE);
  return trials.length > 0 && trials.every(agree);
}

/** One equation is the other rearranged if, with all on one side, they are in a fixed ratio. */
function sameEquation(a: readonly string[], b: readonly string[]): boolean {
  const ratios = trialsOf(`(${a[0]})-(${a[1]})`, `(${b[0]})-(${b[1]})`).map(([x, y]) => toFloat(x) / toFloat(y));
  const hasLetters = [a, b].every((sides) => /(?<![\\a-z])[a-z]/i.test(sides.join("=")));
  return (
    hasLetters &&
    ratios.length > 1 &&
    ratios.every((ratio) => ratio !== 0 && sameNumber(ratio, ratios[0]!, PRINTED_FLOAT.tolerance))
  );
}

/** The parts between the separators that stand outside all brackets; null if the brackets do not balance. */
function split(text: string, separator: string): string[] | null {
  const parts: string[] = [];
  let [start, depth] = [0, 0];
  for (let index = 0; index < text.length && depth >= 0; index++) {
    if ("([{".includes(text[index]!)) depth++;
    else if (")]}".includes(text[index]!)) depth--;
    else if (depth === 0 && text.startsWith(separator, index)) {
      parts.push(text.slice(start, index));
      start = index + separator.length;
    }
  }
  return depth === 0 ? [...parts, text.slice(start)] : null;
}

interface Compound {
  kind: string;
  ordered: boolean;
  parts: string[];
}

/** A list, set, union, tuple, interval or matrix. */
function compoundOf(text: string): Compound | null {
  const rows = MATRIX.exec(text)?.[1]!.split(";");
  if (rows) return { kind: `matrix of ${rows.length}`, ordered: true, parts: rows.flatMap((row) => row.split("&")) };
  for (const kind of [",", "\\cup"]) {
    const parts = split(text, kind);
    if (parts && parts.length > 1) return { kind, ordered: false, parts };
  }
  const [, open, inside = "", close] = ENCLOSED.exec(text) ?? [];
  const parts = open ? split(inside, ",") : null;
  if (parts && (open === "\\{" || (open === "{" && parts.length > 1))) return { kind: ",", ordered: false, parts };
  if (parts && parts.length > 1) return { kind: `${open}${close}`, ordered: true, parts };
  if (text.split("\\pm").length !== 2) return null;
  return { kind: ",", ordered: false, parts: ["+", "-"].map((sign) => text.replace("\\pm", sign)) };
}

function sameParts(a: Compound, b: Compound): boolean {
  if (a.kind !== b.kind || a.parts.length !== b.parts.length) return false;
  // x = 1, y = 2 is not 2, 1.
  const namesIn = ({ parts }: Compound): number => new Set(parts.map((part) => /^(.*?)=/.exec(part)?.[1])).size;
  const [fewer, more] = [namesIn(a), namesIn(b)].sort((x, y) => x - y);
  if (a.ordered || (fewer === 1 && more! > 1)) return a.parts.every((part, index) => equivalent(part, b.parts[index]!));
  const unmatched = [...b.parts];
  return a.parts.every((part) => {
    const index = unmatched.findIndex((other) => equivalent(part, other));
    return index >= 0 && unmatched.splice(index, 1).length > 0;
  });
}

/** Null where neither is an equation or an inequality. */
function sameStatement(a: string, b: string): boolean | null {
  const [left, right] = [a.split(RELATION), b.split(RELATION)];
  if (left.length > 1 || right.length > 1) {
    const matches = (parts: string[]): boolean =>
      parts.every((part, at) => (at % 2 ? part === left[at] : equivalent(part, left[at]!)));
    return (
      left.length === right.length &&
      (matches(right) || matches(right.toReversed().map((part) => MIRRORED[part] ?? part)))
    );
  }
  const sides = [a, b].map((text) => split(text, "=") ?? [text]) as [string[], string[]];
  if (sides.every(({ length }) => length === 1)) return null;
  // The last of a chain is its result.
  const [first, second] = sides.map((all) =>
    all.length > 2 || NAMED.test(all[0]!) || all.length === 1 ? all.at(-1)! : null,
  );
  if (sides.some(({ length }) => length === 1)) return first != null && second != null && equivalent(first, second);
  if (sides[0][0] === sides[1][0] && equivalent(sides[0].at(-1)!, sides[1].at(-1)!)) return true;
  return sides.every(({ length }) => length === 2) && sameEquation(...sides);
}

function equivalent(a: string, b: string): boolean {
  if (a === b) return true;
  const [first, second] = [compoundOf(a), compoundOf(b)];
  const isList = [first, second].some(
    (one) => one?.kind === "," && [a, b].some((text) => split(text, ",")?.[1] !== undefined),
  );
  const statement = isList ? null : sameStatement(a, b);
  if (statement !== null) return statement;
  if (first || second) return first !== null && second !== null && sameParts(first, second);
  // Words and choices are not products of letters.
  const [word, other] = [WORDS.exec(a)?.[1], WORDS.exec(b)?.[1]];
  if (word && other) return word.toLowerCase() === other.toLowerCase();
  if (a.endsWith("%") === b.endsWith("%")) return sameValue(a.replace(/%$/, ""), b.replace(/%$/, ""));
  // Data sets write the answer 25% as 25, or as 0.25.
  return ["", "/100"].some((meaning) => sameValue(a.replace(/%$/, meaning), b.replace(/%$/, meaning)));
}

function tidy(answer: string): string {
  const text = normalise(answer);
  // With a space after it, a comma parts a list.
  return GROUPED_DIGITS.test(text) && !/\d, /.test(answer) ? text.replace(/[, ]/g, "") : text;
}

/** The question names the base, so 101 answers for 101_2. */
const IN_A_BASE = /^(\d+)_\{?\d+\}?$/;
const PLAIN_INTEGER = /^(?:0|-?[1-9]\d{0,14})$/;
/** A group's traces share their expected answer, and often their own. */
const verdicts = new LRUCache<string, boolean>({ max: 5000 });

/** Whether an answer is the expected one, however it is written. */
export function isExpected(found: string | null, expected: string): boolean {
  if (found === null) return false;
  if (PLAIN_INTEGER.test(found) && PLAIN_INTEGER.test(expected)) return found === expected;
  // GSM8K's answers are whole solutions that end in "#### 18", or in "A: 18".
  const wanted = lastBoxes(expected)?.text ?? expected.split(/####|\nA: /).at(-1)!;
  if (found.length > wanted.length + MAX_EXCESS) return false;
  const key = JSON.stringify([found, wanted]);
  if (!verdicts.has(key)) {
    const [given, right] = [tidy(found), tidy(wanted)];
    // Data sets name the answer otherwise than the question does.
    const isSame = equivalent(given, right) || equivalent(withoutName(given), withoutName(right));
    verdicts.set(key, isSame || given === IN_A_BASE.exec(right)?.[1]);
  }
  return verdicts.get(key)!;
}

/** Whether the response's final answer is the expected one. With no finish reason, its text shows whether it was cut off. */
export function answersCorrectly(response: string, expected: string, finishReason?: unknown): boolean {
  return isExpected(finalAnswer(response, stopsShort({ response, finish_reason: finishReason })), expected);
}
