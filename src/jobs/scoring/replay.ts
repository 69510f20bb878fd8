/** As MERCI does in training: a step is scored by the count as it stood, and only then are its visits counted. */
import { existsSync } from "node:fs";
import { z } from "zod";
import { fingerprint } from "../../common/digest";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { writeAtomically, type Content } from "../../common/files";
import type { Reporter } from "../../common/reporter";
import type { Tally } from "../../counters/tally";
import type { Head } from "../../counters/head";
import { OwnFile, stagesIn } from "../../counters/own-file";
import { headLeftBy } from "../../counters/source";
import type { GroupOutline } from "../../runs/run";
import { prepareCounting, type Counting } from "../counting";
import { maskRulesIn } from "../masks";
import type { Outputs } from "../outputs";
import type { ScoreRequest } from "../protocol";
import type { VisitInputs } from "../read-visits";
import { byStep, countTraces } from "../workload";
import { FirstStep } from "./first-step";
import { keysOf, type Plan, type Round, type Scoring } from "./rounds";

/** The count as it stood after the last finished step, for a replay that is stopped. */
export function replayStateOf(out: string): string {
  return `${out}.partial.sums`;
}

/** What the journal keeps of a finished step, whose head is gone. */
interface FinishedStep extends Pick<Head, "coins" | "offset" | "details"> {
  /** How many results it left in the journal. */
  results: number;
}

function inSteps(groups: readonly GroupOutline[], request: ScoreRequest, reporter: Reporter): GroupOutline[][] {
  if (request.online && (request.shard ?? request.groups)) {
    throw new UserError("--online counts all of each step's traces, so it cannot take --shard or --groups.");
  }
  if (request.shard) {
    throw new UserError(
      "With no head, each shard would count only its own traces. Fit a head, and pass it with --head.",
    );
  }
  if (request.groups)
    reporter.warn("Only the groups that you named are counted, so they look more novel than in the whole run.");
  return byStep(groups, request.online);
}

/** For each step, the fingerprint of the head that scores it: of the start, and of all that was counted since. */
function fingerprintsOf(
  steps: readonly GroupOutline[][],
  start: string,
  { stored, stateSource }: VisitInputs,
): string[] {
  const chain = [fingerprint(start, stateSource.device, stateSource.precision)];
  for (const groups of steps.slice(0, -1)) {
    const traces = groups.flatMap(({ members }) =>
      members.map((at) => fingerprint(JSON.stringify(stored.traceAt(at).trace))),
    );
    chain.push(fingerprint(chain.at(-1)!, traces.join()));
  }
  return chain;
}

/** Null where there is none, or it is damaged: the steps are then counted again. */
function savedProgress(path: string): { file: OwnFile; owner: string } | null {
  try {
    const file = existsSync(path) ? new OwnFile(path, "sums") : null;
    return file && { file, owner: file.metadata(z.object({ of: z.string() }), Infinity).of };
  } catch (error) {
    if (error instanceof UserError) return null;
    throw error;
  }
}

class Replay implements Plan {
  readonly backbone: Counting["backbone"];
  private tally!: Tally;

  constructor(
    private readonly request: ScoreRequest,
    private readonly steps: readonly GroupOutline[][],
    private readonly counting: Counting,
    private readonly reporter: Reporter,
  ) {
    this.backbone = counting.backbone;
  }

  private chainFor(reading: VisitInputs): string[] {
    const { recipe, earlier } = this.counting;
    const { capacity, halfLife } = this.request;
    const changes = (capacity ?? halfLife) === undefined ? "" : [capacity, halfLife].join();
    const head = earlier ? earlier.head.identity.fingerprint + changes : recipe.describeEmpty(this.request);
    const masks = maskRulesIn(this.request.rules).map((rule) => JSON.stringify(rule));
    const start = fingerprint(this.backbone.identity.fingerprint, head, ...masks);
    // A new count is set up on the first step, so that step is part of its start.
    const setUpOn = earlier ? "" : fingerprintsOf([this.steps[0]!, []], start, reading)[1]!;
    return fingerprintsOf(this.steps, start + setUpOn, reading);
  }

