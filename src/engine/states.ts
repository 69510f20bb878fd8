import type { Reporter } from "../common/reporter";
import { sum } from "../merci/statistics";
import type { Checkpoint } from "../model/checkpoint";
import { Decoder } from "../model/decoder";
import type { Tensor } from "../model/tensor";
import type { EncodedTrace } from "./encode";

export interface ResponseStates {
  trace: EncodedTrace;
  /** The state before the response's first token; null when there is no prompt. */
  promptState: Tensor | null;
  /** The hidden states of the response's tokens, from `start` on, a chunk at a time. */
  chunks: AsyncIterable<{ start: number; states: Tensor }>;
}

/** Runs the model over each response. A prompt is computed once, however far apart its traces stand. */
export async function* responseStates(
  checkpoint: Checkpoint,
  traces: readonly EncodedTrace[],
  stage: string,
  reporter: Reporter,
): AsyncGenerator<ResponseStates> {
  if (traces.length === 0) return;
  const byPrompt = new Map<string, EncodedTrace[]>();
  for (const trace of traces) {
    const key = trace.promptIds.join();
    if (!byPrompt.has(key)) byPrompt.set(key, []);
    byPrompt.get(key)!.push(trace);
  }
  const progress = { stage, done: 0, total: sum(traces.map(({ ids }) => ids.length)), unit: "tokens" };

  reporter.progress({ stage: `Loading ${checkpoint.identity.name}` });
  const decoder = await Decoder.load(checkpoint);
  try {
    reporter.progress({ ...progress });
    for (const sharing of byPrompt.values()) {
      const prefix = await decoder.runPrompt(sharing[0]!.promptIds);
      for (const trace of sharing) {
        const chunks = async function* (): ResponseStates["chunks"] {
          for await (const { hidden: states, cache } of decoder.prefill(prefix.cache, trace.ids)) {
            yield { start: cache.length - prefix.cache.length - states.dims[0]!, states };
            progress.done += states.dims[0]!;
            reporter.progress({ ...progress });
          }
        };
        yield { trace, promptState: prefix.lastHidden, chunks: chunks() };
      }
    }
  } finally {
    await decoder.release();
  }
}

/** One of each set of identical traces, less those that `isDone`. */
export function stillToDo(traces: readonly EncodedTrace[], isDone: (trace: EncodedTrace) => boolean): EncodedTrace[] {
  return [...new Map(traces.map((trace) => [trace.fingerprint, trace])).values()].filter((trace) => !isDone(trace));
}
