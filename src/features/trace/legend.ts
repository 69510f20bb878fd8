import { compact } from "../../common/text";
import { decisionAt, STAGE_NAMES } from "./funnel";
import { NOISE_WORDS } from "./wording/noise";
import type { Decision } from "../../method/filters";
import { NOISE_KINDS } from "../../method/noise/marks";
import { isScored, type ScoredTrace } from "../../runs/analysis";
import { colouringOf, COLOURINGS, type Display } from "./display";
import { TINT_LEVELS } from "./palette";
import { scaleGroupOf, type Subject } from "./subject";
import { scaleFor } from "./tint-scale";
import { styleOf, type Style } from "./token-styles";

type Part = { text: string; style?: Style };

/** Lines of text, with some parts drawn as tokens are. */
export type Legend = Part[][];

function scaleLine(subject: Subject, display: Display): Part[] {
  const colourBy = colouringOf(subject.trace, display);
  const { name, ends } = COLOURINGS[colourBy];
  if (!ends) return [];
  const scale = scaleFor(scaleGroupOf(subject), colourBy);
  const [low, high] = [0, TINT_LEVELS - 1].map((level) => Number(scale.valueOf(level).toPrecision(2)));
  const swatches = Array.from({ length: TINT_LEVELS }, (_, level): Part => {
    return { text: " ", style: { fill: `tint${level}`, mark: null } };
  });
  return [{ text: `${name}: ${ends[0]} ${low} ` }, ...swatches, { text: ` ${high} ${ends[1]}` }];
}

function marksLine(trace: ScoredTrace, top: number, display: Display): Part[] {
  const { stage } = display;
  const byDecision = colouringOf(trace, display) === "decision";
  const kinds = NOISE_KINDS.filter((kind) => kind === "code" || trace.scored.decisions.includes(kind));
  const labels: Partial<Record<Decision, string>> = {
    kept: stage === "noise" ? "kept" : "still in",
    coherence: "short stretch",
    ...(byDecision ? Object.fromEntries(kinds.map((kind) => [kind, NOISE_WORDS[kind].label])) : { code: "noise" }),
    percentile: `not in the top ${compact(100 * top)}%`,
    ...(trace.scored.decisions.includes("masked") && { masked: "masked" }),
  };
  const samples = (Object.entries(labels) as [Decision, string][])
    .filter(([decision]) => decisionAt(stage, decision) === decision && (stage !== "raw" || decision === "masked"))
    .map(([decision, text]): Part => {
      const { fill, mark } = styleOf(decision, trace);
      return { text, style: { fill: byDecision ? fill : null, mark } };
    });
  const opening =
    stage === "noise" ? [] : [{ text: stage === "raw" ? "no filter has run yet" : `${STAGE_NAMES[stage]}:` }];
  return [...opening, ...samples].flatMap((part, at) => (at > 0 ? [{ text: "  " }, part] : part));
}

/** What the tints and the marks mean. An unscored trace has none. */
export function layOutLegend(subject: Subject, display: Display): Legend {
  const { trace, group } = subject;
  if (!isScored(trace)) return [];
  return [scaleLine(subject, display), marksLine(trace, group.settings.top, display)].filter(({ length }) => length);
}