  async *rounds(scoring: Scoring): AsyncGenerator<Round> {
    const { request, steps, counting, reporter } = this;
    const { recipe, earlier } = counting;
    const { journal, site } = scoring;
    const chain = this.chainFor(scoring);
    const resultsOf = (place: number): number => journal.countWith(keysOf("u", chain[place]!, scoring));
    const finished = (place: number): FinishedStep | undefined => journal.get(`finished:${chain[place]}`);
    const record = { backbone: this.backbone.identity, visited: new Set<string>(), traces: undefined };
    const save = async (place: number): Promise<void> =>
      writeAtomically(replayStateOf(request.out), await this.tally.progress(chain[place]!, record));

    const saved = savedProgress(replayStateOf(request.out));
    const reached = saved ? chain.indexOf(saved.owner) : -1;
    const isWhole = (place: number): boolean =>
      place >= reached || resultsOf(place) >= (finished(place)?.results ?? Infinity);
    const resumed = [...chain.keys()].every(isWhole) ? reached : -1;
    const first = new FirstStep(steps[0]!, counting, request, scoring, reporter);
    const tally = (this.tally = await (resumed >= 0
      ? recipe.resume(saved!.file, site)
      : (earlier?.open(site) ?? first.setUp())));
    if (resumed < 0 && !earlier) await save(0);

    for (const [place, groups] of steps.entries()) {
      const { step } = groups[0]!;
      const isDone = place < resumed;
      const leavesOut = place === 0 && !earlier;
      const work: Pick<Round, "count" | "statesOf"> = {};
      if (leavesOut && !isDone) {
        tally.beginSteps([step]);
        work.statesOf = await first.count(tally);
      }
      const head = isDone ? null : await tally.head(record, { fingerprint: chain[place]!, leavesOut });
      const { coins, offset, details } = head ?? finished(place)!;
      const isLast = place === steps.length - 1;
      if (!isDone && !leavesOut) {
        tally.beginSteps([step]);
        work.count = (visit) => tally.add(visit);
      }
      const name = leavesOut
        ? "an empty head with the other traces"
        : `${earlier?.head.identity.name ?? "an empty head"} with the steps before`;
      const fit = { visitWeight: 1, visited: earlier?.head.fit.visited ?? record.visited };
      yield {
        ...work,
        groups,
        origin: "replayed",
        afterStep: steps[place - 1]?.[0]!.step ?? undefined,
        // A finished step's numbers are all in the journal.
        head: {
          identity: { name, fingerprint: chain[place]! },
          coins,
          offset,
          details,
          fit,
          load: (at) => head!.load(at),
        },
      };
      if (isDone || isLast) continue;
      journal.add(`finished:${chain[place]}`, {
        coins,
        offset,
        details,
        results: resultsOf(place),
      } satisfies FinishedStep);
      await save(place + 1);
    }
  }

  /** The head is left beside the run, to say later where each count came from. */
  async finish(scored: readonly string[]): Promise<[path: string, content: Content][]> {
    const { earlier } = this.counting;
    const { backbone = this.backbone.identity, visited = [], traces = 0 } = earlier?.head.fit ?? {};
    const record = { backbone, visited: new Set([...visited, ...scored]), traces: traces + scored.length };
    const head = this.tally.finish(record);
    await this.tally.release();
    return [[headLeftBy(this.request.out), head]];
  }
}

export async function withReplay(
  request: ScoreRequest,
  groups: readonly GroupOutline[],
  outputs: Outputs,
  reporter: Reporter,
): Promise<Plan> {
  const steps = inSteps(groups, request, reporter);
  const counting = await prepareCounting(request.head, request, outputs, reporter);
  const left = headLeftBy(request.out);
  outputs.claim([left]);
  if (existsSync(left) && !request.force && stagesIn(left).length === 0) {
    throw new UserError([
      `${left} exists already, and this run's count would replace it. Choose another output`,
      remedy("force"),
      ".",
    ]);
  }
  if (!counting.earlier && countTraces(steps[0]!) === 1) {
    reporter.warn("The first trace has no others to be counted against, so all its tokens look novel.");
  }
  return new Replay(request, steps, counting, reporter);
}
