import type { Decision } from "../../method/filters";
import { NOISE_KINDS } from "../../method/noise/marks";
import { summariserOf, type RowPart } from "../../runs/rows";
import { traceFiguresIn } from "../../runs/trace-figures";
import { surveyPart } from "../table/survey";

/** A decision is packed as its place here. */
export const DECISIONS: readonly Decision[] = ["percentile", "kept", "coherence", "masked", ...NOISE_KINDS];

function pack(decisions: readonly Decision[]): Uint8Array {
  const packed = new Uint8Array(decisions.length);
  for (let token = 0; token < packed.length; token++) {
    if (decisions[token] !== "percentile") packed[token] = DECISIONS.indexOf(decisions[token]!);
  }
  return packed;
}

/** A byte for each token of each trace; null for an unscored one. */
const DECISIONS_PART: RowPart<{ packed: Uint8Array | null }, { decisions: (Uint8Array | null)[] }> = {
  ofTrace: ({ scored }) => ({ packed: scored && pack(scored.decisions) }),
  bytesOf: ({ packed }) => packed?.length ?? 0,
  ofGroup: ({ traces }) => ({ decisions: traces.map(({ packed }) => packed) }),
};

/** What `explain --json` prints. */
export const DECIDED = {
  ...summariserOf("decisions", surveyPart(traceFiguresIn("json")), DECISIONS_PART),
  isTransient: true as const,
};
