import type { Network } from "../cfn/head";
import { inverseCounts } from "../cfn/network";
import { openHead, type OpenHead } from "../cfn/open";
import { DEVICE, PRECISION } from "../common/defaults";
import type { Reporter } from "../common/reporter";
import { openCheckpoint, type Checkpoint } from "../model/checkpoint";
import { Decoder, firstTokensOf, type Cache } from "../model/decoder";
import { Encoder } from "./encode";
import { backboneNameFor, checkPair } from "./instruments";
import type { Jobs, RescoreRequest } from "./protocol";
import { runLine, stored, type Series, type Setup } from "./scoring/run-line";

/** A model that stays loaded between edits, with the last text that it read. */
interface Session {
  key: string;
  backbone: Checkpoint;
  head: OpenHead;
  decoder: Decoder;
  counter: Network;
  last: { ids: number[]; counts: Series; cache: Cache };
}

let session: Session | undefined;

async function sessionFor(request: RescoreRequest, reporter: Reporter): Promise<Session> {
  const key = JSON.stringify([request.model, request.head, request.activation, request.layers]);
  if (session?.key === key) return session;
  await Promise.all([session?.decoder.release(), session?.counter.release()]);
  session = undefined;
  const head = await openHead(request);
  const backbone = await openCheckpoint(backboneNameFor(request, head), reporter);
  checkPair(request.head, head, backbone, reporter);
  reporter.progress({ stage: `Loading ${backbone.identity.name}` });
  const decoder = await Decoder.load(backbone);
  const last = { ids: [], counts: [], cache: (await decoder.runPrompt([])).cache };
  return (session = { key, backbone, head, decoder, counter: await head.load(), last });
}

/** Scores one trace, running the model only from the first token that differs from the last trace's. */
export async function rescore(request: RescoreRequest, reporter: Reporter): Promise<Jobs["rescore"]["result"]> {
  const current = await sessionFor(request, reporter);
  const { backbone, head, decoder, counter, last } = current;
  const setup: Setup = { backbone, head, device: DEVICE, precision: PRECISION, origin: "rescored" };
  // The line says why it is unscored.
  const encoder = new Encoder(backbone, "", { ...reporter, warn: () => {} });
  const encoding = await encoder.encode({ trace: request.trace, place: "The text" });
  const { encoded } = encoding;
  if (!encoded) return { line: runLine(encoding, null, setup), computed: 0 };

  const ids = [...encoded.promptIds, ...encoded.ids];
  const firstChange = ids.findIndex((id, index) => id !== last.ids[index]);
  const shared = firstChange < 0 ? ids.length : firstChange;
  const counts = last.counts.slice(0, shared);
  let cache = firstTokensOf(last.cache, shared);
  for await (const step of decoder.prefill(cache, ids.slice(shared))) {
    counts.push(...(await inverseCounts(counter, [step.hidden])).map(stored));
    cache = step.cache;
    reporter.progress({ stage: "Rescoring", done: counts.length - shared, total: ids.length - shared, unit: "tokens" });
  }
  current.last = { ids, counts, cache };
  const line = runLine(encoding, counts.slice(encoded.promptIds.length), setup);
  return { line, computed: Math.min(encoded.ids.length, ids.length - shared) };
}
