const BOX = /\\boxed\s*\{/g;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const NUMBER = /(?:(?<![\w)])-\$?)?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.\d+|(?<![\w.])\.\d+|\d+)(?:\/\d+)?/g;
const FRACTION = /^(-?)\\[dt]?frac\{(-?[\d.]+)\}\{(-?[\d.]+)\}$/;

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
export function finalAnswer(response: string): string | null {
  return lastBox(response) ?? response.replaceAll("−", "-").match(NUMBER)?.at(-1) ?? null;
}

function normalise(answer: string): string {
  return answer
    .replaceAll("−", "-")
    .replace(/\\(?:text|mathrm|mathbf)\{([^{}]*)\}/g, "$1")
    .replace(/\\(?:left|right|[,;! ])|\\?[$%]|\s|\.$/g, "")
    .replace(/\\[dt]frac/g, "\\frac")
    .replaceAll("{,}", ",");
}

function valueOf(answer: string): number {
  const plain = answer.replace(FRACTION, "$1$2/$3");
  const match = /^([+-]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?:\/(-?[\d.]+))?$/.exec(plain);
  return match && /\d/.test(match[1]!) ? Number(match[1]!.replaceAll(",", "")) / Number(match[2] ?? 1) : NaN;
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
