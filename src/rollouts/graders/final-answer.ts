import { greatest } from "d3-array";

const BOX_OR_BRACE = /\\(?:boxed|fbox)\s*\{|\\.|[{}]/gs;
const DIGITS = String.raw`\d{1,3}(?:(?:,|\{,\}|,\\!)\d{3})+(?!\d)(?:\.\d+)?|\d+\.\d+|(?<![\w.])\.\d+|\d+`;
/** Taken whole, so that the 2 of a half or the 3 of a root is not mistaken for the answer. */
const LATEX = String.raw`\d*\s?\\(?:[dt]?frac\{[^{}]*\}\{[^{}]*\}|[dt]?frac\d\d|sqrt\{[^{}]*\}|pi\b)`;
const EXPONENT = String.raw`e[+-]?\d+\b|(?:\s?(?:\\times|\\cdot|×)\s?10)?\^\{?-?\d+\}?`;
/** A minus is a sign only where it cannot be a subtraction or a hyphen. */
const NUMBER = new RegExp(
  String.raw`(?:(?<![\w)])-\$?)?(?:${LATEX}|\d+ \d+/\d+|(?:${DIGITS})(?:/\d+|${EXPONENT})?(?:\\?%)?)`,
  "g",
);
/** The 2 of cm^2 or of x_2. */
const SCRIPT_OF_A_LETTER = /[\^_](?<=[a-z]\}?.)(?:\{\d+\}|\d+)/gi;

