import { statSync } from "node:fs";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import type { Counter, Counts } from "../counters/counter";
import { openHead } from "../counters/open";
import type { EditStateSource } from "../model/edit-states";
import { sharedLength } from "../model/forward/plan";
import { responseStatesOf } from "../model/state-source";
import { allRows } from "../model/tensor/tensor";
import { openBackbone } from "./backbone";
import { Encoder, type EncodedTrace } from "./encode";
import { backboneNameFor, checkPair } from "./head-and-backbone";
import type { Jobs, RescoreRequest } from "./protocol";
import { measuredOf } from "./scoring/measure";
import { runLine, type Setup } from "./scoring/run-line";
import { countedStates } from "./read-visits";

/** A model that stays loaded between edits, with the states of the last text that it read, prompt and all. */
interface Session {
  key: string;
  setup: Setup;
  stateSource: EditStateSource;
  counter: Counter;
  rows: Record<"chunks" | "middle", Float32Array[]>;
  last?: { trace: EncodedTrace; leftOut: string; counts: Counts } | undefined;
}

let session: Session | undefined;

export async function closeRescoring(): Promise<void> {
  const closing = session;
  session = undefined;
  await Promise.all([closing?.stateSource.release(), closing?.counter.release()]);
}

async function sessionFor(request: RescoreRequest, reporter: Reporter): Promise<Session> {
  // A head may have been fitted again under its old name.
  const changed = statSync(request.head, { throwIfNoEntry: false })?.mtimeMs;
  const key = JSON.stringify([{ ...request, trace: null, editOf: null }, changed]);
  if (session?.key === key) return session;
  await closeRescoring();
  const head = await openHead(request);
  if (head.inexact) {
    throw new UserError(
      `An edit cannot be scored as this step was, because ${head.inexact}. Score the run again, only up to this step.`,
    );
  }
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  const stateSource = await backbone.loadForEdits();
  const setup: Setup = {
    backbone,
    head,
    device: stateSource.device,
    precision: stateSource.precision,
    origin: "rescored",
  };
  return (session = { key, setup, stateSource, counter: await head.load(), rows: { chunks: [], middle: [] } });
}

/** How many of a trace's counted tokens have the counts that they had in the last one. */
function unchangedCounts({ last }: Session, trace: EncodedTrace, leftOut: string, kept: number): number {
  if (last?.leftOut !== leftOut || last.trace.promptIds.length !== trace.promptIds.length) return 0;
  const same = Math.min(
    kept - trace.promptIds.length,
    sharedLength(trace.counted.map(Number), last.trace.counted.map(Number)),
  );
  return trace.counted.slice(0, Math.max(0, same)).filter(Boolean).length;
}

async function recount(current: Session, trace: EncodedTrace, leftOut: string, reporter: Reporter): Promise<number> {
  const { stateSource, counter, rows, last } = current;
  const ids = [...trace.promptIds, ...trace.ids];
  const { kept, states } = stateSource.read(ids);
  for (const layer of Object.values(rows)) layer.length = Math.min(layer.length, kept);
  for await (const { chunks, middle = [] } of states) {
    for (const row of chunks.flatMap(allRows)) rows.chunks.push(row);
    for (const row of middle.flatMap(allRows)) rows.middle.push(row);
    reporter.progress({
      stage: "Rescoring",
      done: rows.chunks.length - kept,
      total: ids.length - kept,
      unit: "tokens",
    });
  }
  const counted = countedStates(responseStatesOf(trace, rows.chunks, rows.middle.length > 0 ? rows.middle : undefined));
  const from = unchangedCounts(current, trace, leftOut, kept);
  const fresh = counted && (await counter.measure(counted, { fingerprint: leftOut, from }));
  const joined = (name: keyof Counts): number[] => (last?.counts[name] ?? []).slice(0, from).concat(fresh![name]!);
  current.last = fresh
    ? { trace, leftOut, counts: { u: joined("u"), ...(fresh.firstHalf && { firstHalf: joined("firstHalf") }) } }
    : undefined;
  return Math.min(trace.ids.length, ids.length - kept);
}

/** Scores one trace, running the model only from the first token that differs from the last trace's. */
export async function rescore(request: RescoreRequest, reporter: Reporter): Promise<Jobs["rescore"]["result"]> {
  const current = await sessionFor(request, reporter);
  const { setup } = current;
  // The line says why it is unscored.
  const encoder = new Encoder(setup.backbone, "", { ...reporter, warn: () => {} });
  const encoding = await encoder.encode({ trace: request.trace, place: "The text" });
  const { encoded } = encoding;
  if (!encoded) return { line: runLine(encoding, null, setup), computed: 0 };
  const original = request.editOf && (await encoder.encode({ trace: request.editOf, place: "" })).encoded;
  try {
    const computed = await recount(current, encoded, (original ?? encoded).fingerprint, reporter);
    return {
      line: runLine(encoding, current.last ? measuredOf(current.last.counts, encoded.counted) : null, setup),
      computed,
    };
  } catch (error) {
    // The cache and the states may no longer be of the same text.
    await closeRescoring();
    throw error;
  }
}
