import { UserError } from "../common/errors";
import { lockOutput } from "../common/lock";
import type { Reporter } from "../common/reporter";
import { shortPath } from "../common/short-path";
import { siteOf } from "../counters/site";
import type { Visit } from "../counters/counter";
import type { Tally } from "../counters/tally";
import { known } from "../method/statistics";
import { selectGroups } from "../runs/selection";
import type { StoredRun } from "../runs/stored-run";
import { expandInputs } from "../rollouts/import";
import { rememberBackbone } from "./backbone-places";
import { drawSample, NOTHING_TO_COUNT, prepareCounting, scaleOf, setUp } from "./counting";
import { Encoder } from "./encode";
import { Outputs, sideFilesOf, writeHead } from "./outputs";
import type { FitRequest, Jobs } from "./protocol";
import { readVisits } from "./read-visits";
import { countTraces, estimateTokens, storeInputs, Meter } from "./workload";

type Result = Jobs["fit"]["result"];

async function fitStored(
  request: FitRequest,
  stored: StoredRun,
  outputs: Outputs,
  reporter: Reporter,
): Promise<Result> {
  const groups = selectGroups(stored.run.groups, request);
  const counting = await prepareCounting(request.from, request, outputs, reporter);
  const { backbone, earlier } = counting;
  const encoder = new Encoder(backbone, "is not counted", reporter, request);
  const tokens = estimateTokens(groups, stored);
  const stateSource = await backbone.load(tokens);
  const meter = new Meter("Counting visits", countTraces(groups), reporter, tokens);
  const reading = { stored, encoder, meter, stateSource };

  const visited = new Set(earlier?.head.fit.visited);
  let [traces, repeated] = [0, 0];
  async function count(tally: Tally, visits: Iterable<Visit> | AsyncIterable<Visit>): Promise<void> {
    for await (const visit of visits) {
      const { fingerprint, times } = visit.trace;
      meter.addTraces(0);
      traces += times;
      if (earlier?.head.fit.visited.has(fingerprint)) repeated += times;
      visited.add(fingerprint);
      await tally.add(visit);
    }
  }
  const steps = [...new Set(groups.map(({ step }) => step))];
  const site = siteOf(reading.stateSource, reporter);
  let tally = await earlier?.open(site);
  const before = tally?.visits ?? 0;
  if (tally) {
    tally.beginSteps(steps);
    await count(tally, readVisits(groups, reading));
  } else {
    const parts = drawSample(groups, stored);
    const sample = { visits: readVisits(parts.sample, reading), scale: scaleOf(parts, stored) };
    const begin = (empty: Tally, visits: Iterable<Visit>): Promise<void> => {
      empty.beginSteps(steps);
      return count(empty, visits);
    };
    tally = await setUp(counting, sample, { ...request, site }, begin, reporter);
    await count(tally, readVisits(parts.rest, reading));
  }
  await reading.stateSource.release();
  encoder.sumUp();
  const visits = tally.visits - before;
  if (visits === 0) throw new UserError(NOTHING_TO_COUNT);
  if (repeated > 0) {
    reporter.warn(
      `${request.from} had counted ${repeated.toLocaleString("en")} of these traces already. They are now counted once more.`,
    );
  }

  reporter.progress({ stage: "Making the head" });
  const recorded = earlier?.head.fit.backbone ?? backbone.identity;
  if (request.alone) await rememberBackbone({ ...recorded, name: backbone.identity.name });
  const head = tally.finish({
    backbone: request.alone ? { ...recorded, name: shortPath(recorded.name) } : recorded,
    visited,
    traces: traces + (earlier?.head.fit.traces ?? 0),
  });
  await tally.release();
  await writeHead(request.out, head);
  return { traces, visits };
}

export async function fit(request: FitRequest, reporter: Reporter): Promise<Result> {
  const stored = await storeInputs(request, reporter);
  let unlock = (): void => {};
  try {
    const outputs = new Outputs(
      request,
      sideFilesOf(request.out),
      known([...expandInputs(request.inputs), request.from]),
    );
    unlock = lockOutput(request.out, outputs.read);
    return await fitStored(request, stored, outputs, reporter);
  } finally {
    unlock();
    stored.close();
  }
}
