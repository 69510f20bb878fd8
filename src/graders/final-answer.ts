const BOX = /\\(?:boxed|fbox)\s*\{/g;
const DIGITS = String.raw`\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.\d+|(?<![\w.])\.\d+|\d+`;
/** Taken whole, so that the 2 of a half or the 3 of a root is not mistaken for the answer. */
const LATEX = String.raw`\d*\s?\\(?:[dt]?frac\{[^{}]*\}\{[^{}]*\}|[dt]?frac\d\d|sqrt\{[^{}]*\}|pi\b)`;
const EXPONENT = String.raw`e[+-]?\d+\b|(?:\s?(?:\\times|\\cdot|×)\s?10)?\^\{?-?\d+\}?`;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const NUMBER = new RegExp(
  String.raw`(?:(?<![\w)])-\$?)?(?:${LATEX}|\d+ \d+/\d+|(?:${DIGITS})(?:/\d+|${EXPONENT})?(?:\\?%)?)`,
  "g",
);
/** The 2 of cm^2 or of x_2. */
const SCRIPT_OF_A_LETTER = /(?<=[a-z]\}?)[\^_](?:\{\d+\}|\d+)/gi;

export function lastBox(text: string): string | null {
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
export function finalAnswer(response: string): string | null {
  return (
    lastBox(response) ?? response.replaceAll("−", "-").replace(SCRIPT_OF_A_LETTER, "").match(NUMBER)?.at(-1) ?? null
  );
}
