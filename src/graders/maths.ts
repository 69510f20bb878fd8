import { seededRandom } from "../common/random";
import { evaluate } from "./expression";
import { finalAnswer, lastBox } from "./final-answer";
import { normalise } from "./notation";

/** Allows for floating point, and not for rounding: 0.333333 is not a third. */
const TOLERANCE = 1e-12;
const TRIAL_POINTS = 12;
/** A box this much longer than the answer holds a model's loop, which is slow to take apart. */
const MAX_EXCESS = 500;
const GROUPED_DIGITS = /^-?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?%?$/;
const WORDS = /^\(?([a-z]+)\)?$/i;
const ENCLOSED = /^(\\\{|[([])(.*?)(\\\}|[)\]])$/;
const MATRIX = /^\\begin\{[pb]matrix\}(.*?);?\\end\{[pb]matrix\}$/;

function sameNumber(a: number, b: number): boolean {
  // Beyond this, different whole numbers are the same float.
  if (!(Math.max(Math.abs(a), Math.abs(b)) <= Number.MAX_SAFE_INTEGER)) return false;
  if (Number.isInteger(a) && Number.isInteger(b)) return a === b;
  return Math.abs(a - b) <= Math.min(0.01, TOLERANCE * Math.max(Math.abs(a), Math.abs(b)));
}

/** Expressions in letters are equal when they agree wherever both are tried, on either side of zero. */
function sameValue(a: string, b: string): boolean {
  const pairs = Array.from({ length: TRIAL_POINTS }, (_, point) => {
    const variables = (letter: string): number => {
      const random = seededRandom("trial", point, letter);
      return (point < TRIAL_POINTS / 3 || random() < 0.5 ? 1 : -1) * (0.5 + 2 * random());
    };
    return [evaluate(a, variables), evaluate(b, variables)] as const;
  }).filter((pair) => !pair.every(Number.isNaN));
  return pairs.length > 0 && pairs.every((pair) => sameNumber(...pair));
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

/** A list, set, union, equation, tuple, interval or matrix. */
function compoundOf(text: string): Compound | null {
  const rows = MATRIX.exec(text)?.[1]!.split(";");
  if (rows) return { kind: `matrix of ${rows.length}`, ordered: true, parts: rows.flatMap((row) => row.split("&")) };
  for (const kind of [",", "\\cup", "="]) {
    const parts = split(text, kind);
    if (parts && parts.length > 1) return { kind, ordered: false, parts };
  }
  const [, open, inside = "", close] = ENCLOSED.exec(text) ?? [];
  const parts = open ? split(inside, ",") : null;
  if (parts && open === "\\{") return { kind: ",", ordered: false, parts };
  if (parts && parts.length > 1) return { kind: `${open}${close}`, ordered: true, parts };
  if (text.split("\\pm").length !== 2) return null;
  return { kind: ",", ordered: false, parts: ["+", "-"].map((sign) => text.replace("\\pm", sign)) };
}

function sameParts(a: Compound, b: Compound): boolean {
  if (a.kind !== b.kind || a.parts.length !== b.parts.length) return false;
  if (a.ordered) return a.parts.every((part, index) => equivalent(part, b.parts[index]!));
  const unmatched = [...b.parts];
  return a.parts.every((part) => {
    const index = unmatched.findIndex((other) => equivalent(part, other));
    return index >= 0 && unmatched.splice(index, 1).length > 0;
  });
}

function equivalent(a: string, b: string): boolean {
  if (a === b) return true;
  const [first, second] = [compoundOf(a), compoundOf(b)];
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

/** Whether the response's final answer is the expected one, however it is written. */
export function answersCorrectly(response: string, expected: string): boolean {
  const found = finalAnswer(response);
  // GSM8K's answers are whole solutions that end in "#### 18", or in "A: 18".
  const wanted = lastBox(expected) ?? expected.split(/####|\nA: /).at(-1)!;
  if (found === null || found.length > wanted.length + MAX_EXCESS) return false;
  return equivalent(tidy(found), tidy(wanted));
}
