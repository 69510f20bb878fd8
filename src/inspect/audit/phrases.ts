/**
 * Phrases to try a head on, and how often it has met each. That is counted in the text alone, with no model, so the
 * test favours no kind of head.
 */
import { ascending, range } from "d3-array";
import { mean } from "../../merci/statistics";

const OPENING = /(?<=^|[.:?!] |\n)\p{Lu}\p{Ll}*(?:'\p{Ll}+)?(?:,? [\p{L}\d']+){6,8}/gu;
const PHRASES = 40;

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
  /** 0 for one that the head has not seen. */
  times: number;
}

export interface Phrase {
  text: string;
  /** Null where too little of it can be said another way. */
  reworded: string | null;
  /** The mean, over its runs of three words, of the log of how often the head has seen them. */
  familiarity: number;
}

function trigramsOf(text: string): string[] {
  const words =
    text
      .toLowerCase()
      .replace(/\d+/g, "0")
      .match(/[\p{L}\d']+/gu) ?? [];
  return range(2, words.length).map((at) => words.slice(at - 2, at + 1).join(" "));
}

function reword(text: string): string | null {
  const changed = text.replace(REWORDED, (word) => REWORDINGS.get(word.toLowerCase())!);
  const before = new Set(trigramsOf(text));
  return trigramsOf(changed).filter((one) => before.has(one)).length > 1
    ? null
    : changed[0]!.toUpperCase() + changed.slice(1);
}

/** Openings of sentences under other prompts than `hosts`, from the rarest to the most familiar. */
export function choosePhrases(texts: readonly SeenText[], hosts: readonly string[]): Phrase[] {
  const elsewhere = texts.filter(({ prompt }) => !hosts.includes(prompt));
  const counts = new Map<string, number>();
  for (const { response, times } of elsewhere) {
    for (const trigram of trigramsOf(response)) counts.set(trigram, (counts.get(trigram) ?? 0) + times);
  }
  const openingsOf = ({ response }: SeenText): string[] => response.match(OPENING) ?? [];
  const atHome = new Set(texts.filter(({ prompt }) => hosts.includes(prompt)).flatMap(openingsOf));
  const all = [...new Set(elsewhere.flatMap(openingsOf))]
    .filter((text) => !atHome.has(text))
    .map((text) => ({
      text,
      reworded: reword(text),
      familiarity: mean(trigramsOf(text).map((one) => Math.log1p(counts.get(one) ?? 0))),
    }))
    .sort((a, b) => ascending(a.familiarity, b.familiarity) || ascending(a.text, b.text));
  const rewordable = all.filter(({ reworded }) => reworded);
  const pool = rewordable.length >= PHRASES ? rewordable : all;
  const [least = 0, most = 0] = [pool[0]?.familiarity, pool.at(-1)?.familiarity];
  // Evenly by familiarity, since most phrases are rare.
  let next = 0;
  return range(PHRASES).flatMap((place) => {
    const wanted = least + ((most - least) * place) / PHRASES;
    const at = pool.findIndex(({ familiarity }, index) => index >= next && familiarity >= wanted);
    if (at < 0) return [];
    next = at + 1;
    return [pool[at]!];
  });
}
