import { DEVICE, PRECISION } from "../common/defaults";
import type { Reporter } from "../common/reporter";
import type { Checkpoint } from "./checkpoint";
import { Decoder } from "./decoder";
import type { DeviceOptions } from "./devices/options";
import type { StateReader } from "./state-reader";
import type { Tensor } from "./tensor";

/** Runs a checkpoint on this machine. A prompt is computed once, however far apart its responses stand. */
export async function openLocalReader(
  checkpoint: Checkpoint,
  { device = "auto" }: DeviceOptions,
  reporter: Reporter,
): Promise<StateReader> {
  reporter.progress({ stage: `Loading ${checkpoint.identity.name}` });
  const decoder = await Decoder.load(checkpoint);
  return {
    device: device === "auto" ? DEVICE : device,
    precision: PRECISION,
    batchTokens: 16_384,
    async *read(sequences, onTokens, isDone = () => false) {
      const todo = sequences.filter((sequence) => !isDone(sequence));
      for (const prompt of new Set(todo.map(({ promptIds }) => promptIds.join()))) {
        const sharing = todo.filter(({ promptIds }) => promptIds.join() === prompt);
        const prefix = await decoder.runPrompt(sharing[0]!.promptIds);
        for (const sequence of sharing) {
          const chunks: Tensor[] = [];
          for await (const { hidden } of decoder.prefill(prefix.cache, sequence.ids)) {
            chunks.push(hidden);
            onTokens(hidden.dims[0]!);
          }
          yield { sequence, promptState: prefix.lastHidden, chunks };
        }
      }
    },
    release: () => decoder.release(),
  };
}
