/** A result is a number that a response works out on its way, as against one that the prompt gives it. */
import { mentionsIn, type Mention } from "./numbers";

export interface Result {
  /** The value, which is the same however it is written. */
  key: string;
  text: string;
  start: number;
  end: number;
}

/** Numbers up to this are mentioned in passing too often to count without an equation. */
const SMALL = 12;

/** Whether arithmetic stands before the equals sign, as in "4 - 2 = 2" but not in "x = 2". */
function isCalculated(response: string, outcome: Mention, previous: Mention | undefined): boolean {
  return previous?.role === "operand" && /^[^\n=,;]{0,30}[=≈][^=]*$/.test(response.slice(previous.end, outcome.start));
}

/** Each result once, where the response first states it. */
export function resultsOf(response: string, prompt: string): Result[] {
  const given = new Set(mentionsIn(prompt).map(({ key }) => key));
  const mentions = mentionsIn(response);
  const used = new Set(mentions.filter(({ role }) => role !== "plain").map(({ key }) => key));
  const results = new Map<string, Result>();
  mentions.forEach((mention, at) => {
    const { key, text, start, end, role } = mention;
    if (results.has(key) || role === "operand") return;
    const isResult =
      role === "outcome"
        ? !given.has(key) || isCalculated(response, mention, mentions[at - 1])
        : !given.has(key) && used.has(key) && Math.abs(Number(key)) > SMALL;
    if (isResult) results.set(key, { key, text, start, end });
  });
  return [...results.values()];
}
