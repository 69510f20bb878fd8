import type { HeadChoice } from "../counters/head";
import { openHead } from "../counters/open";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { openCheckpoint } from "../model/checkpoint";
import type { ModelDescription } from "../model/description";
import { withContext } from "../model/context";
import { openLocalStates } from "../model/local-states";
import type { ResponseStates, StateSource } from "../model/state-source";
import { VocabularyProjection } from "../model/vocabulary";
import type { Trace } from "../rollouts/trace";
import type { TokenDifference } from "../features/trace/difference";
import { openBackbone, type WordReader } from "./backbone";
import { Encoder, type EncodedTrace } from "./encode";
import { backboneNameFor, checkPair } from "./head-and-backbone";
import type { DifferenceRequest } from "./protocol";
import { measureTrace } from "./scoring/measure";
import type { Series } from "./scoring/run-line";
import { countedStates } from "./read-visits";
import { Meter } from "./workload";

interface Reading {
  name: string;
  pieces: string[];
  values: Series;
}

async function statesOf(
  trace: Trace,
  model: ModelDescription | WordReader,
  load: () => Promise<StateSource>,
  reporter: Reporter,
): Promise<ResponseStates<EncodedTrace>> {
  const { name } = model.identity;
  const encoder = new Encoder(model, "", { ...reporter, warn: () => {} });
  const { encoded, refusal } = await encoder.encode({ trace, place: "" });
  if (!encoded) throw new UserError(`${name} cannot read this trace: ${refusal}.`);
  const stateSource = await load();
  const all = [];
  for await (const states of stateSource.read([encoded], new Meter(`Reading with ${name}`, 1, reporter).addTokens)) {
    all.push(states);
  }
  await stateSource.release();
  return all[0]!;
}

function readingOf(name: string, { pieces, counted }: EncodedTrace, values: readonly (number | null)[]): Reading {
  return { name, pieces, values: values.map((value, at) => (counted[at] && Number.isFinite(value) ? value : null)) };
}

async function logProbs(name: string, request: DifferenceRequest, reporter: Reporter): Promise<Reading> {
  const policy = withContext(await openCheckpoint(name, reporter), request);
  const states = await statesOf(request.trace, policy, () => openLocalStates(policy, request, reporter), reporter);
  const projection = await VocabularyProjection.load(policy);
  const likelihoods = await projection.along(states);
  await projection.release();
  return readingOf(
    name,
    states.sequence,
    likelihoods.map((one) => one?.logProb ?? null),
  );
}

async function counts(choice: HeadChoice, request: DifferenceRequest, reporter: Reporter): Promise<Reading> {
  const head = await openHead(choice);
  const model = backboneNameFor({ ...choice, model: request.model }, head);
  const backbone = await openBackbone(model, request, reporter);
  checkPair(choice.head, head, backbone, reporter);
  const states = await statesOf(request.trace, backbone, () => backbone.load(), reporter);
  const counter = await head.load();
  const [values] = await measureTrace(counter, countedStates(states), states.sequence);
  await counter.release();
  return readingOf(choice.head, states.sequence, values);
}

/** One trace under two policies or two heads, one after the other so that only one model is loaded. */
export async function difference(request: DifferenceRequest, reporter: Reporter): Promise<TokenDifference> {
  const { between } = request;
  const read = (side: 0 | 1): Promise<Reading> =>
    "policies" in between
      ? logProbs(between.policies[side], request, reporter)
      : counts(between.heads[side], request, reporter);
  const [a, b] = [await read(0), await read(1)];
  if (a.pieces.join("\0") !== b.pieces.join("\0")) {
    throw new UserError(
      `${a.name} and ${b.name} split this trace into different tokens. Choose two checkpoints with the same tokenizer.`,
    );
  }
  return {
    quantity: "policies" in between ? "log-probability" : "novelty",
    names: [a.name, b.name],
    pieces: a.pieces,
    values: [a.values, b.values],
  };
}
