const BOX = /\\boxed\s*\{/g;
const DIGITS = String.raw`\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.\d+|(?<![\w.])\.\d+|\d+`;
/** Taken whole, so that the 2 of a half or the 3 of a root is not mistaken for the answer. */
const LATEX = String.raw`\d*\s?\\(?:[dt]?frac\{[^{}]*\}\{[^{}]*\}|[dt]?frac\d\d|sqrt\{[^{}]*\}|pi\b)`;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const NUMBER = new RegExp(
  String.raw`(?:(?<![\w)])-\$?)?(?:${LATEX}|\d+ \d+/\d+|(?:${DIGITS})(?:/\d+|\^\{?-?\d+\}?)?)`,
  "g",
);
/** The 2 of cm^2 or of x_2. */
const SCRIPT_OF_A_LETTER = /(?<=[a-z]\}?)[\^_](?:\{\d+\}|\d+)/gi;
const VALUE = /^([+-]?)(?:(\d+) (?=\d+\/))?((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?:\/(-?[\d.]+))?$/;

function lastBox(text: string): string | null {
  for (const match of [...text.matchAll(BOX)].reverse()) {
    const start = match.index + match[0].length;
    for (let index = start, depth = 1; index < text.length; index++) {
      if (text[index] === "\\") index++;
      else if (text[index] === "{") depth++;
      else if (text[index] === "}" && --depth === 0) return text.slice(start, index);
    }
  }
  return null;
}

/** The content of the last complete \boxed{}, or else the last number. */
function finalAnswer(response: string): string | null {
  return (
    lastBox(response) ?? response.replaceAll("−", "-").replace(SCRIPT_OF_A_LETTER, "").match(NUMBER)?.at(-1) ?? null
  );
}

function normalise(answer: string): string {
  return (
    answer
      .trim()
      .replaceAll("−", "-")
      .replaceAll("{,}", ",")
      .replace(/^[a-z]\s*=\s*(?=[^=]*$)/i, "")
      // A unit after a number; "million" and "or" are none.
      .replace(
        /(?<=[\d}])(?:\s|\\[,; ])*\\(?:text|mathrm)\{(?![^{}]*(?:illion|thousand|hundred|\bor\b))[^{}\d]*\}(?:\^\{?\d\}?)?$/,
        "",
      )
      .replace(/\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}/g, "$1")
      .replace(/\\(?:left|right|[,;! ])|\^\{?\\circ\}?|°|\\?[$%]|\.$/g, "")
      .replace(/\\[dt]?frac(?:\{(-?[\d.]+)\}|(\d))(?:\{(-?[\d.]+)\}|(\d))/g, " $1$2/$3$4")
      .replace(/\\[dt]frac/g, "\\frac")
      // Only the space of a mixed number means something.
      .replace(/\s+/g, " ")
      .replace(/(?<!\d) | (?!\d+\/)/g, "")
  );
}

function valueOf(answer: string): number {
  const [, sign, whole = "0", number = "", divisor = "1"] = VALUE.exec(answer) ?? [];
  if (number === "") return NaN;
  return (sign === "-" ? -1 : 1) * (Number(whole) + Number(number.replaceAll(",", "")) / Number(divisor));
}

/** Whether the response's final answer is the expected one, as text or as a number. */
export function answersCorrectly(response: string, expected: string): boolean {
  const found = finalAnswer(response);
  if (found === null) return false;
  // GSM8K's answers are whole solutions that end in "#### 18".
  const [given, wanted] = [normalise(found), normalise(lastBox(expected) ?? expected.split("####").at(-1)!)];
  if (given === wanted) return true;
  const [a, b] = [valueOf(given), valueOf(wanted)];
  return a === b && Math.abs(a) <= Number.MAX_SAFE_INTEGER;
}
