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
  /** The results that the response comes back to, or ends on. The others may be guesses that it dropped. */
  kept: Set<string>;
  /** Its results, and every other number in it that the prompt lacks. Nothing here can be said to be missing. */
  mentioned: Set<string>;
}

/** Numbers up to this are mentioned in passing too often to count without an equation. */
const SMALL = 12;

/** Whether arithmetic stands before the equals sign, as in "4 - 2 = 2" but not in "x = 2". */
function isCalculated(response: string, outcome: Mention, previous: Mention | undefined): boolean {
  if (previous?.role !== "operand" || outcome.start - previous.end > 60) return false;
  return /^[^\n=,;]{0,30}[=≈][^=]*$/.test(response.slice(previous.end, outcome.start));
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
  const used = new Set(mentions.filter(({ role }) => role !== "plain").flatMap(({ key, parts }) => [key, ...parts]));
  const results = new Map<string, Result>();
  const [kept, mentioned] = [new Set<string>(), new Set<string>()];
  mentions.forEach((mention, at) => {
    const { key, parts, text, start, end, role } = mention;
    for (const part of parts) {
      if (results.has(part)) kept.add(part);
      else if (!given.has(part)) mentioned.add(part);
    }
    if (results.has(key)) return void kept.add(key);
    const isResult =
      role === "outcome"
        ? !given.has(key) || isCalculated(response, mention, mentions[at - 1])
        : role === "plain" && !given.has(key) && used.has(key) && isConcluded(response, mention);
    if (isResult) results.set(key, { key, text, start, end });
    if (isResult || !given.has(key)) mentioned.add(key);
    if (isResult && at === mentions.length - 1) kept.add(key);
  });
  return { results: [...results.values()], kept, mentioned };
}

/** Each result once, where the response first states it. */
export function resultsOf(response: string, prompt: string): Result[] {
  return workingOf(response, prompt).results;
}
