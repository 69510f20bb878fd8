import { rmSync } from "node:fs";
import { siteOf } from "../counters/site";
import { savedHeadsIn } from "../counters/training-folder";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { ScratchFile, type Extent } from "../common/scratch";
import { counted } from "../common/text";
import { known } from "../method/statistics";
import { openCheckpoint } from "../model/checkpoint";
import { withContext } from "../model/context";
import { openLocalStates } from "../model/local-states";
import { Journal, journalOf } from "../runs/journal";
import { selectGroups } from "../runs/selection";
import type { GroupOutline } from "../runs/run";
import { expandInputs } from "../rollouts/import";
import { keyOfGroup, type Trace } from "../rollouts/trace";
import type { Backbone } from "./backbone";
import { Encoder } from "./encode";
import { NO_POLICY_FOR_WORDS } from "./head-and-backbone";
import { Outputs } from "./outputs";
import type { Jobs, ScorePreview, ScoreRequest, Steering } from "./protocol";
import { PolicyMeasure } from "./scoring/policy";
import { replayStateOf, withReplay } from "./scoring/replay";
import { withFixedHead, type Plan, type Scoring } from "./scoring/rounds";
import { scoreRound } from "./scoring/scorer";
import { withTrainingHeads } from "./scoring/training-heads";
import { countTraces, estimateTokens, storeInputs, Meter, takeBatch } from "./workload";

type Result = Jobs["score"]["result"];

/** The run's lines, on disk until they can be written in the order of the input. */
class Lines {
  readonly file = new ScratchFile();
  private readonly extents: Extent[] = [];

  set(at: number, line: Trace): void {
    this.extents[at] = this.file.add(JSON.stringify(line));
  }

  get(at: number): Trace {
    return JSON.parse(this.file.read(this.extents[at]!).toString()) as Trace;
  }

  *inOrder(): Generator<Trace> {
    for (const at of this.extents.keys()) if (this.extents[at]) yield this.get(at);
  }
}

function planFor(request: ScoreRequest, groups: GroupOutline[], outputs: Outputs, reporter: Reporter): Promise<Plan> {
  const { head, recipe, capacity, halfLife } = request;
  if (request.online || head === undefined) return withReplay(request, groups, outputs, reporter);
  if ((recipe ?? capacity ?? halfLife) !== undefined) {
    throw new UserError(
      "--recipe, --capacity and --half-life apply only to a head that counts as it scores, and --head names a fixed one. Leave them out, or add --online.",
    );
  }
  const saved = savedHeadsIn(head);
  if (saved.length > 0) return withTrainingHeads({ ...request, head }, saved, groups, outputs, reporter);
  return withFixedHead({ ...request, head }, groups, outputs, reporter);
}

async function policyMeasureFor(
  request: ScoreRequest,
  backbone: Backbone,
  journal: Journal,
  reporter: Reporter,
): Promise<PolicyMeasure | null> {
  if (request.policy === undefined) return null;
  if ("wordingOnly" in backbone) throw new UserError(NO_POLICY_FOR_WORDS);
  return new PolicyMeasure(withContext(await openCheckpoint(request.policy, reporter), request), backbone, journal);
}

/** A policy that is not the backbone has a pass of its own, once the backbone has made room. */
async function addPolicy(
  measure: PolicyMeasure,
  groups: readonly GroupOutline[],
  lines: Lines,
  { stored, backbone }: Scoring,
  request: ScoreRequest,
  reporter: Reporter,
): Promise<void> {
  const encoder = new Encoder(backbone, "", { ...reporter, warn: () => {} }, request);
  const tokens = estimateTokens(groups, stored);
  const stateSource = await openLocalStates(measure.policy, request, reporter, tokens);
  const meter = new Meter("Reading the policy", countTraces(groups), reporter, tokens);
  measure.takeStatesFrom(stateSource);
  for (const waiting = [...groups]; waiting.length > 0;) {
    const members = takeBatch(waiting, stored, stateSource.batchTokens).flatMap((group) => group.members);
    const encodings = await encoder.encodeAll(members.map((at) => stored.traceAt(at)));
    const readable = known(encodings.filter((one) => measure.canRead(one, reporter)).map(({ encoded }) => encoded));
    for await (const states of stateSource.read(readable, meter.addTokens, measure.isDone))
      await measure.measure(states);
    members.forEach((at, place) => lines.set(at, measure.addTo(lines.get(at), encodings[place]!.encoded)));
    meter.addTraces(members.length);
  }
  await stateSource.release();
}

