import { changesIn, type Change, type Lens } from "../inspect/changes";
import { analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { groupHolding, type Run, type RunGroup } from "../runs/run";

/** One trace, in its group and run, under the settings in use: what every view is a view of. */
export interface Subject {
  run: Run;
  runGroup: RunGroup;
  group: GroupAnalysis;
  trace: TraceAnalysis;
  lens: Lens;
  /** Against the saved settings, for each of the group's traces. */
  changes: (Change | null)[];
}

export function subjectOf(run: Run, index: number, lens: Lens): Subject | null {
  const runGroup = groupHolding(run, index);
  if (!runGroup) return null;
  const group = analyseGroup(runGroup, lens.settings);
  const trace = group.traces.find((one) => one.index === index)!;
  return { run, runGroup, group, trace, lens, changes: changesIn(runGroup, lens) };
}
