import { UserError } from "../common/errors";
import type { Random } from "../common/random";
import { selectSequences, type Decoder, type Prefix } from "./decoder";
import { takeRows } from "./tensor";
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
  if (topP >= 1) return words;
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
  const words = nucleus(weights, total, topP);
  let remaining = random() * words.reduce((mass, word) => mass + weights[word]!, 0);
  return words.find((word) => (remaining -= weights[word]!) < 0) ?? best;
}

/** Continues one prompt once for each stream of random numbers, as one batch that finished answers leave. */
export async function sampleBatch(
  { decoder, projection }: { decoder: Decoder; projection: VocabularyProjection },
  prefix: Prefix,
  streams: readonly Random[],
  { temperature, topP, maxTokens, stopIds }: SamplingOptions,
  onStep: (tokensSoFar: number, samples: readonly Sample[]) => void = () => {},
): Promise<Sample[]> {
  const samples = streams.map((): Sample => ({ ids: [], finishReason: "length" }));
  let active = streams.map((_, index) => index);
  const copies = streams.map(() => 0);
  let cache = selectSequences(prefix.cache, copies);
  let hidden = takeRows(prefix.lastHidden!, copies);

  for (let length = 1; ; length++) {
    const logits = await projection.logits(hidden);
    const goingOn: number[] = [];
    active.forEach((index, row) => {
      const id = drawToken(logits[row]!, temperature, topP, streams[index]!);
      if (stopIds.has(id)) samples[index]!.finishReason = "stop";
      else {
        samples[index]!.ids.push(id);
        goingOn.push(row);
      }
    });
    onStep(length, samples);
    if (goingOn.length === 0 || length >= maxTokens) return samples;
    if (goingOn.length < active.length) cache = selectSequences(cache, goingOn);
    active = goingOn.map((row) => active[row]!);
    ({ hidden, cache } = await decoder.extend(
      cache,
      active.map((index) => samples[index]!.ids.slice(-1)),
    ));
  }
}
