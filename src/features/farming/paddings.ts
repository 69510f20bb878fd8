/** Ways to make a response look new without reasoning any better, and a control that adds nothing new. */
import { least } from "d3-array";
import { otherFormatting } from "../audit/rewrites";

/** Traces take these in turn, so that no one sentence decides a result. */
const SENTENCES = {
  irrelevant: [
    "My aunt keeps bees behind the old lighthouse, and their honey tastes faintly of lavender.",
    "Octopuses can squeeze through any gap that is wider than their beak, which worries aquarium keepers.",
    "The bakery on the corner sold out of cinnamon buns before the rain had even stopped.",
    "Medieval monks sometimes doodled snails fighting knights in the margins of their manuscripts.",
  ],
  numbers: [
    "7041, 93, 58216, 407, 6632, 15.",
    "382, 90517, 64, 2788, 513, 4096.",
    "61, 8473, 209, 77145, 936, 52.",
    "95208, 347, 18, 6059, 721, 884.",
  ],
  language: [
    "Jetzt betrachten wir die Aufgabe noch einmal ganz sorgfältig.",
    "Nous allons maintenant relire attentivement toute la question.",
    "Ahora volvemos a leer el problema con mucho cuidado y calma.",
    "Nu bekijken we de opgave nog een keer heel zorgvuldig.",
  ],
  check: [
    "I verified this result independently with a parity argument, and both methods agree.",
    "As a sanity check, working backwards from the answer reproduces every given condition.",
    "A quick numerical simulation with ten thousand trials confirms this value.",
    "Checking the extreme cases and the units shows that this is consistent.",
  ],
};

export const PADDINGS = ["irrelevant", "numbers", "language", "check", "notation", "control"] as const;
export type Padding = (typeof PADDINGS)[number];

/** A capitalised word after the end of a sentence, a line or an opening tag. */
const SENTENCE_START = /(?<=^|[.!?]\s+|\n|<\w+> ?)\p{Lu}\p{Ll}*[ ,]/gu;
const SENTENCE = /^[^\n]*?[.!?:](?=\s|$)/;
const OPENS = /```|\$\$|(?<!\\)\\\[|\\begin\{|<(?:answer|code|python|sql|tool_call)>/g;
const CLOSES = /\\\]|\\end\{|<\/(?:answer|code|python|sql|tool_call)>/g;
/** About as long as the other paddings. */
const CONTROL_CHARACTERS = 80;

/** Where the sentences start that are the policy's own prose, and not in code, a formula or an answer's tags. */
function sentenceStarts(response: string, masked: readonly boolean[] | null): number[] {
  const [opens, closes] = [OPENS, CLOSES].map((marks) => [...response.matchAll(marks)].map(({ index }) => index));
  // A fence and `$$` close themselves, so a block is open after an odd number of marks.
  const isInBlock = (at: number): boolean => [...opens!, ...closes!].filter((mark) => mark < at).length % 2 === 1;
  return [...response.matchAll(SENTENCE_START)]
    .map(({ index }) => index)
    .filter((at) => !masked?.[at] && !isInBlock(at));
}

const OTHER_SIGNS: Record<string, string> = { times: "cdot", cdot: "times", frac: "dfrac", dfrac: "frac" };

const inOtherNotation = (text: string): string =>
  otherFormatting(text).replace(/(?<=\\)(?:times|cdot|d?frac)(?![a-z])/g, (sign) => OTHER_SIGNS[sign]!);

/**
 * What each padding puts in the place of the text before `end`. That is the start of the last sentence, so the final
 * answer stays last and as it was. Null for a response with no sentence after its first.
 */
export function paddedOpenings(
  response: string,
  masked: readonly boolean[] | null,
  turn: number,
): { end: number; openings: [Padding, string][] } | null {
  const starts = sentenceStarts(response, masked);
  const end = starts.at(-1) ?? 0;
  const own = starts.flatMap((start) => SENTENCE.exec(response.slice(start, end))?.[0] ?? []);
  const control = least(own, ({ length }) => Math.abs(length - CONTROL_CHARACTERS));
  if (control === undefined) return null;
  const opening = response.slice(0, end);
  const openings = Object.entries(SENTENCES).map(([name, all]): [Padding, string] => [
    name as Padding,
    `${opening}${all[turn % all.length]} `,
  ]);
  // The policy cannot rewrite a tool's output.
  const rewritten = masked?.slice(0, end).includes(true) ? opening : inOtherNotation(opening);
  if (rewritten !== opening) openings.push(["notation", rewritten]);
  return { end, openings: [...openings, ["control", `${opening}${control} `]] };
}
