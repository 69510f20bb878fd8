import { statSync } from "node:fs";
import type { Network } from "../counters/head";
import { inverseCounts } from "../counters/network";
import { openHead } from "../counters/open";
import type { Reporter } from "../common/reporter";
import type { EditReader } from "../model/edit-reader";
import { openBackbone } from "./backbone";
import { Encoder } from "./encode";
import { backboneNameFor, checkPair } from "./instruments";
import type { Jobs, RescoreRequest } from "./protocol";
import { runLine, stored, type Series, type Setup } from "./scoring/run-line";

/** A model that stays loaded between edits, with the counts of the last text that it read, prompt and all. */
interface Session {
  key: string;
  setup: Setup;
  reader: EditReader;
  counter: Network;
  counts: Series;
}

let session: Session | undefined;

async function closeSession(): Promise<void> {
  const closing = session;
  session = undefined;
  await Promise.all([closing?.reader.release(), closing?.counter.release()]);
}

async function sessionFor(request: RescoreRequest, reporter: Reporter): Promise<Session> {
  // A head may have been fitted again under its old name.
  const key = JSON.stringify([{ ...request, trace: null }, statSync(request.head, { throwIfNoEntry: false })?.mtimeMs]);
  if (session?.key === key) return session;
  await closeSession();
  const head = await openHead(request);
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  const reader = await backbone.loadForEdits();
  const setup: Setup = { backbone, head, device: reader.device, precision: reader.precision, origin: "rescored" };
  return (session = { key, setup, reader, counter: await head.load(), counts: [] });
}

/** Scores one trace, running the model only from the first token that differs from the last trace's. */
export async function rescore(request: RescoreRequest, reporter: Reporter): Promise<Jobs["rescore"]["result"]> {
  const { setup, reader, counter, counts } = await sessionFor(request, reporter);
  // The line says why it is unscored.
  const encoder = new Encoder(setup.backbone, "", { ...reporter, warn: () => {} });
  const encoding = await encoder.encode({ trace: request.trace, place: "The text" });
  const { encoded } = encoding;
  if (!encoded) return { line: runLine(encoding, null, setup), computed: 0 };

  const ids = [...encoded.promptIds, ...encoded.ids];
  const { kept, states } = reader.read(ids);
  counts.length = kept;
  try {
    for await (const chunk of states) {
      counts.push(...(await inverseCounts(counter, [chunk])).map(stored));
      reporter.progress({ stage: "Rescoring", done: counts.length - kept, total: ids.length - kept, unit: "tokens" });
    }
  } catch (error) {
    // The cache and the counts may no longer be of the same text.
    await closeSession();
    throw error;
  }
  const line = runLine(encoding, counts.slice(encoded.promptIds.length), setup);
  return { line, computed: Math.min(encoded.ids.length, ids.length - kept) };
}
