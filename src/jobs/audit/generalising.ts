/** Does a head recognise a phrase in another problem or in other words, and a new path to an answer? */
import { group, shuffler } from "d3-array";
import { seededRandom } from "../../common/random";
import { pathPairs } from "../../inspect/audit/paths";
import { choosePhrases, type Phrase, type SeenText } from "../../inspect/audit/phrases";
import type { Generalising } from "../../inspect/audit/report";
import { rankCorrelation } from "../../inspect/ranks";
import { traceBonus } from "../../merci/bonus";
import type { Settings } from "../../merci/settings";
import { known, mean } from "../../merci/statistics";
import type { AuditedTrace, Candidate, Candidates } from "./candidates";
import { specimenOf, type Measured, type Specimen } from "./measure";
import type { Probing } from "./probes";

/** Text is cheap, but a corpus may be of any size. */
const MOST_TEXTS = 3000;
const FEWEST = { phrases: 15, pairs: 6 };
const FIRST_LINE = /^\s*[^\n]{0,200}\S*/u;

export type Text = SeenText & { trace: AuditedTrace; candidate: Candidate };

/** All the traces of some prompts. */
export async function loadTexts({ seen, unseen }: Candidates, seed: number): Promise<Text[]> {
  const prompts = shuffler(seededRandom("texts", seed))([
    ...group([...seen, ...unseen], ({ prompt }) => prompt).values(),
  ]);
  const texts: Text[] = [];
  for (const candidate of prompts.flat().slice(0, MOST_TEXTS)) {
    const trace = await candidate.load();
    texts.push({
      ...candidate,
      trace,
      candidate,
      response: trace.pieces.filter((_, token) => trace.counted[token]).join(""),
    });
  }
  return texts;
}

/** Each phrase follows the first line of an answer to a problem that it was never seen in. */
async function phraseTest(
  phrases: readonly Pick<Phrase, "text" | "familiarity">[],
  hosts: readonly Text[],
  stage: string,
  { encoder, measure }: Probing,
): Promise<number | null> {
  const planted: { specimen: Specimen; phrase: (typeof phrases)[number] }[] = [];
  for (const { trace, response, candidate } of phrases.length < FEWEST.phrases ? [] : hosts) {
    for (const phrase of phrases) {
      const text = { group: "", prompt: trace.prompt, response: `${FIRST_LINE.exec(response)![0]}\n${phrase.text}` };
      const { encoded } = await encoder.encode({ trace: text, place: "" });
      if (encoded) planted.push({ specimen: specimenOf(encoded, candidate), phrase });
    }
  }
  if (planted.length === 0) return null;
  const measured = await measure(
    planted.map(({ specimen }) => specimen),
    stage,
  );
  const means = [...group(planted.entries(), ([, { phrase }]) => phrase)].map(([phrase, found]) => {
    const counts = found.flatMap(([at]) => {
      const { tokens, inverseCounts } = measured[at]!.measurement;
      return known(inverseCounts.slice(tokens.findLastIndex((token) => token.includes("\n")) + 1));
    });
    return { u: mean(counts), rarity: -phrase.familiarity };
  });
  return rankCorrelation(
    means.map(({ u }) => u),
    means.map(({ rarity }) => rarity),
  );
}

async function pathTest(
  texts: readonly Text[],
  { budget, measure }: Probing,
  settings: Settings,
): Promise<Pick<Generalising, "pairs" | "path_by_u" | "path_by_bonus">> {
  let tokens = 0;
  const pairs = pathPairs(texts).filter(
    (pair, at) => (tokens += pair[0].candidate.tokens + pair[1].candidate.tokens) <= budget || at < FEWEST.pairs,
  );
  if (pairs.length < FEWEST.pairs) return { pairs: 0, path_by_u: null, path_by_bonus: null };
  const measured = await measure(
    pairs.flat().map(({ trace, candidate }) => specimenOf(trace, candidate)),
    "Reading known and new paths",
  );
  const newIsHigher = (figure: (trace: Measured) => number): number =>
    mean(pairs.map((_, at) => (1 + Math.sign(figure(measured[2 * at + 1]!) - figure(measured[2 * at]!))) / 2));
  return {
    pairs: pairs.length,
    path_by_u: newIsHigher(({ measurement }) => mean(known(measurement.inverseCounts))),
    path_by_bonus: newIsHigher(({ measurement }) => traceBonus(measurement, settings).bonus),
  };
}

export async function testGeneralising(
  texts: readonly Text[],
  probing: Probing,
  settings: Settings,
): Promise<Generalising> {
  const firsts = [...group(texts, ({ prompt }) => prompt).values()].map(([first]) => first!);
  // Each host takes its prompt's phrases out of the test.
  const hosts = firsts.slice(0, Math.min(3, Math.ceil(firsts.length / 5)));
  const phrases = choosePhrases(
    texts,
    hosts.map(({ prompt }) => prompt),
  );
  const reworded = phrases.flatMap(({ reworded: text, familiarity }) => (text ? [{ text, familiarity }] : []));
  return {
    phrases: phrases.length,
    move: await phraseTest(phrases, hosts, "Reading phrases in other problems", probing),
    reworded: reworded.length,
    paraphrase: await phraseTest(reworded, hosts, "Reading phrases in other words", probing),
    ...(await pathTest(texts, probing, settings)),
  };
}