async function scoreStored(
  request: ScoreRequest,
  {
    stored,
    journal,
    lines,
    steering,
    outputs,
  }: Pick<Scoring, "stored" | "journal" | "steering"> & { lines: Lines; outputs: Outputs },
  reporter: Reporter,
): Promise<Result> {
  const groups = selectGroups(stored.run.groups, request);
  const plan = await planFor(request, groups, outputs, reporter);
  const { backbone } = plan;
  const policy = await policyMeasureFor(request, backbone, journal, reporter);
  for (const model of known([backbone, policy?.policy])) outputs.spareModel(model);
  const result = { traces: countTraces(groups), unscored: 0, tokens: 0 };
  const encoder = new Encoder(backbone, "is not scored", reporter, request);
  const tokens = estimateTokens(groups, stored);
  const stateSource = await backbone.load(tokens);
  const meter = new Meter("Scoring", result.traces, reporter, tokens);
  const scoring = {
    stored,
    encoder,
    meter,
    backbone,
    journal,
    policy,
    steering,
    stateSource,
    site: siteOf(stateSource, reporter),
  };
  if (policy?.isBackbone) policy.takeStatesFrom(scoring.stateSource);

  let fittedOn = 0;
  const fingerprints: string[] = [];
  for await (const round of plan.rounds(scoring)) {
    for await (const { group, encodings, lines: scored } of scoreRound(round, scoring)) {
      scored.forEach((line, place) => {
        if (request.shard) line.merci = { ...line.merci, shard: request.shard };
        if (line.tokens) fingerprints.push(encodings[place]!.encoded!.fingerprint);
        else encoder.leaveOut(encodings[place]!, line.merci!.unscored!);
        result.unscored += Number(!line.tokens);
        result.tokens += line.tokens?.length ?? 0;
        fittedOn += Number(line.merci?.fitted_on ?? false);
        lines.set(group.members[place]!, line);
      });
      reporter.preview?.({ group: keyOfGroup(group), lines: scored } satisfies ScorePreview);
    }
  }
  await scoring.stateSource.release();
  encoder.sumUp();
  if (policy && !policy.isBackbone) await addPolicy(policy, groups, lines, scoring, request, reporter);
  await policy?.release();

  if (fittedOn > 0) {
    reporter.warn(
      `The head was fitted on ${fittedOn} of these ${counted(result.traces, "trace")}, so it has counted them ` +
        "already and they look less novel. To see what is new, fit it on earlier rollouts.",
    );
  }
  if (journal.unused > 0 && !plan.finish) {
    reporter.warn(
      `An unfinished scoring to ${request.out} had ${counted(journal.unused, "result")} from another model, head, ` +
        "device or input. None of those is in this run.",
    );
  }
  await journal.finish(lines.inOrder(), await plan.finish?.(fingerprints));
  rmSync(replayStateOf(request.out), { force: true });
  return result;
}

export async function score(request: ScoreRequest, reporter: Reporter, steering: Steering = {}): Promise<Result> {
  const stored = await storeInputs(request, reporter);
  const lines = new Lines();
  let journal: Journal | undefined;
  try {
    const beside = [journalOf(request.out), replayStateOf(request.out)];
    const outputs = new Outputs(request, beside, known([...expandInputs(request.inputs), request.head]));
    journal = await Journal.open(request.out, outputs.read);
    return await scoreStored(request, { stored, journal, lines, steering, outputs }, reporter);
  } finally {
    journal?.close();
    lines.file.close();
    stored.close();
  }
}
