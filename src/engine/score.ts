import { openHead } from "../cfn/counter";
import { UserError } from "../common/errors";
import { prepareOutput } from "../common/files";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { known, sum } from "../merci/statistics";
import { openCheckpoint, type Checkpoint } from "../model/checkpoint";
import { Journal } from "../runs/journal";
import { expandInputs, importTraces } from "../traces/import";
import { checkFits, encodeTraces, nameOf, type EncodedTrace, type Encoding } from "./encode";
import { measureInverseCounts, measureLikelihoods, type Measured, type Series } from "./measure";
import type { Jobs, ScoreRequest } from "./protocol";
import { backboneFor, runLine } from "./run-line";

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

export async function score(request: ScoreRequest, reporter: Reporter): Promise<Jobs["score"]["result"]> {
  const imported = await importTraces(request.inputs, request.layout ?? {}, reporter.warn);
  const head = openHead(request.head, request.activation);
  prepareOutput(request.out, [...expandInputs(request.inputs), request.head], request.force ?? false);
  const backbone = await backboneFor(request, head, reporter);
  const policy = request.policy === undefined ? null : await openCheckpoint(request.policy, reporter);
  const encodings = await encodeTraces(imported, backbone, reporter);
  const encoded = known(encodings.map((encoding) => encoding.encoded));
  const readable = policy ? await readableBy(policy, backbone, encodings, reporter) : new Set<EncodedTrace>();

  const journal = await Journal.open<Series[]>(request.out);
  const countsOf = await measureInverseCounts(encoded, backbone, head, journal, reporter);
  const likelihoodsOf: Measured | null = policy && (await measureLikelihoods([...readable], policy, journal, reporter));

  const lines = encodings.map((encoding) => {
    const { encoded } = encoding;
    const line = runLine(encoding, encoded && countsOf(encoded)[0]!, backbone, head);
    if (!line.tokens) reporter.warn(`${nameOf(encoding)} is not scored: ${line.merci?.unscored}.`);
    else if (policy && likelihoodsOf && readable.has(encoded!)) {
      const [logProbs, entropies] = likelihoodsOf(encoded!);
      line.merci = { ...line.merci, policy: policy.identity, log_probs: logProbs, entropies };
    }
    return line;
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
