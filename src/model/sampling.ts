import { range } from "d3-array";
import { UserError } from "../common/errors";
import type { Random } from "../common/random";
import { releaseCache, type Decoder, type Extended, type Prefix } from "./decoder";
import { largest, type VocabularyProjection } from "./vocabulary";

export interface SamplingOptions {
  /** 0 always takes the likeliest token. */
  temperature: number;
  topP: number;
  maxTokens: number;
  stopIds: ReadonlySet<number>;
}

export interface Sample {
  /** Without the stop token. */
  ids: number[];
  finishReason: "stop" | "length";
}

/** The fewest likeliest words whose weights reach `topP` of the total. */
function nucleus(weights: Float64Array, total: number, topP: number): number[] {
  // Words below this floor weigh less than 1 − topP even all together, so they need no sorting.
  const floor = ((1 - topP) * total) / weights.length;
  const words: number[] = [];
  for (let word = 0; word < weights.length; word++) if (weights[word]! >= floor) words.push(word);
  words.sort((a, b) => weights[b]! - weights[a]!);
  let count = 0;
  for (let mass = 0; count < words.length && mass < topP * total; count++) mass += weights[words[count]!]!;
  return words.slice(0, count);
}

export function drawToken(logits: Float32Array, temperature: number, topP: number, random: Random): number {
  const best = largest(logits);
  const weights = new Float64Array(logits.length);
  let total = 0;
  for (let word = 0; word < logits.length; word++) {
    total += weights[word] = Math.exp((logits[word]! - logits[best]!) / (temperature || 1));
  }
  if (!Number.isFinite(total)) throw new UserError("The policy gives logits that are not finite. Check its weights.");
  if (temperature === 0) return best;
  if (topP >= 1) {
    let remaining = random() * total;
    for (let word = 0; word < weights.length; word++) if ((remaining -= weights[word]!) < 0) return word;
    return best;
  }
  const words = nucleus(weights, total, topP);
  let remaining = random() * words.reduce((mass, word) => mass + weights[word]!, 0);
  return words.find((word) => (remaining -= weights[word]!) < 0) ?? best;
}

/** Runs a batch again from its prompt, once it has grown so long that the states of its earlier tokens change. */
async function runAgain(
  decoder: Decoder,
  promptIds: readonly number[],
  answers: readonly number[][],
): Promise<Extended> {
  const { length } = answers[0]!;
  const idsAt = (token: number): number[] => answers.map((ids) => ids[token]!);
  const { cache } = await decoder.runPrompt(promptIds, promptIds.length + length);
  let last = await decoder.extend(
    cache,
    answers.map(() => 0),
    idsAt(0),
  );
  for (let token = 1; token < length; token++)
    last = await decoder.extend(last.cache, range(answers.length), idsAt(token));
  return last;
}

/** Continues one prompt once for each stream of random numbers, as one batch that finished answers leave. */
export async function sampleBatch(
  { decoder, projection }: { decoder: Decoder; projection: VocabularyProjection },
  prefix: Prefix,
  streams: readonly Random[],
  { temperature, topP, maxTokens, stopIds }: SamplingOptions,
  onStep: (samples: readonly Sample[]) => void = () => {},
): Promise<Sample[]> {
  const samples = streams.map((): Sample => ({ ids: [], finishReason: "length" }));
  let active = range(streams.length);
  // Where each active answer stands in the batch that was last run. At first they all stand on the prompt.
  let rows = streams.map(() => 0);
  let { cache } = prefix;
  let hidden = prefix.lastHidden!;

  for (let length = 1; ; length++) {
    const logits = await projection.logits(hidden);
    const goesOn = active.map((answer, index) => {
      const id = drawToken(logits[rows[index]!]!, temperature, topP, streams[answer]!);
      if (stopIds.has(id)) samples[answer]!.finishReason = "stop";
      else samples[answer]!.ids.push(id);
      return !stopIds.has(id);
    });
    onStep(samples);
    active = active.filter((_, index) => goesOn[index]);
    if (active.length === 0 || length >= maxTokens) break;
    const answers = active.map((answer) => samples[answer]!.ids);
    if (decoder.suits(cache, cache.length + 1)) {
      const [sequences, ids] = [rows.filter((_, index) => goesOn[index]), answers.map((ids) => ids.at(-1)!)];
      ({ hidden, cache } = await decoder.extend(cache, sequences, ids));
    } else {
      releaseCache(cache);
      ({ hidden, cache } = await runAgain(decoder, prefix.ids, answers));
    }
    rows = range(active.length);
  }
  releaseCache(cache);
  return samples;
}
