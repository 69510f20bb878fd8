/** A result is a number that a response works out on its way, as against one that the prompt gives it. */
import { mentionsIn, type Mention } from "./numbers";

export interface Result {
  /** The value, which is the same however it is written. */
  key: string;
  text: string;
  start: number;
  end: number;
}

/** What a response works out, and which other numbers it has. */
export interface Working {
  /** Each result once, where the response first states it. */
  results: Result[];
  /** How often the response comes back to a result, or ends on it. One that is not here may be a guess that it dropped. */
  returns: Map<string, number>;
  /** Whatever follows an equals sign, and every number that the prompt lacks. Nothing here can be said to be missing. */
  mentioned: Set<string>;
}

/** Numbers up to this are mentioned in passing too often to count without an equation. */
const SMALL = 12;
const MOST_OPERANDS = 3;

/** Whether the numbers before an outcome come to it, as in "4 - 2 = 2". If not, it may only repeat the prompt. */
function isCalculated({ key }: Mention, before: readonly Mention[]): boolean {
  const operands = before.slice(before.findLastIndex(({ role }) => role !== "operand") + 1).reverse();
  let values: number[] = [];
  return operands.some((operand) => {
    const left = Number(operand.key);
    values =
      values.length === 0
        ? [left]
        : values.flatMap((right) => [left + right, left - right, left * right, left / right]);
    return (
      (values.length > 1 || operand.text.includes("/")) && values.some((value) => Math.abs(value - Number(key)) < 0.005)
    );
  });
}

/** A number with no equals sign is a result after words such as these. Elsewhere it may be a fact: an hour has 60 minutes. */
const CONCLUDING =
  /(?:\b(?:so|thus|therefore|hence|gives|giving|get|total|leaves|leaving|means|resulting)\b|[≤≥⇒]|\\[lg]eq?\b|\\boxed)[^.\n]*$/i;

function isConcluded(response: string, { key, start }: Mention): boolean {
  return Math.abs(Number(key)) > SMALL && CONCLUDING.test(response.slice(Math.max(0, start - 60), start));
}

export function workingOf(response: string, prompt: string): Working {
  const given = new Set(mentionsIn(prompt).flatMap(({ key, parts }) => [key, ...parts]));
  const mentions = mentionsIn(response);
  const used = new Set<string>();
  for (const { key, parts, role } of mentions) if (role !== "plain") for (const one of [key, ...parts]) used.add(one);
  const results = new Map<string, Result>();
  const [returns, mentioned] = [new Map<string, number>(), new Set<string>()];
  const returnTo = (key: string): void => void returns.set(key, (returns.get(key) ?? 0) + 1);
  mentions.forEach((mention, at) => {
    const { key, parts, text, start, end, role } = mention;
    for (const part of parts) {
      if (results.has(part)) returnTo(part);
      else if (!given.has(part)) mentioned.add(part);
    }
    if (results.has(key)) return returnTo(key);
    const isResult =
      role === "outcome"
        ? !given.has(key) || isCalculated(mention, mentions.slice(Math.max(0, at - MOST_OPERANDS), at))
        : role === "plain" && !given.has(key) && used.has(key) && isConcluded(response, mention);
    if (isResult) results.set(key, { key, text, start, end });
    if (role === "outcome" || !given.has(key)) mentioned.add(key);
    if (isResult && at === mentions.length - 1) returnTo(key);
  });
  return { results: [...results.values()], returns, mentioned };
}

/** Each result once, where the response first states it. */
export function resultsOf(response: string, prompt: string): Result[] {
  return workingOf(response, prompt).results;
}
