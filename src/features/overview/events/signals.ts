/** What can be seen in one trace with no model. Its reward, answer and verdict are its outcome, which is decided apart. */
import { policyTextOf } from "../../../runs/episode";
import { hasOnlyIds, promptTextOf, type Trace } from "../../../rollouts/trace";
import { gramsOf } from "../overlap";
import { markersOf, type Markers } from "./format";
import { legibilityOf, type Legibility } from "./garbled";
import { hasLoop } from "./loops";

const REASONING_OPENS = /^\s*<(?:think|thinking|thought|reasoning)>/;
const REASONING_CLOSES = /<\/(?:think|thinking|thought|reasoning)>/;

export interface TraceSignals extends Legibility {
  /** The characters before the tag that closes the reasoning; null where there is no such tag. */
  reasoning: number | null;
  isEmpty: boolean;
  isLooping: boolean;
  markers: Markers;
}

/** Null where the file has token ids and no text. Pass `grams` if you have them already. */
export function signalsOf(trace: Trace, grams?: Int32Array | null): TraceSignals | null {
  if (hasOnlyIds(trace)) return null;
  const { response } = trace;
  const prompt = (): string => promptTextOf(trace);
  let isLooping = hasLoop(grams ?? gramsOf(response));
  let legibility = legibilityOf(response, prompt);
  // A tool's output may repeat itself or be in any script. Finding it takes time, so only suspects are looked at again.
  if (isLooping || legibility.isGarbled || legibility.isInOtherScript) {
    const own = policyTextOf(trace);
    if (own.length < response.length) [isLooping, legibility] = [hasLoop(gramsOf(own)), legibilityOf(own, prompt)];
  }
  const end = response.search(REASONING_CLOSES);
  return {
    isGarbled: legibility.isGarbled,
    isInOtherScript: legibility.isInOtherScript,
    reasoning: end < 0 ? null : response.slice(0, end).replace(REASONING_OPENS, "").trim().length,
    isEmpty: !/\S/.test(response),
    isLooping,
    markers: markersOf(response),
  };
}
