/** What the farming test measures with a model. The rest is worked out from this, under any settings. */
import { checksumOf } from "../../common/text";
import { textOfTokens } from "../../method/noise/marks";
import { keyOfGroup, type Trace } from "../../rollouts/trace";
import type { Run, RunGroup } from "../../runs/run";
import type { Padding } from "./paddings";

export interface Novelty {
  tokens: string[];
  inverse_counts: (number | null)[];
}

export interface Trial {
  /** For each of the group's traces, its novelty if it was measured again. */
  measured: (Novelty | null)[];
  /** `place` is the padded trace's in its group. */
  padded: { place: number; copies: Partial<Record<Padding, Novelty>> }[];
}

/** A trial as it is saved beside its run. */
export interface SavedTrial extends Trial {
  /** The group's key. */
  group: string;
  checksum: string;
}

/** A trial with all of its group that the figures depend on. */
export interface TriedGroup extends Pick<RunGroup, "step" | "prompt">, Pick<Trial, "padded"> {
  traces: Trace[];
}

export const withNovelty = (trace: Trace, novelty: Novelty | null | undefined): Trace =>
  novelty ? { ...trace, ...novelty, response: textOfTokens(novelty.tokens) } : trace;

export const checksumOfScores = ({ traces }: RunGroup): string =>
  checksumOf(JSON.stringify(traces.map(({ trace }) => trace.inverse_counts)));

/** Those of the trials that are of this run's groups as they are scored now, each with its group. */
export function matchTrials(run: Run, trials: readonly SavedTrial[] = []): [SavedTrial, RunGroup][] {
  const byGroup = new Map(trials.map((trial) => [trial.group, trial]));
  return (trials.length > 0 ? run.groups : []).flatMap((outline): [SavedTrial, RunGroup][] => {
    const trial = byGroup.get(keyOfGroup(outline));
    const group = trial && run.load(outline);
    return group && checksumOfScores(group) === trial.checksum ? [[trial, group]] : [];
  });
}

export function triedGroupOf([{ measured, padded }, { step, prompt, traces }]: [Trial, RunGroup]): TriedGroup {
  return { step, prompt, padded, traces: traces.map(({ trace }, place) => withNovelty(trace, measured[place])) };
}
