import { diffChars } from "diff";
import { UserError } from "../../common/errors";
import { counted, decimal } from "../../common/text";
import type { Settings } from "../../method/settings";
import { analyseGroup, isScored, type GroupAnalysis, type TraceAnalysis } from "../../runs/analysis";
import { toRunTrace, type RunGroup } from "../../runs/run";
import { maskedCharacters, type Trace } from "../../rollouts/trace";
import type { Subject } from "./subject";

const DIFF_TIMEOUT_MS = 2000;

/** The edited text in parts that are masked or not. What is typed inside masked text is masked too. */
function carryMask(
  original: Trace,
  masked: readonly boolean[],
  text: string,
): Pick<Trace, "tokens" | "inverse_counts"> {
  const changes = diffChars(original.response, text, { timeout: DIFF_TIMEOUT_MS });
  if (!changes)
    throw new UserError("The text is too far from the original to tell what was masked. Undo some of the edit.");
  const parts: [text: string, masked: boolean | undefined][] = [];
  let at = 0;
  for (const { value, added, removed } of changes) {
    if (added) parts.push([value, masked[at - 1] && masked[at]]);
    else if (removed) at += value.length;
    else for (const character of value) parts.push([character, masked[(at += character.length) - 1]]);
  }
  return { tokens: parts.map(([part]) => part), inverse_counts: parts.map(([, isMasked]) => (isMasked ? null : 0)) };
}

/** What to score. The original's own ids are the truth only for the original's own text. */
export function draftOf(text: string, original?: Trace): Trace {
  if (!original) return { group: "text", response: text };
  if (text === original.response) return original;
  const masked = maskedCharacters(original);
  const edited = {
    ...original,
    response: text,
    response_ids: undefined,
    response_mask: undefined,
    merci: { ...original.merci, turns: undefined },
  };
  return masked ? { ...edited, ...carryMask(original, masked, text) } : edited;
}

export interface AnalysedDraft {
  trace: TraceAnalysis;
  group: GroupAnalysis;
  /** The group whose scale the tints are on. */
  scaleGroup: RunGroup;
  /** Its numbers beside the original's, and what to bear in mind. */
  lines: string[];
}

function comparison(draft: TraceAnalysis, { trace: original }: Subject): string[] {
  const against = (now: number | null | undefined, then: number | null | undefined): string =>
    `${decimal(now)} (was ${decimal(then)})`;
  const [recorded, used] = [original.trace.merci, draft.trace.merci];
  const isSame = (part: "model" | "head"): boolean => recorded?.[part]?.fingerprint === used?.[part]?.fingerprint;
  return [
    `bonus ${against(draft.scored?.bonus, original.scored?.bonus)} · shaped advantage ${against(draft.shaping?.shaped, original.shaping?.shaped)}`,
    `Scored in place of trace ${original.number}, with the same reward`,
    ...(isSame("model") && isSame("head")
      ? []
      : ["The backbone or head may differ from the run's, so the two bonuses may not be comparable"]),
    ...([recorded, used].some((info) => info?.precision === "int8")
      ? ["Rounding in int8 moves a bonus a little even where the text is the same"]
      : []),
  ];
}

/** A rescored text in the place of its original, or alone where it has none. */
export function analyseDraft(line: Trace, original: Subject | undefined, settings: Settings): AnalysedDraft {
  const draft = toRunTrace(line, original?.trace.index ?? 0);
  const runGroup: RunGroup = original
    ? {
        ...original.runGroup,
        traces: original.runGroup.traces.map((other) => (other.index === draft.index ? draft : other)),
      }
    : { index: 0, name: line.group, step: null, prompt: 0, label: null, traces: [draft] };
  const group = analyseGroup(runGroup, settings);
  const trace = group.traces.find(({ index }) => index === draft.index)!;
  const analysed = { trace, group, scaleGroup: original?.runGroup ?? runGroup };
  if (!isScored(trace)) return { ...analysed, lines: [`Not scored: ${trace.unscored}`] };
  if (original) return { ...analysed, lines: comparison(trace, original) };
  const { bonus, keptCounts, length } = trace.scored;
  return {
    ...analysed,
    lines: [
      `bonus ${decimal(bonus)} · ${keptCounts.length} of ${counted(length, "token")} kept`,
      "Scored alone, with no prompt",
    ],
  };
}
