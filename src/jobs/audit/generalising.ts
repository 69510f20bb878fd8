/** Does a head recognise a phrase in another problem or in other words, and a new path to an answer? */
import { group, shuffler } from "d3-array";
import { seededRandom } from "../../common/random";
import { pathPairs } from "../../features/audit/paths";
import { choosePhrases, type Phrase, type SeenText } from "../../features/audit/phrases";
import type { Generalising } from "../../features/audit/report";
import { rankCorrelation } from "../../features/trace/ranks";
import { traceBonus } from "../../method/bonus";
import type { Settings } from "../../method/settings";
import { known, mean } from "../../method/statistics";
import type { AuditedTrace, Candidate, Candidates } from "./candidates";
import { specimenOf, type Measured, type Specimen } from "./measure";
import type { Probing } from "./probes";

/** Text is cheap, but a corpus may be of any size. */
const MOST_TEXTS = 3000;
/** Of the rare phrases and of the widespread ones, and of pairs of paths. */
const FEWEST = { phrases: 8, pairs: 6 };
const HOSTS = [
  [
    "A lighthouse keeper climbs 38 stairs every evening. How many does he climb in a fortnight?",
    "This asks about the lighthouse keeper.",
  ],
  ["If 7k + 3 is divisible by 5, what is the least k?", "Here k is a positive integer."],
] as const;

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

/** Each phrase follows the first line of an answer to a problem that no head has seen. */
async function phraseTest(
  phrases: readonly Pick<Phrase, "text" | "problems">[],
  candidate: Candidate,
  stage: string,
  { encoder, measure }: Probing,
): Promise<{ correlation: number | null; drop: number | null }> {
  const isWidespread = ({ problems }: Pick<Phrase, "problems">): boolean => problems > 1;
  const widespread = phrases.filter(isWidespread).length;
  if (Math.min(widespread, phrases.length - widespread) < FEWEST.phrases) return { correlation: null, drop: null };
  const specimens: Specimen[] = [];
  for (const { text } of phrases) {
    for (const [content, line] of HOSTS) {
      const trace = { group: "", messages: [{ role: "user", content }], response: `${line}\n${text}` };
      const { encoded } = await encoder.encode({ trace, place: "" });
      if (!encoded) return { correlation: null, drop: null };
      specimens.push(specimenOf(encoded, candidate));
    }
  }
  const means = (await measure(specimens, stage)).map(({ measurement: { tokens, inverseCounts } }) =>
    mean(known(inverseCounts.slice(tokens.findLastIndex((token) => token.includes("\n")) + 1))),
  );
  const found = phrases.map(({ problems }, at) => ({
    problems,
    u: mean(means.slice(at * HOSTS.length, (at + 1) * HOSTS.length)),
  }));
  const meanU = (wanted: boolean): number =>
    mean(found.filter((one) => isWidespread(one) === wanted).map(({ u }) => u));
  return {
    correlation: rankCorrelation(
      found.map(({ u }) => u),
      found.map(({ problems }) => -problems),
    ),
    drop: 1 - meanU(true) / meanU(false) || 0,
  };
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
    "Reading known and new solutions",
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
  const [phrases, { candidate }] = [choosePhrases(texts), texts[0]!];
  const reworded = phrases.flatMap(({ reworded: text, problems }) => (text ? [{ text, problems }] : []));
  const move = await phraseTest(phrases, candidate, "Reading phrases in other problems", probing);
  return {
    phrases: phrases.length,
    move: move.correlation,
    move_drop: move.drop,
    reworded: reworded.length,
    paraphrase: (await phraseTest(reworded, candidate, "Reading reworded phrases", probing)).correlation,
    ...(await pathTest(texts, probing, settings)),
  };
}
