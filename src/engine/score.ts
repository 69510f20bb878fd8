import { openHead, type OpenHead } from "../cfn/counter";
import { DEVICE, PRECISION } from "../common/defaults";
import { UserError } from "../common/errors";
import { prepareOutput } from "../common/files";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { known, sum } from "../merci/statistics";
import { openCheckpoint, type Checkpoint } from "../model/checkpoint";
import { Journal } from "../runs/journal";
import { expandInputs, importTraces } from "../traces/import";
import { promptFidelityOf, RUN_FORMAT_VERSION, type MerciInfo, type Trace } from "../traces/trace";
import { checkFits, encodeTraces, nameOf, type EncodedTrace, type Encoding } from "./encode";
import { measureInverseCounts, measureLikelihoods, type Measured, type Series } from "./measure";
import type { Jobs, ScoreRequest } from "./protocol";

/** What an earlier scoring of the same trace left, and that would be false of this one. */
const STALE_INFO = ["fitted_on", "policy", "log_probs", "entropies", "unscored"];

async function openBackbone(request: ScoreRequest, head: OpenHead, reporter: Reporter): Promise<Checkpoint> {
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

/** The traces that the policy can read token for token, as the backbone did. */
async function readableBy(
  policy: Checkpoint,
  backbone: Checkpoint,
  encodings: readonly Encoding[],
  reporter: Reporter,
): Promise<Set<EncodedTrace>> {
  const readable = new Set<EncodedTrace>();
  for (const encoding of encodings) {
    if (!encoding.encoded) continue;
    const ids = [...encoding.encoded.promptIds, ...encoding.encoded.ids];
    if ((await policy.tokenizer.decode(ids)) !== (await backbone.tokenizer.decode(ids))) {
      throw new UserError(
        `${policy.identity.name} and ${backbone.identity.name} tokenize ${nameOf(encoding)} differently, so ` +
          "log-probabilities would not line up with the tokens. Leave out --policy, or use a backbone of its family.",
      );
    }
    try {
      checkFits(ids, policy);
      readable.add(encoding.encoded);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      reporter.warn(`${nameOf(encoding)} gets no log-probabilities: ${error.message}.`);
    }
  }
  return readable;
}

function runLine(trace: Trace, fields: Partial<Trace>, info: MerciInfo): Trace {
  const { merci: earlier = {}, ...rest } = trace;
  const kept = Object.entries(earlier).filter(([key]) => !STALE_INFO.includes(key));
  return { ...rest, ...fields, merci: { ...Object.fromEntries(kept), ...info } };
}

function instrumentInfo(backbone: Checkpoint, { identity, coins, offset, fit }: OpenHead): MerciInfo {
  return {
    version: RUN_FORMAT_VERSION,
    origin: "rescored",
    model: backbone.identity,
    tokenizer: backbone.tokenizer.fingerprint,
    head: { ...identity, coins, offset, visit_weight: fit?.visitWeight },
    device: DEVICE,
    precision: PRECISION,
  };
}

export async function score(request: ScoreRequest, reporter: Reporter): Promise<Jobs["score"]["result"]> {
  const imported = await importTraces(request.inputs, request.layout ?? {}, reporter.warn);
  const head = openHead(request.head, request.activation);
  prepareOutput(request.out, [...expandInputs(request.inputs), request.head], request.force ?? false);
  const backbone = await openBackbone(request, head, reporter);
  const policy = request.policy === undefined ? null : await openCheckpoint(request.policy, reporter);
  const encodings = await encodeTraces(imported, backbone, reporter);
  const encoded = known(encodings.map((encoding) => encoding.encoded));
  const readable = policy ? await readableBy(policy, backbone, encodings, reporter) : new Set<EncodedTrace>();

  const journal = await Journal.open<Series[]>(request.out);
  const countsOf = await measureInverseCounts(encoded, backbone, head, journal, reporter);
  const likelihoodsOf: Measured | null = policy && (await measureLikelihoods([...readable], policy, journal, reporter));

  const info = instrumentInfo(backbone, head);
  const lines = encodings.map((encoding): Trace => {
    const { trace, encoded, refusal = "the model or the head gives values that are not finite" } = encoding;
    const counts = encoded && countsOf(encoded)[0]!;
    if (!encoded || !counts || counts.includes(null)) {
      reporter.warn(`${nameOf(encoding)} is not scored: ${refusal}.`);
      const unscored = { ...info, prompt: promptFidelityOf(trace), unscored: refusal };
      return runLine(trace, { tokens: null, inverse_counts: null }, unscored);
    }
    const [logProbs, entropies] = likelihoodsOf && readable.has(encoded) ? likelihoodsOf(encoded) : [];
    const inverseCounts = counts.map((u, index) => (encoded.counted[index] ? u : null));
    const prompt = trace.prompt_ids ? (trace.prompt ?? encoded.prompt) : encoded.prompt;
    return runLine(
      trace,
      { prompt, tokens: encoded.pieces, inverse_counts: inverseCounts },
      {
        ...info,
        prompt: encoded.fidelity,
        ...(head.fit?.visited.has(encoded.fingerprint) && { fitted_on: true }),
        ...(logProbs && { policy: policy?.identity, log_probs: logProbs, entropies }),
      },
    );
  });

  const fittedOn = lines.filter((line) => line.merci?.fitted_on).length;
  if (fittedOn > 0) {
    reporter.warn(
      `The head was fitted on ${fittedOn} of these ${counted(lines.length, "trace")}, so it has counted their states ` +
        "already and they look less novel. To see what is new, fit it on earlier rollouts.",
    );
  }
  await journal.finish(lines);
  return {
    traces: lines.length,
    unscored: lines.filter((line) => !line.tokens).length,
    tokens: sum(lines.map((line) => line.tokens?.length ?? 0)),
  };
}
