import type { OpenHead } from "../cfn/counter";
import { DEVICE, PRECISION } from "../common/defaults";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { openCheckpoint, type Checkpoint } from "../model/checkpoint";
import { RUN_FORMAT_VERSION, type MerciInfo } from "../traces/merci-info";
import { promptFidelityOf, type Trace } from "../traces/trace";
import type { Encoding } from "./encode";
import type { Series } from "./measure";
import type { Instruments } from "./protocol";

/** What an earlier scoring of the same trace left, and that would be false of this one. */
const STALE_INFO = ["fitted_on", "policy", "log_probs", "entropies", "unscored"];

/** The backbone for a head, checked against it. */
export async function backboneFor(request: Instruments, head: OpenHead, reporter: Reporter): Promise<Checkpoint> {
  const source = request.model ?? head.fit?.backbone.name;
  if (source === undefined) throw new UserError(`${request.head} does not record its backbone. Pass --model.`);
  const backbone = await openCheckpoint(source, reporter);
  const { hidden } = backbone.architecture.shape;
  if (head.width !== hidden) {
    throw new UserError(
      `${request.head} takes states ${head.width} wide, and those of ${source} are ${hidden} wide. ` +
        "Choose the backbone that the head was trained on, or fit a head on this one.",
    );
  }
  if (head.fit && head.fit.backbone.fingerprint !== backbone.identity.fingerprint) {
    reporter.warn(
      `${request.head} was fitted on other weights (${head.fit.backbone.name}) than those of ${source}, ` +
        "so its counts may mean nothing. Choose that backbone, or fit a head on this one.",
    );
  }
  return backbone;
}

/** A trace with its measurement and with what made it. Without finite counts it is kept as unscored. */
export function runLine(
  { trace, encoded, refusal }: Encoding,
  counts: Series | null,
  backbone: Checkpoint,
  head: OpenHead,
): Trace {
  const { merci: earlier = {}, ...rest } = trace;
  const merci: MerciInfo = {
    ...Object.fromEntries(Object.entries(earlier).filter(([key]) => !STALE_INFO.includes(key))),
    version: RUN_FORMAT_VERSION,
    origin: "rescored",
    prompt: encoded?.fidelity ?? promptFidelityOf(trace),
    model: backbone.identity,
    tokenizer: backbone.tokenizer.fingerprint,
    head: { ...head.identity, coins: head.coins, offset: head.offset, visit_weight: head.fit?.visitWeight },
    device: DEVICE,
    precision: PRECISION,
  };
  const prompt = trace.prompt_ids ? (trace.prompt ?? encoded?.prompt) : (encoded?.prompt ?? trace.prompt);
  if (!encoded || !counts || counts.includes(null)) {
    const unscored = refusal ?? "the model or the head gives values that are not finite";
    return { ...rest, prompt, tokens: null, inverse_counts: null, merci: { ...merci, unscored } };
  }
  if (head.fit?.visited.has(encoded.fingerprint)) merci.fitted_on = true;
  const inverseCounts = counts.map((u, index) => (encoded.counted[index] ? u : null));
  return { ...rest, prompt, tokens: encoded.pieces, inverse_counts: inverseCounts, merci };
}
