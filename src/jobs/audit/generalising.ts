/** Does a head recognise a phrase in another problem or in other words? */
import { group, shuffler } from "d3-array";
import { seededRandom } from "../../common/random";
import { choosePhrases, FEWEST_PHRASES, type Phrase, type SeenText } from "../../features/audit/phrases";
import type { Generalising } from "../../features/audit/report";
import { rankCorrelation } from "../../features/trace/ranks";
import { known, mean } from "../../method/statistics";
import type { Candidate } from "./candidates";
import { specimenOf, type Specimen } from "./measure";
import type { Probing } from "./probes";

/** Text is cheap, but a corpus may be of any size. */
const MOST_TEXTS = 3000;
const HOSTS = [
  [
    "A lighthouse keeper climbs 38 stairs every evening. How many does he climb in a fortnight?",
    "This asks about the lighthouse keeper.",
  ],
  ["If 7k + 3 is divisible by 5, what is the least k?", "Here k is a positive integer."],
] as const;

export type Text = SeenText & { candidate: Candidate };

/** All the traces of some prompts. */
export async function loadTexts(seen: readonly Candidate[], seed: number): Promise<Text[]> {
  const prompts = shuffler(seededRandom("texts", seed))([...group(seen, ({ prompt }) => prompt).values()]);
  const texts: Text[] = [];
  for (const candidate of prompts.flat().slice(0, MOST_TEXTS)) {
    const { pieces, counted } = await candidate.load();
    texts.push({ ...candidate, candidate, response: pieces.filter((_, token) => counted[token]).join("") });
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
  if (Math.min(widespread, phrases.length - widespread) < FEWEST_PHRASES) return { correlation: null, drop: null };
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

export async function testGeneralising(texts: readonly Text[], probing: Probing): Promise<Generalising> {
  const [phrases, { candidate }] = [choosePhrases(texts), texts[0]!];
  const reworded = phrases.flatMap(({ reworded: text, problems }) => (text ? [{ text, problems }] : []));
  const move = await phraseTest(phrases, candidate, "Reading phrases in other problems", probing);
  return {
    phrases: phrases.length,
    move: move.correlation,
    move_drop: move.drop,
    reworded: reworded.length,
    paraphrase: (await phraseTest(reworded, candidate, "Reading reworded phrases", probing)).correlation,
  };
}
