import { statSync } from "node:fs";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import type { CountedStates, SourceFinder } from "../counters/counter";
import { openHead, type OpenHead } from "../counters/open";
import type { StateSource } from "../model/state-source";
import type { SeenBefore } from "../features/trace/seen-before";
import { openBackbone } from "./backbone";
import { Encoder } from "./encode";
import { backboneNameFor, checkPair } from "./head-and-backbone";
import type { SeenBeforeRequest } from "./protocol";
import { amongCounted } from "./scoring/measure";
import { keyOfTrace } from "./scoring/rounds";
import { countedStates, NOT_FINITE } from "./read-visits";
import { Meter } from "./workload";

/** A head's visits and its backbone, which stay loaded while the cursor moves, with the last trace's states. */
interface Session {
  key: string;
  encoder: Encoder;
  stateSource: StateSource;
  finder: SourceFinder;
  inexact: string | undefined;
  last?: { key: string; states: CountedStates | null };
}

let session: Session | undefined;

export async function closeSeenBefore(): Promise<void> {
  const closing = session;
  session = undefined;
  await Promise.all([closing?.stateSource.release(), closing?.finder.release()]);
}

async function finderOf(head: OpenHead): Promise<SourceFinder> {
  const { name } = head.identity;
  if (!head.fit)
    throw new UserError(`${name} was not fitted by Merci Lens, so the text that it has seen is not known.`);
  if (head.loadVisits) return head.loadVisits();
  const counter = await head.load();
  if (counter.sources) return { ...counter, sources: counter.sources };
  await counter.release();
  throw new UserError(`${name} was saved without the text that it has seen. Fit the head again to store that text.`);
}

async function sessionFor(request: SeenBeforeRequest, reporter: Reporter): Promise<Session> {
  // A head may have been fitted again under its old name.
  const key = JSON.stringify([{ ...request, trace: null, tokens: null }, statSync(request.head).mtimeMs]);
  if (session?.key === key) return session;
  await closeSeenBefore();
  const head = await openHead(request);
  const finder = await finderOf(head);
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  const encoder = new Encoder(backbone, "", { ...reporter, warn: () => {} });
  return (session = { key, finder, encoder, inexact: head.inexact, stateSource: await backbone.load() });
}

/** The stored visits that make up the count of some tokens. */
export async function seenBefore(request: SeenBeforeRequest, reporter: Reporter): Promise<SeenBefore> {
  const current = await sessionFor(request, reporter);
  const { encoder, stateSource, finder, inexact } = current;
  const { encoded, refusal } = await encoder.encode({ trace: request.trace, place: "" });
  if (!encoded) throw new UserError(`The backbone cannot read this trace: ${refusal}.`);
  if (encoded.pieces.join("\0") !== request.trace.tokens?.join("\0")) {
    throw new UserError(
      "The backbone splits this trace into different tokens from those in the run. Score the run again.",
    );
  }
  const tokens = amongCounted(request.tokens, encoded.counted);
  if (tokens.start === tokens.end) throw new UserError("This text is masked, so it has no count.");
  if (current.last?.key !== keyOfTrace(encoded)) {
    for await (const states of stateSource.read([encoded], new Meter("Reading the trace", 1, reporter).addTokens)) {
      current.last = { key: keyOfTrace(encoded), states: countedStates(states) };
    }
  }
  if (!current.last?.states) throw new UserError(`This trace has no count, because ${NOT_FINITE}.`);
  const { sources, ...found } = (await finder.sources(current.last.states, [tokens], encoded.fingerprint))[0]!;
  const neighbours = sources.map((source) => ({ ...source, isSameTrace: source.fingerprint === encoded.fingerprint }));
  return { ...found, neighbours, inexact };
}
