import type { FitRecord } from "../../counters/head";
import type { OpenHead } from "../../counters/open";
import { RUN_FORMAT_VERSION, type MerciInfo } from "../../rollouts/merci-info";
import { promptFidelityOf, type Trace } from "../../rollouts/trace";
import type { Backbone } from "../backbone";
import type { Encoding } from "../encode";

/** What an earlier scoring of the same trace left, and that would be false of this one. */
const STALE_INFO = [
  "fitted_on",
  "policy",
  "log_probs",
  "entropies",
  "unscored",
  "shard",
  "trainer",
  "side",
  "held_out",
  "first_half",
  "nearest",
  "masked_by",
];

/** A number for each token; null where there is none, or where it is not finite. */
export type Series = (number | null)[];

export type Measured = [u: Series, firstHalf?: Series | null, nearest?: MerciInfo["nearest"] | null];

/** fp32 holds about seven digits, and more would only make run files longer. */
export function stored(value: number | undefined): number | null {
  return value !== undefined && Number.isFinite(value) ? Number(value.toPrecision(7)) : null;
}

/** What a trace was measured with. */
export interface Setup {
  backbone: Backbone;
  device: string;
  precision: string;
  head: Pick<OpenHead, "identity" | "coins" | "offset" | "details"> & {
    fit?: Pick<FitRecord, "visitWeight" | "visited"> | undefined;
  };
  /** The last step of this run that the head has counted. */
  afterStep?: number | undefined;
  origin: "rescored" | "replayed";
}

/** The trace with its prompt as the model reads it, and without what an earlier scoring left. */
export function unmeasured({ trace, encoded }: Encoding): Trace & { merci: MerciInfo } {
  const merci: MerciInfo = {
    ...Object.fromEntries(Object.entries(trace.merci ?? {}).filter(([key]) => !STALE_INFO.includes(key))),
    version: RUN_FORMAT_VERSION,
    prompt: encoded?.fidelity ?? promptFidelityOf(trace),
    ...(encoded?.mask && { mask: encoded.mask }),
    ...(encoded?.maskedBy && { masked_by: encoded.maskedBy }),
  };
  const prompt = trace.prompt_ids ? (trace.prompt ?? encoded?.prompt) : (encoded?.prompt ?? trace.prompt);
  return { ...trace, prompt, tokens: null, inverse_counts: null, merci };
}

/** A trace with its measurement and with what made it. Without finite counts it is kept as unscored. */
export function runLine(encoding: Encoding, measured: Measured | null, setup: Setup): Trace {
  const { backbone, head, device, precision, origin, afterStep } = setup;
  const { encoded, refusal } = encoding;
  const { merci: earlier, ...rest } = unmeasured(encoding);
  const merci: MerciInfo = {
    ...earlier,
    origin,
    model: backbone.identity,
    tokenizer: backbone.tokenizer.fingerprint,
    head: {
      ...head.identity,
      coins: head.coins,
      offset: head.offset,
      visit_weight: head.fit?.visitWeight,
      after_step: afterStep,
      ...head.details,
    },
    device,
    precision,
  };
  const [counts, firstHalf, nearest] = measured ?? [];
  if (!encoded || !counts || counts.some((u, token) => u === null && encoded.counted[token])) {
    const unscored = refusal ?? "the model or the head gives values that are not finite";
    return { ...rest, merci: { ...merci, unscored } };
  }
  if (head.fit?.visited.has(encoded.fingerprint)) merci.fitted_on = true;
  if (firstHalf) merci.first_half = firstHalf;
  if (nearest?.length) merci.nearest = nearest;
  const inverseCounts = counts.map((u, index) => (encoded.counted[index] ? u : null));
  return { ...rest, tokens: encoded.pieces, inverse_counts: inverseCounts, merci };
}
