import { counted, decimal } from "../common/text";
import type { Settings } from "../merci/settings";
import { analyseGroup, isScored, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { groupTitle } from "../runs/notes";
import { toRunTrace, type RunGroup } from "../runs/run";
import type { Trace } from "../traces/trace";
import type { Subject } from "./subject";

/** The original's own ids are the truth only for the original's own text. */
export function draftOf(text: string, original?: Trace): Trace {
  if (!original) return { group: "text", response: text };
  return text === original.response
    ? original
    : { ...original, response: text, response_ids: undefined, response_mask: undefined };
}

/** What the trainer masked stays masked, in the parts before and after the edit. */
function withOriginalMask(line: Trace, { measurement }: TraceAnalysis): Trace {
  const { tokens, inverse_counts: counts } = line;
  if (!measurement || !tokens || !counts) return line;
  const masked = [...counts];
  const carry = (position: (step: number) => number): void => {
    for (
      let step = 0;
      step < tokens.length && tokens.at(position(step)) === measurement.tokens.at(position(step));
      step++
    ) {
      if (measurement.inverseCounts.at(position(step)) === null) masked.splice(position(step), 1, null);
    }
  };
  carry((step) => step);
  carry((step) => -1 - step);
  return { ...line, inverse_counts: masked };
}

export interface AnalysedDraft {
  trace: TraceAnalysis;
  group: GroupAnalysis;
  /** The group whose scale the tints are on. */
  scaleGroup: RunGroup;
  /** Its numbers beside the original's, and what to bear in mind. */
  lines: string[];
}

function comparison(draft: TraceAnalysis, group: GroupAnalysis, { trace: original }: Subject): string[] {
  const against = (now: number | null | undefined, then: number | null | undefined): string =>
    `${decimal(now)} (was ${decimal(then)})`;
  const [recorded, used] = [original.trace.merci, draft.trace.merci];
  const isSame = (part: "model" | "head"): boolean => recorded?.[part]?.fingerprint === used?.[part]?.fingerprint;
  return [
    `bonus ${against(draft.scored?.bonus, original.scored?.bonus)} · μ ${decimal(group.bonusSpread?.mean)} · shaped ${against(draft.shaping?.shaped, original.shaping?.shaped)}`,
    `In place of trace ${original.number} in ${groupTitle(group)}, with its reward`,
    ...(isSame("model") && isSame("head")
      ? []
      : ["Not known to be the run's backbone and head, so it may not be comparable"]),
  ];
}

/** A rescored text in the place of its original, or alone where it has none. */
export function analyseDraft(line: Trace, original: Subject | undefined, settings: Settings): AnalysedDraft {
  const draft = toRunTrace(
    original ? withOriginalMask(line, original.trace) : line,
    original?.trace.index ?? 0,
    () => {},
  );
  const runGroup: RunGroup = original
    ? {
        ...original.runGroup,
        traces: original.runGroup.traces.map((other) => (other.index === draft.index ? draft : other)),
      }
    : { index: 0, name: line.group, step: null, traces: [draft] };
  const group = analyseGroup(runGroup, settings);
  const trace = group.traces.find(({ index }) => index === draft.index)!;
  const analysed = { trace, group, scaleGroup: original?.runGroup ?? runGroup };
  if (!isScored(trace)) return { ...analysed, lines: [`Not scored: ${trace.unscored}`] };
  if (original) return { ...analysed, lines: comparison(trace, group, original) };
  const { bonus, keptCounts, length } = trace.scored;
  return {
    ...analysed,
    lines: [
      `bonus ${decimal(bonus)} · ${keptCounts.length} of ${counted(length, "token")} kept`,
      "Scored alone, with no prompt",
    ],
  };
}
