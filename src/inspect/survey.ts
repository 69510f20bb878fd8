import { excerpt } from "../common/text";
import { NOISE_KINDS } from "../merci/noise/marks";
import type { Settings } from "../merci/settings";
import { known, meanOfKnown } from "../merci/statistics";
import { advantageGain, analyseGroup, type TraceAnalysis } from "../runs/analysis";
import { notesOf, type GroupNote } from "../runs/notes";
import { perGroup } from "../runs/per-group";
import { mergeProvenance, provenanceOf, type Provenance } from "../runs/provenance";
import type { GroupOutline, Run, RunOutline } from "../runs/run";
import { questionOf, type Trace } from "../traces/trace";
import { changesBetween, isPaid, type Change, type Lens, type Standing } from "./changes";

/** A trace's figures, without its text: what the views of a whole run are made from. */
export interface TraceRow
  extends Standing, Pick<TraceAnalysis, "index" | "number" | "reward" | "right" | "advantage" | "exploration"> {
  length: number | null;
  shaped: number | null;
  clipped: boolean;
  noiseShare: number | null;
  answer: string | null;
  components: [name: string, value: number][];
}

export interface GroupSurvey {
  traces: TraceRow[];
  gamma: number;
  advantageMismatch: boolean;
  provenance: Provenance;
}

/** The share of tokens that any noise rule marks, whatever their decision. */
function noiseShare({ scored }: TraceAnalysis): number | null {
  if (!scored) return null;
  const marked = scored.decisions.filter(
    (decision, token) => decision !== "masked" && NOISE_KINDS.some((kind) => scored.noise[kind][token]),
  );
  return marked.length / (scored.length || 1);
}

/** Numbers that ride along under a reward-like name, alone or in an object such as `rewards`. */
export function rewardComponents(trace: Trace): [string, number][] {
  return Object.entries(trace)
    .filter(([key]) => key !== "reward" && /reward|score/i.test(key))
    .flatMap(([key, value]): [string, unknown][] =>
      typeof value === "object" && value && !Array.isArray(value)
        ? Object.entries(value).map(([part, amount]) => [`${key}.${part}`, amount])
        : [[key, value]],
    )
    .filter((entry): entry is [string, number] => typeof entry[1] === "number");
}

function rowOf(analysis: TraceAnalysis): TraceRow {
  const { index, number, reward, right, advantage, exploration, scored, shaping, trace } = analysis;
  return {
    index,
    number,
    reward,
    right,
    advantage,
    exploration,
    length: scored?.length ?? null,
    bonus: scored?.bonus ?? null,
    shaped: shaping?.shaped ?? null,
    gain: advantageGain(analysis),
    paid: isPaid(analysis),
    clipped: shaping?.clipped ?? false,
    noiseShare: noiseShare(analysis),
    answer: trace.answer ?? null,
    components: rewardComponents(trace),
  };
}

export const surveyOf = perGroup((group, settings: Settings): GroupSurvey => {
  const { traces, gamma, advantageMismatch } = analyseGroup(group, settings);
  return { traces: traces.map(rowOf), gamma, advantageMismatch, provenance: provenanceOf(traces) };
});

export function surveyChanges(run: Run, group: GroupOutline, { settings, saved }: Lens): (Change | null)[] {
  const before = surveyOf(run, group, saved).traces;
  return settings === saved ? [] : changesBetween(before, surveyOf(run, group, settings).traces);
}

export interface Summary {
  bonus: number | null;
  /** How many traces fare otherwise than under the saved settings. */
  changed: number;
  provenance: Provenance;
  /** Where it is of one group. */
  group?: GroupPreview;
}

interface GroupPreview {
  question: string;
  notes: GroupNote[];
}

const previewOf = perGroup(
  (
    group,
    { settings, ...run }: Pick<RunOutline, "usualGroupSize" | "isBeingRead"> & { settings: Settings },
  ): GroupPreview => ({
    question: excerpt(questionOf(group.traces[0]!.trace).slice(0, 2000), 400),
    notes: notesOf(analyseGroup(group, settings), run),
  }),
);

export function summaryOf(run: Run, groups: readonly GroupOutline[], lens: Lens): Summary {
  const changed = known(groups.flatMap((group) => surveyChanges(run, group, lens))).length;
  const surveys = groups.map((group) => surveyOf(run, group, lens.settings));
  return {
    bonus: meanOfKnown(surveys.flatMap(({ traces }) => traces.map(({ bonus }) => bonus))),
    changed,
    ...(groups.length === 1 && {
      group: previewOf(run, groups[0]!, {
        settings: lens.settings,
        usualGroupSize: run.usualGroupSize,
        isBeingRead: run.isBeingRead,
      }),
    }),
    provenance: mergeProvenance(surveys.map(({ provenance }) => provenance)),
  };
}
