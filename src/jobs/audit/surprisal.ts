import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { openCheckpoint } from "../../model/checkpoint";
import { withContext } from "../../model/context";
import { openLocalStates } from "../../model/local-states";
import type { ResponseStates } from "../../model/state-source";
import { VocabularyProjection } from "../../model/vocabulary";
import type { Backbone } from "../backbone";
import { checkFits } from "../encode";
import type { AuditRequest } from "../protocol";
import { Meter } from "../workload";
import type { Measured, Specimen } from "./measure";

export interface Surprisals {
  model: string | null;
  of: Map<Specimen, (number | null)[]>;
}

/** Under the policy; without one, under the backbone, which is the policy that training started from. */
export async function surprisalsOf(
  traces: readonly Measured[],
  backbone: Backbone,
  request: AuditRequest,
  reporter: Reporter,
): Promise<Surprisals> {
  const of: Surprisals["of"] = new Map();
  if ("wordingOnly" in backbone) return { model: null, of };
  // A server gives states, and no weights to make logits from.
  if (request.policy === undefined && "unverified" in backbone) return { model: null, of };
  const policy = withContext(await openCheckpoint(request.policy ?? backbone.identity.name, reporter), request);
  const meter = new Meter("Reading the surprisal", traces.length, reporter);
  const specimens = traces.map(({ sequence }) => sequence);
  const isBackbone = policy.identity.fingerprint === backbone.identity.fingerprint;
  for (const { promptIds, ids } of isBackbone ? [] : specimens) {
    if ((await policy.tokenizer.decode(ids)) !== (await backbone.tokenizer.decode(ids))) {
      throw new UserError(
        `${policy.identity.name} and ${backbone.identity.name} have different tokenizers. Leave out --policy.`,
      );
    }
    checkFits([...promptIds, ...ids], policy);
  }
  const stateSource = isBackbone ? null : await openLocalStates(policy, request, reporter);
  const projection = await VocabularyProjection.load(policy, stateSource?.placement);
  const all: Iterable<ResponseStates<Specimen>> | AsyncIterable<ResponseStates<Specimen>> =
    stateSource?.read(specimens, meter.addTokens) ?? traces;
  for await (const states of all) {
    of.set(
      states.sequence,
      (await projection.along(states)).map((likelihood) => likelihood && -likelihood.logProb),
    );
    if (!stateSource) meter.addTokens(states.sequence.ids.length);
    meter.addTraces(1);
  }
  await Promise.all([projection.release(), stateSource?.release()]);
  return { model: policy.identity.name, of };
}
