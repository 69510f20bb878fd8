/** Finds the numbers in a text, however they are written, and tells from the signs around each what part it plays. */

const DECIMAL = String.raw`\d{1,3}(?:(?:,|\{,\}|,\\!)\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.(?<![\w.]\.)\d+`;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const SIGN = String.raw`[-−](?<!(?:[\d)\]}%²] ?|\w|\b[a-zA-Z] ).)\$?`;
const NUMBER = new RegExp(
  String.raw`(${SIGN})?(?:\\[dt]?frac\{(-?\d+)\}\{(\d+)\}|(${DECIMAL})(?:/(\d+)(?![.,]?\d))?)`,
  "g",
);

/** A test of what stands at one place in a text. It copies no text, since a group may have 100,000 numbers. */
function testAt(pattern: string, flags = ""): (text: string, place: number) => boolean {
  const sticky = new RegExp(pattern, `y${flags}`);
  return (text, place) => {
    sticky.lastIndex = place;
    return sticky.test(text);
  };
}

const TIMES = String.raw`[+*/×÷·^]|\\(?:times|cdot|div|pm)`;
const isAfterEquals = testAt(String.raw`(?<=(?:[=≈]|\\approx|\bequals)(?:[\s$£€&]|\\\$|\*\*|\\boxed\{|\\[([]){0,12})`);
const isBeforeEquals = testAt(String.raw`\)? ?[=≈]`);
const isAfterOperator = testAt(String.raw`(?<=(?:(?<!\*)(?:${TIMES})|[\w)%] ?[-−–]|[\d)] ?x)[ $(]{0,6})`);
/** The number may have a unit, as in "12 eggs * 2". */
const isBeforeOperator = testAt(
  String.raw`(?:\\?%)?\)?(?: [a-z]{2,}(?:/[a-z]+)?){0,2} ?(?:${TIMES}|[-−–]|x(?= ?[$\d.]))[ $(]{0,6}(?:[\d.\\]|[a-z]\b)|[(^²³!]| ?\\(?:sqrt|pi|left)`,
);
const isInNameOrFormula = testAt(
  String.raw`(?<=[a-wyzA-Z^_√]|[\^_]\{-?|\\sqrt[{[]|sqrt\(|\\[dt]?frac\{|\}\{|\\overline\{|\d:)`,
);
const isLabel = testAt(String.raw`(?<=\b(?:step|case|equation|option|part|method|approach|attempt) ?\(?)`, "i");
const isListMark = testAt(String.raw`(?<=^[ \t*#(]{0,12})\d+[.)][ *]`, "m");
/** As a coefficient, a time of day or a repeating decimal does. */
const goesOn = testAt(String.raw`[a-zA-Z]{1,2}(?![a-zA-Z\d])|:\d\d|\.?\\overline`);

export interface Mention {
  /** The value, so that 0.5, .50 and \frac{1}{2} are one. */
  key: string;
  /** What else it may be read as. 60/3 also mentions 60, and the 2 of "} -2" may be negative. */
  parts: string[];
  text: string;
  start: number;
  end: number;
  /** "outcome" follows an equals sign and ends its side of the equation, and "operand" is part of a sum or product. */
  role: "outcome" | "operand" | "plain";
}

/** Rounded so that 33.333 and 33.3333 are one value. */
function keyOf(value: number): string {
  if (Number.isInteger(value)) return String(value);
  return String(Number(Math.abs(value) >= 1 ? value.toFixed(2) : value.toPrecision(3)));
}

function roleOf(text: string, start: number, end: number, isDivision: boolean): Mention["role"] {
  if ((isDivision && isBeforeEquals(text, end)) || isBeforeOperator(text, end)) return "operand";
  return isAfterEquals(text, start) ? "outcome" : isAfterOperator(text, start) ? "operand" : "plain";
}

/** In order. Exponents, coefficients, times of day and the numbers of list items are left out. */
export function mentionsIn(text: string): Mention[] {
  const mentions: Mention[] = [];
  for (const match of text.matchAll(NUMBER)) {
    const { 0: written, 1: sign, 2: numerator, 3: denominator, 4: digits, 5: divisor, index: start } = match;
    const end = start + written.length;
    if (goesOn(text, end) || isInNameOrFormula(text, start) || isLabel(text, start) || isListMark(text, start))
      continue;
    const [above, below] = [Number(numerator ?? digits!.replace(/[^\d.]/g, "")), denominator ?? divisor];
    const size = above / Number(below ?? 1);
    // Beyond this, two numbers that differ in their last digits would be taken for one.
    if (!(Math.abs(size) <= Number.MAX_SAFE_INTEGER)) continue;
    const parts = below === undefined ? [] : [keyOf(above), keyOf(Number(below))];
    if (text[start - 1] === "-") parts.push(keyOf(-size));
    const role = roleOf(text, start, end, divisor !== undefined);
    mentions.push({ key: keyOf(sign ? -size : size), parts, text: written, start, end, role });
  }
  return mentions;
}
