export type ProbeName = "numbers" | "names" | "formatting" | "unseen-solution" | "seen-solution";

/** A chat template's own tokens, and the numbers of steps, are no part of the problem. */
const PROTECTED = /(<[|｜][^<>\n]+[|｜]>|\[\/?INST\]|<\/?s>|^\W{0,6}(?:Step )?\d+[.:)](?!\d))/gm;
/** No digit stays itself but 0, which keeps round numbers round. */
const DIGITS = "0479183256";
/** "a" and "I" are words, "e" and "i" are constants, and "d", "f" and "s" are seldom variables. */
const LETTERS = "xyznkmbctrpqABCDPQ";
const SWAPPED = "uvwjhlgzqpkmKLMNUV";
const LONE_LETTER = new RegExp(`(?<![\\p{L}\\\\'’_.])[${LETTERS}](?![\\p{L}'’]|\\.\\p{L}|(?<=A) \\p{Ll}{2})`, "gu");

function outsideProtected(text: string, rewrite: (part: string) => string): string {
  return text
    .split(PROTECTED)
    .map((part, index) => (index % 2 === 0 ? rewrite(part) : part))
    .join("");
}

function otherNumbers(text: string): string {
  return text.replace(/\d/g, (digit) => DIGITS[Number(digit)]!);
}

function otherNames(text: string): string {
  return text
    .replace(/(?<!\\)\b[a-z]{2,}(?:_[a-z]{2,})+\b/g, (name) => name.split("_").reverse().join("_"))
    .replace(LONE_LETTER, (letter) => SWAPPED[LETTERS.indexOf(letter)]!);
}

/** Each habit becomes its opposite: maths delimiters, bold, spaces around operators, and blank lines. */
export function otherFormatting(text: string): string {
  return text
    .replace(/\\[()]/g, "$")
    .replace(/\\[[\]]/g, "$$$$")
    .replaceAll("**", "")
    .replace(/(?<=[\w)])( ?)([=+*/])\1(?=[\w(])/g, (_, space: string, sign: string) => (space ? sign : ` ${sign} `))
    .replace(/\n+/g, (breaks) => (breaks.length > 1 ? "\n" : "\n\n"));
}

export interface Text {
  prompt: string;
  response: string;
}

function inBoth(rewrite: (part: string) => string): (text: Text) => Text {
  return ({ prompt, response }) => ({
    prompt: outsideProtected(prompt, rewrite),
    response: outsideProtected(response, rewrite),
  });
}

/** Changes that leave the reasoning as it is. Numbers and names change in the prompt too, so that the two agree. */
export const REWRITES: [ProbeName, (text: Text) => Text][] = [
  ["numbers", inBoth(otherNumbers)],
  ["names", inBoth(otherNames)],
  ["formatting", ({ prompt, response }) => ({ prompt, response: otherFormatting(response) })],
];
