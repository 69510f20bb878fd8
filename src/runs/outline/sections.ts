/** Cuts a response into sections, by the words that open and close its paragraphs. */
import { closingStart, firstAnswerIn, type FirstAnswer } from "./answers";
import type { SectionKind } from "./kinds";

export type { SectionKind };

/** Its `start` and `end` are positions in the response. */
export interface Section {
  start: number;
  end: number;
  kind: SectionKind;
}

export interface Outline {
  /** In order, without gaps. Two checks in a row are two sections. An empty response has none. */
  sections: Section[];
  /** Where the response first reaches the answer that it ends with. Null if it marks none. */
  firstAnswer: FirstAnswer | null;
}

const INTENDS = String.raw`(?:[Ll]et(?: me|'s| us)|I(?: should| need to| will|'ll)|\b[Tt]o|[Mm]aybe) (?:just |also |quickly |now )?`;
// Each cue starts at a rare word and looks back from there, since every trace of a run is searched for them.
const CHECK = [
  String.raw`check(?:(?<=${INTENDS}(?:double[- ]|cross[- ]|re-?)check|[Ss]anity check)|ing(?<=[Dd]ouble-checking)| (?<=${INTENDS}check )(?:again|that|this|my|it|once)\b)`,
  String.raw`erif(?:y(?<=${INTENDS}(?:cross[- ])?verify)|(?<=Verif)(?:ication|ying|y)\b)`,
  String.raw`confirm(?<=${INTENDS}confirm)`,
  String.raw`ke sure(?<=${INTENDS}make sure)`,
].join("|");
const WAY = String.raw` (?:way|approach|method|idea|strategy|angle)\b`;
const OTHER_WAY = String.raw`lternative(?:(?<=Alternative)|${WAY})|nother${WAY}|fferent${WAY}`;
const CUE = new RegExp(`(${OTHER_WAY})|${CHECK}`, "g");
/** "Maybe I made a mistake" is a doubt, and no new idea. */
const GUESS =
  /(?:(?:But wait|Wait|Hmm|But|Or),? )*(?:[Mm]aybe|[Pp]erhaps|[Ww]hat if|Is there)\b(?! I(?: made| mis| messed|'m| am| was))/y;
const AFTER_A_COLON = /(?<=: ?\n\n?)/y;
const DOUBT = /(?:But|Wait|Hold on|Hmm)\b/y;
const MOVES_ON = /(?:(?:So|Okay|Alright),? )?(?:[Nn]ow|Next|Moving on|Finally|Similarly)\b/y;

/** A cue this near a paragraph's start is about that paragraph, and one this near its end is about the next. */
const CUE_REACH = 100;
/** Nothing marks the end of a detour, so it takes in the paragraphs that start within this many characters of its cue. */
const DETOUR_CHARACTERS = 400;
/** A cue that follows another so soon only repeats it. */
const SHORTEST_SECTION = 200;
/** A first paragraph that is shorter than this is a tag or a heading. */
const OPENING_TAG = 20;

interface Paragraph {
  start: number;
  end: number;
  /** What its own opening, or the end of the paragraph before it, announces. */
  cue: SectionKind | null;
}

function paragraphsOf(text: string, gap: string): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  CUE.lastIndex = 0;
  let match = CUE.exec(text);
  let announced: SectionKind | null = null;
  for (let start = 0, end; start < text.length; start = end) {
    const found = text.indexOf(gap, start);
    end = found < 0 ? text.length : found + gap.length;
    while (text[end] === "\n") end++;
    const before: SectionKind | null = announced;
    let own: SectionKind | null = null;
    for (announced = null; match && match.index < end; match = CUE.exec(text)) {
      const kind = match[1] ? "other-way" : "check";
      if (match.index - start < CUE_REACH) own ??= kind;
      else if (end - match.index < CUE_REACH) announced = kind;
    }
    paragraphs.push({ start, end, cue: own ?? before });
  }
  return paragraphs;
}

function opensWith(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

/** Once the answer is `reached`, there is nothing left to solve, so a doubt or a finished detour leads to checking. */
function sectionsBefore(text: string, gap: string, reached: number): Section[] {
  const sections: Section[] = [];
  let detourEnd = 0;
  for (const { start, end, cue } of paragraphsOf(text, gap)) {
    const last = sections.at(-1);
    const isReached = start >= reached;
    let kind: SectionKind;
    // An opening has nothing to check or to turn away from.
    if (!last || start < OPENING_TAG) kind = "solve";
    else if (cue) [kind, detourEnd] = [cue, start + DETOUR_CHARACTERS];
    else if (opensWith(AFTER_A_COLON, text, start)) kind = last.kind;
    else if (opensWith(GUESS, text, start)) kind = "other-way";
    else if (isReached && opensWith(DOUBT, text, start)) kind = "check";
    else if (last.kind === "solve" || (!isReached && opensWith(MOVES_ON, text, start))) kind = "solve";
    else kind = start <= detourEnd ? last.kind : isReached ? "check" : "solve";
    if (last?.kind === kind && (!cue || start - last.start < SHORTEST_SECTION)) last.end = end;
    else sections.push({ start, end, kind });
  }
  return sections;
}

export function outlineOf(response: string): Outline {
  const gap = response.includes("\n\n") ? "\n\n" : "\n";
  const closing = closingStart(response, gap);
  if (closing === null) return { sections: sectionsBefore(response, gap, Infinity), firstAnswer: null };
  const firstAnswer = firstAnswerIn(response, closing);
  const sections = sectionsBefore(response.slice(0, closing), gap, firstAnswer?.end ?? Infinity);
  sections.push({ start: closing, end: response.length, kind: "answer" });
  return { sections, firstAnswer };
}

export const sectionsOf = (response: string): Section[] => outlineOf(response).sections;