/** Only these may stand between the boxes of one answer. */
const BETWEEN_BOXES = /^(?:[\s$,]|\\[()[\],;]|\\q?quad|\\text\{|\}|\b(?:and|or)\b|\b[a-z] ?=)*$/;
/** A Markdown heading is no answer. */
const HASHES = /####[ \t]*(-?[$\\]?[\d.][^\n]*?)[ \t]*$(?<!\d\. .*)/gm;
const CHOICE = /\b(?:[Aa]nswer|[Oo]ption|[Cc]hoice)(?: is)?[\s:*$]*(?:\\\(\s*)?(?:\(([A-J])\)|([A-J])(?=[.)*$]|\s*$))/g;
const TUPLE = /[([](?:[^()[\],a-z]{1,20}, ?){1,5}[^()[\],a-z]{1,20}[)\]](?=\D*$)/i;
/** An answer tag may hold a whole sentence. */
const PROSE = /\b[a-z]{2,} +[a-z]{2,}\b/i;
/** "Answer: 34" or "**Final answer:** 34". In the middle of a line, a plain "answer:" may open a check. */
const ANSWER_LINE =
  /(?:(?<=^[ \t#*]{0,8})(?:answer|ANSWER)|\bAnswer|\b(?:[Ff]inal answer|FINAL ANSWER))\**[ \t]*:([^\n]*)/gm;
/** DAPO's grader reads only this much of a response's end. */
const FINAL_CHARACTERS = 300;
/** Numbers in a row at the very end: two with "or" between them, or any three. */
const GUESSES = /#(?:,? or (?:maybe |perhaps |possibly )?#|(?:[,;?] ?(?:maybe |perhaps )?#){2})\W*$/i;
/** A model may loop on boxes. */
const MAX_BOXES = 16;
/** The last number is looked for first in the paragraphs that hold this many. */
const LAST_CHARACTERS = 500;

interface Found {
  text: string;
  /** Where it ends in the response. */
  end: number;
}

function boxesIn(text: string): (Found & { start: number })[] {
  const open: { start: number; inside: number; depth: number }[] = [];
  const boxes: (Found & { start: number })[] = [];
  let depth = 0;
  const pattern = new RegExp(BOX_OR_BRACE);
  // Only the braces from the first box on matter. Backslashes before it may escape its own.
  let from = text.search(/\\(?:boxed|fbox)/);
  if (from < 0) return [];
  while (text[from - 1] === "\\") from--;
  pattern.lastIndex = from;
  for (const { 0: token, index } of text.matchAll(pattern)) {
    if (token === "}") {
      if (open.at(-1)?.depth !== --depth) continue;
      const { start, inside } = open.pop()!;
      if (start > (boxes.at(-1)?.start ?? -1)) boxes.push({ text: text.slice(inside, index), start, end: index + 1 });
    } else if (token === "{") depth++;
    else if (token.length > 2) open.push({ start: index, inside: index + token.length, depth: depth++ });
  }
  return boxes;
}

/** The last complete box, with those that are listed together with it. */
export function lastBoxes(text: string): Found | null {
  const boxes = boxesIn(text).slice(-MAX_BOXES);
  const isApart = ({ start }: (typeof boxes)[number], at: number): boolean => {
    const between = at > 0 ? text.slice(boxes[at - 1]!.end, start) : "";
    return between.length > 40 || !/,|and|or/.test(between) || !BETWEEN_BOXES.test(between);
  };
  const listed = boxes.slice(boxes.findLastIndex(isApart));
  return listed.length > 0
    ? { text: [...new Set(listed.map((box) => box.text))].join(", "), end: listed.at(-1)!.end }
    : null;
}

function lastMatch(text: string, pattern: RegExp): Found | null {
  const match = [...text.matchAll(pattern)].at(-1);
  return match ? { text: (match[1] ?? match[2]!).trim(), end: match.index + match[0].length } : null;
}

function lastNumber(text: string): string | null {
  const end = text.lastIndexOf("\n\n", text.length - LAST_CHARACTERS);
  return (end > 0 ? lastNumberIn(text.slice(end)) : null) ?? lastNumberIn(text);
}

function endsInGuesses(text: string): boolean {
  const ending = text.slice(-FINAL_CHARACTERS).replace(/\$|\\[()]|#/g, "");
  return !/[)\]}]\W*$/.test(ending) && GUESSES.test(ending.replace(NUMBER, "#"));
}

/** The last number of a text is its answer only if the writer stopped there, and on one number. */
function unmarkedAnswer(text: string, isCutOff: boolean): string | null {
  return isCutOff || endsInGuesses(text) ? null : lastNumber(text);
}

/** What the last "Answer:" line says. A sentence there yields to a box that follows it, or that it repeats. */
function answerLine(text: string, box: Found | null, isCutOff: boolean): Found | null {
  const line = text.includes(":") ? lastMatch(text, ANSWER_LINE) : null;
  if (!line || (isCutOff && line.end === text.length)) return null;
  const said = line.text.replace(/^[\s*]+|(?<![\s*.])[\s*.]+$/g, "");
  if (!/[\p{L}\p{N}]/u.test(said) || /\\(?:boxed|fbox)/.test(said)) return null;
  if (isValue(said)) return { text: said, end: text.length - line.end < FINAL_CHARACTERS ? Infinity : line.end };
  if (box && (box.end > line.end || said.includes(box.text))) return null;
  const number = unmarkedAnswer(said, false);
  return number === null ? null : { text: number, end: line.end };
}

/** As against a sentence, or the opening of something that goes on below. */
const isValue = (text: string): boolean => !PROSE.test(text) && !/:$|^\(?[A-J][).] /.test(text);

function lastNumberIn(text: string): string | null {
  const plain = text.replaceAll("−", "-").replace(SCRIPT_OF_A_LETTER, "");
  const tuple = TUPLE.exec(plain.slice(-400))?.[0];
  return (
    (tuple && /\d/.test(tuple) && !/^\(\D?\d{1,3}(?:,\d{3})+\)$/.test(tuple) ? tuple : null) ??
    plain.match(NUMBER)?.at(-1) ??
    null
  );
}

/** What is marked as the answer, the later mark before the earlier. As for DAPO, a final "Answer:" line beats any box. */
export function markedAnswer(text: string, isCutOff: boolean): string | null {
  const [opened, ...afterClosing] =
    text
      .split(/<answer>/i)
      .slice(1)
      .at(-1)
      ?.split(/<\/answer/i) ?? [];
  const tagged = opened?.trim();
  if (tagged && isCutOff && afterClosing.length === 0) return markedAnswer(tagged, true);
  if (tagged)
    return markedAnswer(tagged, false) ?? (PROSE.test(tagged) ? (unmarkedAnswer(tagged, false) ?? tagged) : tagged);
  const box = lastBoxes(text);
  const marks = [box, lastMatch(text, HASHES), lastMatch(text, CHOICE), answerLine(text, box, isCutOff)];
  return (
    greatest(
      marks.filter((mark) => mark !== null),
      ({ end }) => end,
    )?.text ?? null
  );
}

/** What follows finished thinking comes before anything inside it. Unmarked, the answer is the last number or tuple. */
export function finalAnswer(response: string, isCutOff = false): string | null {
  const said = response.split("</think>").at(-1)!;
  const answer = markedAnswer(said, isCutOff) ?? unmarkedAnswer(said, isCutOff);
  if (answer !== null || said === response || endsInGuesses(said)) return answer;
  return markedAnswer(response, isCutOff) ?? unmarkedAnswer(response, isCutOff);
}
