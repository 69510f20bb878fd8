import { firstTokensOf, releaseCache, type Cache, type Decoder } from "./decoder";
import { sharedLength } from "./forward/plan";
import type { StateSource, States } from "./state-source";

/** A loaded model that is given one text after another, each much like the last. */
export interface EditStateSource extends Pick<StateSource, "device" | "precision" | "release"> {
  /** The first `kept` tokens have the states that they had in the last text. `states` are those of the rest. */
  read(ids: readonly number[]): { kept: number; states: AsyncIterable<States> };
}

export function readingChanges(decoder: Decoder): EditStateSource {
  let last: { ids: readonly number[]; cache: Cache } = { ids: [], cache: decoder.emptyCache(0) };
  async function* statesFrom(ids: readonly number[], kept: number): AsyncGenerator<States> {
    last = { ids: ids.slice(0, kept), cache: firstTokensOf(last.cache, kept) };
    for await (const { hidden, middle, cache } of decoder.prefill(last.cache, ids.slice(kept))) {
      last = { ids: ids.slice(0, cache.length), cache };
      yield { chunks: [hidden], middle: middle && [middle] };
    }
  }
  return {
    ...decoder.placement,
    read(ids) {
      if (!decoder.suits(last.cache, ids.length)) {
        releaseCache(last.cache);
        last = { ids: [], cache: decoder.emptyCache(ids.length) };
      }
      const kept = sharedLength(ids, last.ids);
      return { kept, states: statesFrom(ids, kept) };
    },
    release() {
      releaseCache(last.cache);
      return decoder.release();
    },
  };
}

/** For a server or an ONNX export, whose cache is out of our reach. */
export function readingWholeTexts(stateSource: StateSource): EditStateSource {
  const statesOf = (ids: readonly number[]): AsyncIterable<States> =>
    stateSource.read([{ promptIds: [], ids }], () => {});
  const { device, precision } = stateSource;
  return {
    device,
    precision,
    read: (ids) => ({ kept: 0, states: statesOf(ids) }),
    release: () => stateSource.release(),
  };
}
