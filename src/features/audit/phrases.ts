/**
 * Phrases to try a head on, and how often it has met each. That is counted in the text alone, with no model, so the
 * test favours no kind of head.
 */
import { ascending, group, range, sort } from "d3-array";

/** The first four words of a sentence, which say what kind of step it is. */
const OPENING = /(?<=^|[.:?!>] ?|\n)\p{Lu}\p{Ll}*(?:'\p{Ll}+)?(?:,? [\p{L}']+){3}/gu;
const PHRASES = 60;
/** A test needs this many rare phrases, and as many widespread ones. */
export const FEWEST_PHRASES = 8;

/** Each word or phrase, and another way to say it. */
const REWORDINGS = new Map(
  `the=this,we=I,you=one,let's=we shall,let=allow,now=at this point,first=to begin,next=after that,then=afterwards
finally=in the end,so=hence,therefore=consequently,thus=accordingly,since=given that,because=seeing as,however=even so
if=provided,need to=must,have to=must,want to=aim to,can=could,will=shall,should=ought to,find=work out,determine=establish
calculate=compute,solve=resolve,use=apply,using=applying,get=obtain,gives=yields,give=yield,have=possess,has=holds,know=realise
see=observe,check=verify,consider=examine,start=commence,simplify=reduce,substitute=plug in,add=sum,subtract=take away
multiply=scale,divide=split,number=count,total=overall,answer=result,problem=question,equation=equality,expression=formula
value=amount,step=stage,means=implies,final=ultimate,all=every one of,each=every,both=the two,more=extra,left=remaining
is=would be,are=would be,was=had been,a=some,an=some,and=as well as,also=likewise,given=stated,which=that,in=within`
    .split(/[,\n]/)
    .map((pair) => pair.split("=") as [string, string]),
);
const REWORDED = new RegExp(`\\b(?:${[...REWORDINGS.keys()].join("|")})\\b(?!')`, "gi");

export interface SeenText {
  prompt: string;
  response: string;
  /** How often the head has seen it. */
  times: number;
}

export interface Phrase {
  text: string;
  /** Null where too little of it can be said another way. */
  reworded: string | null;
  /** In how many problems the head has seen it. */
  problems: number;
}

function reword(text: string): string | null {
  if ((text.match(REWORDED) ?? []).length < 2) return null;
  const changed = text.replace(REWORDED, (word) => REWORDINGS.get(word.toLowerCase())!);
  return changed[0]!.toUpperCase() + changed.slice(1);
}

/** Openings of sentences, spread as evenly as they can be from those of one problem to those of most. */
export function choosePhrases(texts: readonly SeenText[]): Phrase[] {
  const uses = texts.flatMap(({ prompt, response, times }) =>
    (response.match(OPENING) ?? []).map((text) => ({ text, prompt, times })),
  );
  const phrases = [...group(uses, ({ text }) => text)]
    .map(([text, own]) => ({ text, own, problems: new Set(own.map(({ prompt }) => prompt)).size }))
    // One that a single problem repeats is neither rare nor widespread.
    .filter(({ own, problems }) => problems > 1 || (own.length === 1 && own[0]!.times === 1))
    .map(({ text, problems }) => ({ text, problems, reworded: reword(text) }));
  const levels = [...group(phrases, ({ problems }) => Math.round(2 * Math.log2(problems))).values()];
  // With many levels, an even spread alone would have too few rare phrases that can be reworded.
  const rare = sort(
    phrases.filter(({ problems }) => problems === 1),
    ({ reworded }) => reworded === null,
  ).slice(0, FEWEST_PHRASES);
  return [...new Set([...rare, ...range(PHRASES).flatMap((turn) => levels.flatMap((level) => level[turn] ?? []))])]
    .slice(0, PHRASES)
    .sort((a, b) => ascending(a.problems, b.problems));
}
