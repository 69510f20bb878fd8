import { changesIn, type Change, type SettingsInUse } from "../what-if/changes";
import { rememberLast } from "../../method/remember";
import { notesOn, type Note } from "../notes/note";
import { analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../../runs/analysis";
import { groupHolding, type Run, type RunGroup, type RunOutline } from "../../runs/run";
import type { TraceAddress } from "./address";

/** One trace, in its group and run, under the settings in use: what every view is a view of. */
export interface Subject {
  address: TraceAddress;
  run: RunOutline;
  runGroup: RunGroup;
  group: GroupAnalysis;
  trace: TraceAnalysis;
  inUse: SettingsInUse;
  /** Against the saved settings, for each of the group's traces. */
  changes: (Change | null)[];
  /** Those on this trace. */
  notes: Note[];
  /** The other side of a comparison, with which it shares a colour scale. */
  beside?: Subject | undefined;
}

export function subjectOf(
  address: TraceAddress,
  run: RunOutline,
  runGroup: RunGroup,
  inUse: SettingsInUse,
  notesOfRun: readonly Note[] = [],
): Subject {
  const group = analyseGroup(runGroup, inUse.settings);
  const trace = group.traces.find(({ index }) => index === address.trace)!;
  const notes = notesOn(runGroup, address.trace, notesOfRun);
  return { address, run, runGroup, group, trace, inUse, notes, changes: changesIn(runGroup, inUse) };
}

/** For a run whose groups are at hand. */
export function subjectIn(run: Run, trace: number, inUse: SettingsInUse, notes?: readonly Note[]): Subject {
  return subjectOf({ run: run.name, trace }, run, run.load(groupHolding(run, trace)!), inUse, notes);
}

const joined = rememberLast((group: RunGroup, other: RunGroup) => ({
  ...group,
  traces: [...group.traces, ...other.traces],
}));

/** The traces whose values set the colour scale. */
export function scaleGroupOf({ runGroup, beside }: Subject): RunGroup {
  return beside ? joined(runGroup, beside.runGroup) : runGroup;
}
