import { remedy } from "../common/remedies";
import type { Random } from "../common/random";
import type { Reporter } from "../common/reporter";
import { compact } from "../common/text";
import type { Shape } from "./architectures/structure";
import type { Checkpoint } from "./checkpoint";
import { Decoder } from "./decoder";
import { openRunner } from "./devices/choose";
import type { Device, DeviceOptions } from "./devices/options";
import { gigabytesCopied } from "./forward/cache";
import { MAX_BATCH } from "./forward/step";
import { sampleBatch, type Sample, type SamplingOptions } from "./sampling";
import { VocabularyProjection } from "./vocabulary";

/** One layer's keys for a whole batch are one allocation. */
const MAX_KEY_BYTES = 2 ** 29;

export interface Sampler {
  device: string;
  precision: string;
  /**
   * One answer for each stream of random numbers, within the model's context. After each token, `onStep` sees the
   * answers that have begun, which go on growing in place.
   */
  sample(
    promptIds: readonly number[],
    streams: readonly Random[],
    options: SamplingOptions,
    onStep?: (samples: readonly Sample[]) => void,
  ): Promise<Sample[]>;
  release(): Promise<void>;
}

/** A smaller copy is not worth a warning. */
const NOTABLE_GIGABYTES = 0.2;

/** The most that will be asked for. */
export interface Demand {
  prompts: number;
  groupSize: number;
  promptTokens: number;
  maxTokens: number;
}

function batchSizeFor({ kvHeads, headSize }: Shape, tokens: number): number {
  return Math.max(1, Math.min(MAX_BATCH, Math.floor(MAX_KEY_BYTES / (4 * kvHeads * headSize * tokens))));
}

function warnOfCopying(
  { architecture: { shape }, context }: Checkpoint,
  device: Device,
  demand: Demand,
  reporter: Reporter,
): void {
  const tokens = Math.min(context, demand.promptTokens + demand.maxTokens);
  const gigabytes = gigabytesCopied(shape, device, tokens * Math.min(demand.groupSize, batchSizeFor(shape, tokens)));
  if (gigabytes < NOTABLE_GIGABYTES) return;
  reporter.warn([
    `Sampling on ${device} is slow for long answers, because the key/value cache is copied to the GPU for every ` +
      `token: up to ${compact(gigabytes)} GB each time. To avoid that, serve the policy with vLLM or SGLang, and ` +
      "name the server with ",
    remedy("option", "server.sampling", "--server"),
    ".",
  ]);
}

export async function openSampler(
  checkpoint: Checkpoint,
  options: DeviceOptions,
  reporter: Reporter,
  demand?: Demand,
): Promise<Sampler> {
  const { shape } = checkpoint.architecture;
  const tokens = demand && demand.prompts * demand.groupSize * Math.min(checkpoint.context, demand.maxTokens);
  const decoder = new Decoder(await openRunner(checkpoint, options, reporter, { need: "whole", tokens }));
  if (demand) warnOfCopying(checkpoint, decoder.placement.device, demand, reporter);
  const projection = await VocabularyProjection.load(checkpoint, decoder.placement);
  return {
    ...decoder.placement,
    async sample(promptIds, streams, sampling, onStep = () => {}) {
      const maxTokens = Math.min(sampling.maxTokens, checkpoint.context - promptIds.length);
      const batchSize = batchSizeFor(shape, promptIds.length + maxTokens);
      const samples: Sample[] = [];
      while (samples.length < streams.length) {
        const batch = streams.slice(samples.length, samples.length + batchSize);
        const prefix = await decoder.runPrompt(promptIds);
        const report = (growing: readonly Sample[]): void => onStep([...samples, ...growing]);
        samples.push(
          ...(await sampleBatch({ decoder, projection }, prefix, batch, { ...sampling, maxTokens }, report)),
        );
      }
      return samples;
    },
    async release() {
      await Promise.all([decoder.release(), projection.release()]);
    },
  };
}
