/** Finds the numbers in a text, however they are written, and tells from the signs around each what part it plays. */

const DECIMAL = String.raw`\d{1,3}(?:(?:,|\{,\}|,\\!)\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+`;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const SIGN = String.raw`(?<![\d)\]}%²][ ]?|\w|\b[a-zA-Z] )[-−]\$?`;
const NUMBER = new RegExp(
  String.raw`(${SIGN})?(?:\\[dt]?frac\{(-?\d+)\}\{(\d+)\}|(?<!\d)(${DECIMAL})(?:/(\d+)(?![.,]?\d))?)`,
  "g",
);

const TIMES = String.raw`[+*/×÷·^]|\\(?:times|cdot|div|pm)`;
const AFTER_EQUALS = /(?:[=≈]|\\approx|\bequals)(?:[\s$£€&]|\\\$|\*\*|\\boxed\{|\\[([])*$/;
const AFTER_OPERATOR = new RegExp(String.raw`(?:(?<!\*)(?:${TIMES})|[\w)%] ?[-−–]|[\d)] ?x)[ $(]*$`);
/** The number may have a unit, as in "12 eggs * 2". */
const BEFORE_OPERATOR = new RegExp(
  String.raw`^(?:\\?%)?\)?(?: [a-z]{2,}(?:/[a-z]+)?){0,2} ?(?:${TIMES}|[-−–]|x(?= ?[$\d.]))[ $(]*(?:[\d.\\]|[a-z]\b)|^[(^²³!]|^ ?\\(?:sqrt|pi|left)`,
);
const IN_NAME_OR_SCRIPT = /(?:[a-wyzA-Z^_]|[\^_]\{-?|\\sqrt[{[]|sqrt\(|√|\\[dt]?frac\{|\}\{)$/;
const COEFFICIENT = /^(?:[a-zA-Z]{1,2}|st|nd|rd|th)(?![a-zA-Z\d])/;
const LABEL = /\b(?:step|case|equation|option|part|method|approach|attempt) ?\(?$/i;
const LINE_START = /(?:^|\n)[ \t*#(]*$/;
const CLOCK = /^:\d\d/;
/** How far to each side the signs are looked for. */
const REACH = 32;

export interface Mention {
  /** The value, so that 0.5, .50 and \frac{1}{2} are one. */
  key: string;
  /** The values of a fraction's two parts, since 60/3 also mentions 60. */
  parts: string[];
  text: string;
  start: number;
  end: number;
  /** "outcome" follows an equals sign and ends its side of the equation, and "operand" is part of a sum or product. */
  role: "outcome" | "operand" | "plain";
}

/** Rounded so that 33.333 and 33.3333 are one value. Whole numbers stay as they are. */
function keyOf(value: number): string {
  return String(Math.abs(value) >= 1 ? Number(value.toFixed(2)) : Number(value.toPrecision(3)));
}

function isQuantity(before: string, after: string): boolean {
  if (IN_NAME_OR_SCRIPT.test(before) || LABEL.test(before) || COEFFICIENT.test(after) || CLOCK.test(after))
    return false;
  return !(/^[.)][ *]/.test(after) && LINE_START.test(before)) && !/\d:$/.test(before);
}

/** In order. Exponents, coefficients, times of day and the numbers of list items are left out. */
export function mentionsIn(text: string): Mention[] {
  const mentions: Mention[] = [];
  for (const match of text.matchAll(NUMBER)) {
    const [written, sign, numerator, denominator, digits, divisor] = match;
    const [start, end] = [match.index, match.index + written.length];
    const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(end, end + REACH)];
    if (!isQuantity(before, after)) continue;
    const [above, below] = [Number(numerator ?? digits!.replace(/[^\d.]/g, "")), denominator ?? divisor];
    const size = above / Number(below ?? 1);
    if (!Number.isFinite(size)) continue;
    const isDivision = divisor !== undefined && /^ ?[=≈]/.test(after);
    const isOperand = isDivision || BEFORE_OPERATOR.test(after);
    const role = isOperand
      ? "operand"
      : AFTER_EQUALS.test(before)
        ? "outcome"
        : AFTER_OPERATOR.test(before)
          ? "operand"
          : "plain";
    const parts = below === undefined ? [] : [keyOf(above), keyOf(Number(below))];
    mentions.push({ key: keyOf(sign ? -size : size), parts, text: written, start, end, role });
  }
  return mentions;
}
