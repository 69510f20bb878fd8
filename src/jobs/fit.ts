import { rmSync } from "node:fs";
import { DEFAULT_FEATURES, loadDirections } from "../counters/fourier/features";
import { sumsOf, sumsPathOf, writeSums } from "../counters/fourier/sums-file";
import { emptySums, Tally, type Sums } from "../counters/fourier/tally";
import type { FitRecord } from "../counters/head";
import { encodeHead } from "../counters/fourier/head-file";
import { fileFingerprint } from "../counters/identity";
import { openHead, type OpenHead } from "../counters/open";
import { Visits, visitsPathOf } from "../counters/fourier/visits";
import { UserError } from "../common/errors";
import { writeAtomically } from "../common/files";
import { lockOutput } from "../common/lock";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { sum } from "../merci/statistics";
import { isSaturated, saturationWarning } from "../runs/notes";
import { selectGroups } from "../runs/selection";
import type { TraceIndex } from "../runs/trace-index";
import { openBackbone, type Backbone } from "./backbone";
import { Encoder } from "./encode";
import { backboneNameFor, checkPair } from "./instruments";
import type { FitRequest, Jobs } from "./protocol";
import { featuresFrom, readVisits, splitForWhitening, type Visit } from "./visiting";
import { indexInputs, Meter, prepareJobOutput } from "./workload";

type Result = Jobs["fit"]["result"];

/** A head that more visits can be added to. */
export interface Earlier {
  head: OpenHead & { file: string; fit: FitRecord };
  sums: Sums;
}

export async function openToContinue(path: string): Promise<Earlier> {
  const refusal = new UserError(
    `${path} was not fitted by Merci Lens, so visits cannot be added to it. Fit a head first.`,
  );
  const head = await openHead({ head: path }).catch((error: unknown) => {
    throw error instanceof UserError && error.kind ? refusal : error;
  });
  const { file, fit } = head;
  if (!fit || !file) throw refusal;
  return { head: { ...head, file, fit }, sums: sumsOf(file, head.identity.fingerprint) };
}

/** States of two backbones in one count would mean nothing, so here other weights are refused. */
export async function backboneToContinue(
  { head }: Earlier,
  request: Pick<FitRequest, "model"> & Parameters<typeof openBackbone>[1],
  reporter: Reporter,
): Promise<Backbone> {
  const backbone = await openBackbone(backboneNameFor({ ...request, head: head.file }, head), request, reporter);
  checkPair(head.file, head, backbone, {
    ...reporter,
    warn: (message) => {
      if (!("unverified" in backbone)) throw new UserError(message);
      reporter.warn(message);
    },
  });
  return backbone;
}

async function fitIndexed(request: FitRequest, index: TraceIndex, reporter: Reporter): Promise<Result> {
  const { out, model, from, alone } = request;
  const groups = selectGroups(index.groups, request);
  const earlier = from === undefined ? null : await openToContinue(from);
  if (!earlier && model === undefined) throw new UserError("A new head needs a backbone. Pass --model.");
  const backbone = earlier
    ? await backboneToContinue(earlier, request, reporter)
    : await openBackbone(model!, request, reporter);
  let visits = earlier && !alone ? Visits.beside(earlier.head.file, earlier.head.identity.fingerprint) : null;
  const encoder = new Encoder(backbone, "is not counted", reporter);
  const meter = new Meter("Counting visits", sum(groups.map(({ members }) => members.length)), reporter);
  const reading = { index, encoder, meter, reader: await backbone.load() };

  let sums = earlier?.sums;
  let parts: (Iterable<Visit> | AsyncIterable<Visit>)[] = [readVisits(groups, reading)];
  let discard = (): void => {};
  if (!sums) {
    const { seed = 0, features: size = DEFAULT_FEATURES } = request;
    const { sample, rest } = splitForWhitening(groups, index, seed);
    const width = backbone.architecture.shape.hidden;
    const found = await featuresFrom(readVisits(sample, reading), { width, size, seed }, reporter);
    [sums, parts, discard] = [emptySums(found.features, seed), [found.again, readVisits(rest, reading)], found.discard];
    if (!alone) visits = new Visits(found.features, seed);
  }

  const [tally, directions] = [await Tally.open(sums), await loadDirections(sums.features)];
  const visited = new Set(earlier?.head.fit.visited);
  let [traces, repeated] = [0, 0];
  for (const part of parts) {
    for await (const { encoding, times, chunks } of part) {
      const { place, trace, encoded } = encoding;
      meter.addTraces(0);
      traces += times;
      if (earlier?.head.fit.visited.has(encoded.fingerprint)) repeated += times;
      visited.add(encoded.fingerprint);
      for (const states of chunks) await tally.add(states, times);
      await visits?.add({ ...encoded, place, group: trace.group, step: trace.step, times }, () =>
        Promise.all(chunks.map((states) => directions.run(states))),
      );
    }
  }
  discard();
  await Promise.all([reading.reader.release(), directions.release()]);
  encoder.sumUp();
  const added = tally.sums.visits - sums.visits;
  if (added === 0) throw new UserError("The input has no response tokens that this model can count.");
  if (repeated > 0)
    reporter.warn(`${from} had counted ${counted(repeated, "of these trace")} already. They now count again.`);

  reporter.progress({ stage: "Solving for the head" });
  const { readout, visitWeight, priorPrecision } = await tally.solve();
  await tally.release();
  if (isSaturated(visitWeight)) reporter.warn(saturationWarning(visitWeight));
  const record = {
    backbone: earlier?.head.fit.backbone ?? backbone.identity,
    visitWeight,
    visited,
    traces: traces + (earlier?.head.fit.traces ?? 0),
  };
  const bytes = encodeHead(sums.features, readout, record, {
    seed: sums.seed,
    visits: tally.sums.visits,
    prior_precision: priorPrecision,
  });
  // The head last: whoever finds it, finds the files that go with it.
  if (alone) rmSync(sumsPathOf(out), { force: true });
  else await writeSums(sumsPathOf(out), tally.sums, fileFingerprint(bytes));
  if (visits) await visits.write(out, fileFingerprint(bytes));
  else rmSync(visitsPathOf(out), { force: true });
  await writeAtomically(out, [bytes]);
  return { traces, visits: added };
}

export async function fit(request: FitRequest, reporter: Reporter): Promise<Result> {
  const index = await indexInputs(request, reporter);
  let unlock = (): void => {};
  try {
    prepareJobOutput(request, request.from === undefined ? [] : [request.from]);
    unlock = lockOutput(request.out);
    return await fitIndexed(request, index, reporter);
  } finally {
    unlock();
    index.close();
  }
}
