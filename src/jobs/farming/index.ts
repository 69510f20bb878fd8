import { dirname } from "node:path";
import { groups as groupsBy } from "d3-array";
import type { HeadChoice } from "../../counters/head";
import { findHead, headsNear } from "../../counters/identity";
import { siteOf } from "../../counters/site";
import { openHead } from "../../counters/open";
import { UserError } from "../../common/errors";
import { isWritable } from "../../common/files";
import { remedy } from "../../common/remedies";
import type { Reporter } from "../../common/reporter";
import { checksumOfScores, type SavedTrial } from "../../features/farming/trials";
import { trialsFileOf, writeTrials } from "../../features/farming/trials-file";
import { resolveSettings } from "../../method/settings";
import { known, sum } from "../../method/statistics";
import type { MerciInfo } from "../../rollouts/merci-info";
import { keyOfGroup } from "../../rollouts/trace";
import { partOf, type Run } from "../../runs/run";
import { selectGroups } from "../../runs/selection";
import { withRun } from "../../runs/stored-run";
import { openBackbone } from "../backbone";
import { Encoder } from "../encode";
import { backboneNameFor, checkPair } from "../head-and-backbone";
import { HEAD_NOT_FOUND, type FarmRequest, type Jobs } from "../protocol";
import { Meter } from "../workload";
import { groupsToPad, type Chosen } from "./choose";
import { padGroup } from "./pad";

const MOST_PROMPTS = 12;

type Result = Jobs["farm"]["result"];
type WithHead = Chosen & { choice: HeadChoice; info: MerciInfo };

/** A trainer saves its head at some steps only, so groups whose head is gone are passed over. */
function chooseGroups(run: Run, request: FarmRequest): WithHead[] {
  const scored = selectGroups(run.groups, request).filter((group) => group.scored > 1);
  if (scored.length === 0)
    throw new UserError(`${run.name} has no scores, so it has no bonus to farm. Score it first.`);
  const found = new Map<string | undefined, HeadChoice | undefined>();
  const hashed = new Map<string, string>();
  const headOf = ({ head }: MerciInfo = {}): HeadChoice | undefined => {
    if (head?.fingerprint && !found.has(head.fingerprint))
      found.set(head.fingerprint, findHead(known([request.head, ...headsNear(request.inputs, head)]), head, hashed));
    return found.get(head?.fingerprint);
  };
  let lacksHead = false;
  const chosen: WithHead[] = [];
  const groups = groupsToPad(partOf(run, scored), resolveSettings(request.settings), 0, ({ trace, measurement }) => {
    if (!measurement || trace.merci?.fitted_on) return false;
    lacksHead ||= !headOf(trace.merci);
    return headOf(trace.merci) !== undefined;
  });
  for (const one of groups) {
    const info = one.group.traces[one.places[0]!]!.trace.merci!;
    if (chosen.push({ ...one, info, choice: headOf(info)! }) === MOST_PROMPTS) break;
  }
  if (chosen.length > 0) return chosen;
  if (!lacksHead) {
    throw new UserError(
      `${run.name} has no trace to pad. That takes a right answer of several sentences, with an advantage above 0, that the head was not fitted on.`,
    );
  }
  const why = request.head ? `${request.head} is not that head` : "it is not beside the run";
  const message = [
    `The farming test needs the very head that scored ${run.name}, and ${why}. `,
    remedy("headOfRun"),
    ".",
  ];
  throw new UserError(message, HEAD_NOT_FOUND);
}

async function farmRun(run: Run, request: FarmRequest, reporter: Reporter): Promise<Result> {
  const chosen = chooseGroups(run, request);
  const { choice, info } = chosen[0]!;
  const first = await openHead(choice);
  // A head knows more places to look for its backbone than a run does.
  const isHeadsOwn = first.fit?.backbone.fingerprint === info.model?.fingerprint;
  const model = request.model ?? (isHeadsOwn ? undefined : info.model?.name);
  const backbone = await openBackbone(backboneNameFor({ ...choice, model }, first), request, reporter);
  checkPair(choice.head, first, backbone, reporter);
  const encoder = new Encoder(backbone, "", { ...reporter, warn: () => {} });
  const stateSource = await backbone.load();
  const meter = new Meter("Padding right traces", sum(chosen.map(({ places }) => places.length)), reporter);

  const trials: SavedTrial[] = [];
  for (const [, alike] of groupsBy(chosen, ({ info }) => info.head!.fingerprint)) {
    const head = alike[0] === chosen[0] ? first : await openHead(alike[0]!.choice);
    const counter = await head.load(siteOf(stateSource, reporter));
    for (const { group, places } of alike) {
      const traces = group.traces.map(({ trace }) => trace);
      const turn = sum(trials.map(({ padded }) => padded.length));
      const trial = await padGroup(traces, places, turn, { encoder, stateSource, counter, meter });
      trials.push({ group: keyOfGroup(group), checksum: checksumOfScores(group), ...trial });
    }
    await counter.release();
  }
  await stateSource.release();
  if (trials.some(({ measured, padded }) => known(measured).length > padded.length)) {
    reporter.warn(
      "The head and backbone no longer give exactly this run's novelty, as when later steps have filled the head. " +
        "The farming test measured its groups again, so its ranks may differ from the run's.",
    );
  }
  await writeTrials(request.inputs[0]!, trials);
  return { traces: sum(trials.map(({ padded }) => padded.length)) };
}

/** Pads some right traces of a scored run, measures them with the count that scored them, and saves that beside the run. */
export async function farm(request: FarmRequest, reporter: Reporter): Promise<Result> {
  const folder = dirname(trialsFileOf(request.inputs[0]!));
  return withRun(request.inputs, request.layout ?? {}, reporter.warn, (run) => {
    if (!isWritable(folder))
      throw new UserError(
        `The farming test is saved beside the run, and ${folder} is read-only. Copy the run elsewhere.`,
      );
    return farmRun(run, request, reporter);
  });
}
