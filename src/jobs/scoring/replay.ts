import { existsSync } from "node:fs";
import { DEFAULT_FEATURES } from "../../counters/fourier/features";
import { readSums, writeSums } from "../../counters/fourier/sums-file";
import { COINS, emptySums, Tally, type Sums } from "../../counters/fourier/tally";
import { fourierHead, OFFSET } from "../../counters/fourier/head-file";
import { fingerprint } from "../../common/digest";
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { sum } from "../../merci/statistics";
import type { Journal } from "../../runs/journal";
import { groupTitle, isSaturated, saturationWarning } from "../../runs/notes";
import type { IndexedGroup } from "../../runs/trace-index";
import { openBackbone } from "../backbone";
import { backboneToContinue, openToContinue } from "../fit";
import type { ScoreRequest } from "../protocol";
import { featuresFrom, readVisits, splitForWhitening, type Reading } from "../visiting";
import { Meter } from "../workload";
import type { Plan, Round } from "./rounds";
import type { Series } from "./run-line";

const SEED = 0;

/** The count as it stood after the last finished step, for a replay that is stopped. */
export function replayStateOf(out: string): string {
  return `${out}.partial.sums`;
}

function inSteps(groups: readonly IndexedGroup[], request: ScoreRequest): IndexedGroup[][] {
  if (request.shard ?? request.groups) {
    throw new UserError("--online counts all of each step's traces, so it cannot take --shard or --groups.");
  }
  const steps = new Map<number, IndexedGroup[]>();
  for (const group of groups) {
    if (group.step === null) {
      throw new UserError(`--online walks a run's steps, and ${groupTitle(group)} has none. Pass --field step=PATH.`);
    }
    if (!steps.has(group.step)) steps.set(group.step, []);
    steps.get(group.step)!.push(group);
  }
  return [...steps].sort(([a], [b]) => a - b).map(([, step]) => step);
}

/** For each step, the fingerprint of the head that scores it: of the start, and of all that was counted since. */
function fingerprintsOf(steps: readonly IndexedGroup[][], start: string, { index, reader }: Reading): string[] {
  const chain = [fingerprint(start, reader.device, reader.precision)];
  for (const groups of steps.slice(0, -1)) {
    const traces = groups.flatMap(({ members }) =>
      members.map((at) => fingerprint(JSON.stringify(index.at(at).trace))),
    );
    chain.push(fingerprint(chain.at(-1)!, traces.join()));
  }
  return chain;
}

/** As MERCI does in training: a step is scored by the head as it stood, and only then are its visits counted. */
export async function withReplay(
  request: ScoreRequest,
  groups: readonly IndexedGroup[],
  reporter: Reporter,
): Promise<Plan> {
  const steps = inSteps(groups, request);
  const earlier = request.head === undefined ? null : await openToContinue(request.head);
  if (!earlier && request.model === undefined)
    throw new UserError("With no head to start from, --online needs --model.");
  const backbone = earlier
    ? await backboneToContinue(earlier, request, reporter)
    : await openBackbone(request.model!, request, reporter);
  const size = request.features ?? DEFAULT_FEATURES;
  const start = fingerprint(backbone.identity.fingerprint, earlier?.head.identity.fingerprint ?? `empty ${size}`);
  const name = `${earlier?.head.identity.name ?? "an empty head"} with the steps before`;
  const visited = earlier?.head.fit.visited ?? new Set<string>();

  async function emptyHead(reading: Reading): Promise<Sums> {
    const { sample } = splitForWhitening(steps[0]!, reading.index, SEED);
    const meter = new Meter("Setting up the head", sum(sample.map(({ members }) => members.length)), reporter);
    const width = backbone.architecture.shape.hidden;
    const found = await featuresFrom(readVisits(sample, { ...reading, meter }), { width, size, seed: SEED }, reporter);
    found.discard();
    return emptySums(found.features, SEED);
  }

  async function* rounds(reading: Reading, journal: Journal<Series[]>): AsyncGenerator<Round> {
    // An empty head's whitening comes from the first step, so that step is part of its start.
    const whitenedOn = earlier ? "" : fingerprintsOf([steps[0]!, []], start, reading)[1]!;
    const chain = fingerprintsOf(steps, start + whitenedOn, reading);
    const markOf = (place: number): string => `step:${chain[place]}`;
    const path = replayStateOf(request.out);
    const saved = existsSync(path) ? readSums(path) : null;
    const reached = saved ? chain.indexOf(saved.owner) : -1;
    const resumed = reached > 0 && journal.has(markOf(reached - 1)) ? reached : 0;
    const tally = await Tally.open(resumed > 0 ? saved!.sums : (earlier?.sums ?? (await emptyHead(reading))));
    let isFull = false;

    for (const [place, stepGroups] of steps.entries()) {
      const solution = place < resumed ? null : await tally.solve();
      const visitWeight = solution?.visitWeight ?? journal.get(markOf(place))![0]![0]!;
      if (!isFull && isSaturated(visitWeight))
        reporter.warn(`From step ${stepGroups[0]!.step} on: ${saturationWarning(visitWeight)}`);
      isFull ||= isSaturated(visitWeight);
      const fit = { backbone: backbone.identity, visitWeight, visited, traces: undefined };
      const isLast = place === steps.length - 1;
      yield {
        groups: stepGroups,
        origin: "replayed",
        afterStep: steps[place - 1]?.[0]!.step ?? undefined,
        head: {
          identity: { name, fingerprint: chain[place]! },
          coins: COINS,
          offset: OFFSET,
          fit,
          // A finished step's numbers are all in the journal.
          load: () => fourierHead(tally.sums.features, solution!.readout, fit).load(),
        },
        ...(solution && !isLast && { count: (states, times) => tally.add(states, times) }),
      };
      if (!solution || isLast) continue;
      journal.add(markOf(place), [[visitWeight]]);
      await tally.flush();
      await writeSums(path, tally.sums, chain[place + 1]!);
    }
    await tally.release();
  }
  return { backbone, rounds };
}
