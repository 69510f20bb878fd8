import { markOverlaps } from "../../method/noise/marks";
import type { TextSpan } from "../../method/noise/tags";
import type { GroupAnalysis, ScoredTrace } from "../../runs/analysis";

const WINDOW = 20;
/** Words with nothing but spaces and punctuation between them. */
const ROW_OF_WORDS = new RegExp(`(?<![a-z])(?:[a-z]{1,30}[ ,.;'\\n-]{1,3}){${WINDOW - 1},}[a-z]+`, "gi");
const WORD = /[a-z]+/gi;
const wordSet = (words: string): Set<string> => new Set(words.split(" "));
const SMALL_WORDS = wordSet(
  "the a an of to in on at by for with from as and or but so if then that this these it its is are was were be has have had not no we i you he she they can will let s t there each which what",
);
/** No English sentence has one of the first straight before one of the second. */
const [OPENERS, NEVER_AFTER] = [
  wordSet("the an of its"),
  wordSet("of to in is are and or we that with for by be have"),
];
const MOST = { smallWords: 2, familiarPairs: 2 };
const BROKEN_PAIRS = 2;
const ENGLISH_SHARE = 0.15;

const wordsOf = (text: string): string[] => text.toLowerCase().match(WORD) ?? [];
const pairsOf = (words: readonly string[]): string[] => words.slice(1).map((word, at) => `${words[at]} ${word}`);
const countIn = (flags: readonly boolean[], from: number): number =>
  flags.slice(from, from + WINDOW).filter(Boolean).length;

/** Stretches of words that do not read as English, and whose pairs of words stand in none of the other texts. */
export function findWordSalad(text: string, others: () => string[]): TextSpan[] {
  const spans: TextSpan[] = [];
  let familiar: { pairs: Set<string>; isEnglish: boolean } | undefined;
  const learn = (): NonNullable<typeof familiar> => {
    const texts = others().map(wordsOf);
    const isEnglish = texts.some(
      (words) => words.filter((word) => SMALL_WORDS.has(word)).length > ENGLISH_SHARE * words.length,
    );
    return { pairs: new Set(texts.flatMap(pairsOf)), isEnglish };
  };
  for (const { 0: row, index } of text.matchAll(ROW_OF_WORDS)) {
    const found = [...row.matchAll(WORD)];
    const words = found.map(([word]) => word.toLowerCase());
    const small = words.map((word) => SMALL_WORDS.has(word));
    const broken = found.map(({ 0: word, index: start }, at) => {
      const next = row[start + word.length] === " " ? words[at + 1] : undefined;
      return (
        next !== undefined && OPENERS.has(words[at]!) && (NEVER_AFTER.has(next) || (next === "the" && word !== "of"))
      );
    });
    let seen: boolean[] | undefined;
    for (let from = 0; from + WINDOW <= words.length; from++) {
      const isBroken = countIn(broken, from) >= BROKEN_PAIRS;
      if (!isBroken && countIn(small, from) > MOST.smallWords) continue;
      const { pairs, isEnglish } = (familiar ??= learn());
      seen ??= pairsOf(words).map((pair) => pairs.has(pair));
      // One word or phrase over and over is a loop, which has a rule of its own.
      const isVaried = new Set(words.slice(from, from + WINDOW)).size > WINDOW / 2;
      if (!isEnglish || !isVaried || (!isBroken && countIn(seen, from) > MOST.familiarPairs)) continue;
      const last = found[from + WINDOW - 1]!;
      const [start, end] = [index + found[from]!.index, index + last.index + last[0].length];
      if ((spans.at(-1)?.end ?? -1) >= start) spans.at(-1)!.end = end;
      else spans.push({ start, end });
    }
  }
  return spans;
}

export function looksLikeSalad(own: ScoredTrace, { traces }: GroupAnalysis): (TextSpan | undefined)[] {
  const { tokens, prompt } = own.measurement;
  const { response } = own.trace;
  const others = (): string[] => [
    prompt,
    ...traces.map(({ trace }) => trace.response).filter((other) => other !== response),
  ];
  return markOverlaps(tokens, findWordSalad(response, others));
}
