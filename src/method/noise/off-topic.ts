/** Sentences that share next to no words with the prompt, or with anything that leads back to it. */
import type { TextSpan } from "./tags";
import { COMMON_WORDS, SUBJECT_WORDS } from "./vocabulary";

export interface OffTopicSentence extends TextSpan {
  /** How many different terms it is judged by, and how many of them are foreign to the topic. */
  terms: number;
  foreign: number;
}

/** With fewer foreign terms, a sentence is too short to judge. */
const FEWEST_FOREIGN = 3;
/** One term of the topic makes up for this many foreign ones. */
const FOREIGN_PER_SHARED = 3;
/** This many numbers are a list of cases if they fall at no more than one step in five. */
const SHORTEST_LIST = 8;

const SENTENCE = /[^ \t\r\n][^\n]*?(?:[.!?]["')*]*(?=[ \t\r\n])|[。！？।؟។]|(?=\n)|$)/gu;
const MARKUP = /\*\*|<\/?[a-z_]+>/g;
/** Scripts in which spaces do not set off short words. Each of their letters is a term. */
const UNSPACED = String.raw`[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]`;
const SIGN = String.raw`\\[a-z]+|\\[(\[]|\$(?=[a-z])|[=+*/^<>×÷≤≥≈−]| - `;
const TERM = new RegExp(String.raw`(${SIGN})|([0-9]+)|(?:(?!${UNSPACED})[\p{L}\p{M}]){3,}|(?=\p{L})${UNSPACED}`, "gu");

const stemOf = (word: string): string =>
  /^.{0,6}/u.exec(word.replace(/(?<=...)(?:ing|ed|es|e|(?<=....)ly|s)$/u, ""))![0];

const COMMON = new Set(COMMON_WORDS.map(stemOf));
const SUBJECT = SUBJECT_WORDS.map(stemOf);

function isList(numbers: readonly string[]): boolean {
  const falls = numbers.filter((number, at) => Number(number) < Number(numbers[at - 1])).length;
  return numbers.length >= SHORTEST_LIST && 5 * falls < numbers.length;
}

/** `judged` leaves out the numbers of a formula or a list, since working something out makes new ones. */
function termsOf(text: string): { all: string[]; judged: string[]; signs: number } {
  const [words, signs] = [new Set<string>(), new Set<string>()];
  const numbers: string[] = [];
  for (const [term, sign, number] of text.toLowerCase().replace(MARKUP, " ").matchAll(TERM)) {
    if (sign) signs.add(term);
    else if (number) numbers.push(term);
    else words.add(stemOf(term));
  }
  const telling = [...words].filter((word) => !COMMON.has(word));
  const all = [...telling, ...new Set(numbers)];
  return { all, judged: signs.size > 0 || isList(numbers) ? telling : all, signs: signs.size };
}

function sentencesOutside(blocks: readonly TextSpan[], response: string): TextSpan[] {
  const sentences: TextSpan[] = [];
  let from = 0;
  for (const { start, end } of [...blocks.toSorted((a, b) => a.start - b.start), { start: response.length, end: 0 }]) {
    for (const { 0: text, index } of response.slice(from, start).matchAll(SENTENCE)) {
      sentences.push({ start: from + index, end: from + index + text.length });
    }
    from = Math.max(from, end);
  }
  return sentences;
}

const fits = ({ terms, foreign }: OffTopicSentence): boolean =>
  foreign < FEWEST_FOREIGN || foreign <= FOREIGN_PER_SHARED * (terms - foreign);

/**
 * The topic starts as the terms of the prompt and of `blocks`, which are code and tool output, and takes in those of
 * each sentence that fits it. So irrelevant sentences cannot vouch for each other. `blocks` are never marked.
 */
export function findOffTopic(response: string, prompt: string, blocks: readonly TextSpan[]): OffTopicSentence[] {
  const given = [prompt, ...blocks.map(({ start, end }) => response.slice(start, end))];
  const topic = new Set([...SUBJECT, ...termsOf(given.join("\n")).all]);
  const strays = new Map<OffTopicSentence, string[]>();
  const holders = new Map<string, OffTopicSentence[]>();
  const admit = (sentence: OffTopicSentence): void => {
    for (const term of strays.get(sentence) ?? []) topic.add(term);
    strays.delete(sentence);
  };
  for (const [place, span] of sentencesOutside(blocks, response).entries()) {
    const { all, judged, signs } = termsOf(response.slice(span.start, span.end));
    const sentence = { ...span, terms: judged.length + signs, foreign: judged.length };
    strays.set(sentence, all);
    for (const term of judged) (holders.get(term) ?? holders.set(term, []).get(term)!).push(sentence);
    // A file may have no prompts, and then the first sentence stands in.
    if (fits(sentence) || (place === 0 && prompt === "")) admit(sentence);
  }
  // A set's iterator also visits what is added on the way.
  for (const term of topic) {
    for (const sentence of holders.get(term) ?? []) {
      sentence.foreign--;
      if (fits(sentence)) admit(sentence);
    }
  }
  return [...strays.keys()];
}
