import { group as groupBy, shuffler } from "d3-array";
import { seededRandom } from "../../common/random";
import { paddedOpenings } from "../../features/farming/paddings";
import type { Settings } from "../../method/settings";
import { maskedCharacters } from "../../rollouts/trace";
import { analyseGroup, type TraceAnalysis } from "../../runs/analysis";
import type { Run, RunGroup } from "../../runs/run";

const PER_GROUP = 2;

export interface Chosen {
  group: RunGroup;
  /** Of the traces to pad, in the group. */
  places: number[];
}

/**
 * Groups with right traces whose advantage a bonus can raise: one group of each prompt, from the last step backwards.
 * The bonus plays no part in the choice, or padding would seem to help merely because a low bonus can only rise.
 */
export function* groupsToPad(
  run: Run,
  settings: Settings,
  seed: number,
  mayPad: (trace: TraceAnalysis) => boolean,
): Generator<Chosen> {
  const shuffle = shuffler(seededRandom("farming", seed));
  const steps = [...groupBy(run.groups, ({ step }) => step ?? -1)].sort(([a], [b]) => b - a);
  const prompts = new Set<number>();
  for (const outline of steps.flatMap(([, groups]) => shuffle(groups))) {
    if (prompts.has(outline.prompt)) continue;
    const group = run.load(outline, { inPassing: true });
    const places = shuffle([...analyseGroup(group, settings).traces])
      .filter((one) => one.right && (one.advantage ?? 0) > 0 && mayPad(one))
      .filter(({ trace }) => paddedOpenings(trace.response, maskedCharacters(trace), 0))
      .map(({ number }) => number - 1);
    if (places.length === 0) continue;
    prompts.add(outline.prompt);
    yield { group, places: places.slice(0, PER_GROUP) };
  }
}
