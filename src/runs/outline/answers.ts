/** Where a response gives answers: its closing answer, the first place that reaches it, and the candidates on the way. */
import { least } from "d3-array";
import type { TextSpan } from "../../method/noise/tags";
import { lastBoxes, markedAnswer } from "../../rollouts/graders/final-answer";

export interface StatedAnswer extends TextSpan {
  text: string;
}

export interface FirstAnswer extends StatedAnswer {
  /** False where it was found only by being called the answer, and may have been worked out earlier. */
  isResult: boolean;
}

const THINKING_END = "</think>";
const EMPTY_THINKING = "<think>\n\n".length + 1;
/** A mark with more text than this after it does not close the response. */
const CLOSING_CHARACTERS = 400;
/** A response restates the problem's own numbers within about this many characters. */
const RESTATING_CHARACTERS = 400;
const ANSWER_MARK = /\\boxed|<answer>|^#### ?[-$\d]|^A: |\b[Aa]nswer(?: is\b|\**:)|Final Answer/m;
/** As GSM8K's published solutions end. */
const SHORT_ANSWER_LINE = /^A: (\S+)\s*$/;

const VALUE = String.raw`-?\d+(?:,\d{3})*(?:\.\d+)?(?:/\d+)?|\\[dt]?frac\{\d+\}\{\d+\}|[A-E]\b`;
/** What follows a value that is only a part of something longer. */
const GOES_ON = String.raw`[\w^!(_{]|[.,:]\d|[ $]*(?:[-+*/×÷·=<>^√π±−–](?![*>])|\\(?![)\]\\]|text|,|%| )|(?:times|plus|minus|divided|multiplied|over|squared|or|and \d+)\b|, ?-?\d)`;
const CALLS_IT_THE_ANSWER = String.raw`nswer(?: is| (?:should|must|would|will|might) be| seems to be|\**:)(?: (?:indeed|still|just|actually|definitely|probably|option|choice))*[\s:*$]{0,12}(?:\\\(\s?|\\\[\s?|\((?=[A-E]))?`;
/** The 1 that opens a list of steps is no answer. */
const STATED = new RegExp(
  String.raw`(?:${CALLS_IT_THE_ANSWER}(?!(?<=\n[ *]*)1[.)] )|boxed\{)(${VALUE})(?!${GOES_ON})`,
  "g",
);
/** "So D is the correct choice." */
const CHOSEN = /\b([A-E])\)? (?:is|must be|should be) (?:the )?(?:correct|right|answer)\b/g;
const SUPPOSED = /\b(?:if|whether|suppose|unless|not|neither)\b[^.,\n]*$/i;
const CONTINUES = new RegExp(GOES_ON, "y");
const LEADS_TO_RESULT =
  /(?:[=≈]|\\approx|\b(?:is|[Ii]t's|[Tt]hat's|are|be|equals|get|gives|gives us|total of)|boxed\{|####|```output)[\s:*$]*(?:\\[$([]\s*)?$/;
const PART_OF_A_NUMBER = /[\w./^{\\-]/;

export const isChoice = (value: string): boolean => /^[A-E]$/.test(value);

function startOfPart(text: string, at: number, gap: string): number {
  const before = at < gap.length ? -1 : text.lastIndexOf(gap, at - gap.length);
  return before < 0 ? 0 : before + gap.length;
}

/** Where the closing answer starts: after the thinking, or else at the line near the end that marks one. */
export function closingStart(response: string, paragraphGap: string): number | null {
  // Searching forwards is several times faster, and most responses have no such tag or only one.
  let thought = -1;
  for (let at = -1; (at = response.indexOf(THINKING_END, at + 1)) >= 0;) thought = at;
  // A model that is told not to think closes the tag at once, and an agent may go on to call a tool.
  if (thought < EMPTY_THINKING || response.includes("<tool_call>", thought)) thought = -1;
  const from = Math.max(0, (thought < 0 ? response.length : thought) - CLOSING_CHARACTERS);
  if (thought >= 0) {
    // R1 gives its answer under this heading just before it stops thinking.
    const heading = response.slice(from, thought).indexOf("**Final Answer");
    return heading < 0 ? thought : from + heading;
  }
  const mark = response.slice(from).search(ANSWER_MARK);
  if (mark < 0) return null;
  const line = startOfPart(response, from + mark, "\n");
  // A box on a line of its own belongs to the sentence that leads to it.
  return Math.max(from, response.startsWith("\\boxed", line) ? startOfPart(response, line, paragraphGap) : line);
}

/** The numbers and choices that the response calls its answer, in order. */
export function statedAnswers(response: string, withChoices: boolean): StatedAnswer[] {
  return [...response.matchAll(STATED), ...(withChoices ? response.matchAll(CHOSEN) : [])]
    .filter(({ index }) => !SUPPOSED.test(response.slice(Math.max(0, index - 40), index)))
    .map(({ 0: whole, 1: text = "", index }) => {
      const start = index + (whole.endsWith(text) ? whole.length - text.length : 0);
      return { start, end: start + text.length, text: plainValue(text) };
    })
    .sort((a, b) => a.start - b.start);
}

/** Without its unit, and with a fraction as prose writes it. */
function plainValue(text: string): string {
  if (!text.includes("\\")) return text;
  return text
    .replace(/(?<=^[\d.]+) ?(?:\\[, ] ?)?(?:\\text\{[^{}]*\}|\^\\circ|\\%)$|^\\\$/, "")
    .replace(/^\\[dt]?frac\{(\d+)\}\{(\d+)\}$/, "$1/$2");
}

/** The first place where a value is the result of something. Null if it is used before that, as a given would be. */
function firstResult(response: string, value: string): TextSpan | null {
  const isCommon = value.length < 3 || /^10+$/.test(value);
  for (let start = response.indexOf(value); start >= 0; start = response.indexOf(value, start + 1)) {
    const end = start + value.length;
    if (/\d/.test(response[start - 1] ?? "") || /^[.,]?\d/.test(response.slice(end, end + 2))) continue;
    const isResult = LEADS_TO_RESULT.test(response.slice(Math.max(0, start - 16), start));
    if (!isResult && PART_OF_A_NUMBER.test(response[start - 1] ?? "")) continue;
    CONTINUES.lastIndex = end;
    if (isResult && !CONTINUES.test(response)) return { start, end };
    if (isCommon || start < RESTATING_CHARACTERS) return null;
  }
  return null;
}

/** Null without a marked answer. One character turns up by chance, so it counts only where it is called the answer. */
export function firstAnswerIn(response: string, closing: number): FirstAnswer | null {
  const ending = response.slice(closing);
  const marked =
    lastBoxes(ending)?.text ??
    markedAnswer(ending, false) ??
    SHORT_ANSWER_LINE.exec(ending)?.[1] ??
    statedAnswers(ending, false).at(-1)?.text;
  const written = marked?.trim();
  if (!written) return null;
  const text = plainValue(written);
  const forms = text.length < 2 ? [] : text === written ? [text] : [text, written];
  const places: TextSpan[] = forms.flatMap((form) => firstResult(response, form) ?? []);
  const isResult = places.length > 0;
  if (!isResult) places.push(...statedAnswers(response, isChoice(text)).filter((one) => one.text === text));
  const last = ending.lastIndexOf(written);
  if (last >= 0) places.push({ start: closing + last, end: closing + last + written.length });
  const first = least(places, ({ start }) => start);
  return first ? { start: first.start, end: first.end, text, isResult } : null;
}
