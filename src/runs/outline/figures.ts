/** What a trace's outline comes to in numbers. */
import { sumOfCounts } from "../../method/bonus";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import type { Trace } from "../../rollouts/trace";
import type { FilteredTrace } from "../analysis";
import { outsideTurns } from "../episode";
import type { SectionKind } from "./kinds";
import { outlineOf } from "./sections";

/** The response with what a user said blanked out, since "I'll check" there is not the policy's check. */
function ownText(trace: Trace): string {
  let text = trace.response;
  for (const { start, end, role } of trace.merci?.turns ? outsideTurns(trace).turns : []) {
    if (role === "user") text = text.slice(0, start) + " ".repeat(end - start) + text.slice(end);
  }
  return text;
}

export const outlineOfTrace = rememberLast((trace: Trace) => outlineOf(ownText(trace)));

/** Each section's part of the sum that the bonus is made from. Null for a trace with no bonus to share out. */
export const bonusShares = rememberLast(
  ({ trace, measurement, scored }: FilteredTrace, settings: Settings): number[] | null => {
    const { sections } = outlineOfTrace(trace);
    if (!measurement || !scored || !(scored.keptSum > 0) || sections.length === 0) return null;
    const kept = sections.map((): number[] => []);
    const { tokens, inverseCounts } = measurement;
    for (let token = 0, end = 0, section = 0; token < tokens.length; token++) {
      end += tokens[token]!.length;
      if (scored.decisions[token] !== "kept") continue;
      // A token that lies across a border goes with its last character, since it may open with a line break.
      while (section < sections.length - 1 && sections[section]!.end < end) section++;
      kept[section]!.push(inverseCounts[token] ?? 0);
    }
    return kept.map((counts) => sumOfCounts(counts, settings) / scored.keptSum);
  },
);

export function bonusShareOf(kind: SectionKind, trace: FilteredTrace, settings: Settings): number | null {
  if (!trace.scored) return null;
  const { sections } = outlineOfTrace(trace.trace);
  const shares = bonusShares(trace, settings);
  return shares && shares.reduce((total, share, at) => (sections[at]!.kind === kind ? total + share : total), 0);
}

/** Null for a trace with no text. */
export function countOf(kind: SectionKind, trace: Trace): number | null {
  const { sections } = outlineOfTrace(trace);
  return sections.length > 0 ? sections.filter((section) => section.kind === kind).length : null;
}

export function shareAfterAnswer(trace: Trace): number | null {
  const { firstAnswer } = outlineOfTrace(trace);
  return firstAnswer && 1 - firstAnswer.end / trace.response.length;
}
