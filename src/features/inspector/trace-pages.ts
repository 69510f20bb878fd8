import { counted } from "../../common/text";
import { derivationOf } from "../trace/wording/derivation";
import { funnelOf } from "../trace/funnel";
import { noiseRegions } from "../trace/regions";
import { consequencesOf, weighRegion } from "../trace/wording/regions";
import { keptRanges, rankedSpans, weighSpan } from "../trace/spans";
import { NOISE_WORDS } from "../trace/wording/noise";
import type { Decision } from "../../method/filters";
import { NOISE_KINDS, type NoiseKind } from "../../method/noise/marks";
import { meanOfKnown } from "../../method/statistics";
import { isScored, type ScoredTrace } from "../../runs/analysis";
import { traceOutline } from "../outline/outline";
import type { Subject } from "../trace/subject";
import { scaleFor } from "../trace/tint-scale";
import type { Pages } from "./protocol";

/** Each span or region listed costs a pass over the trace. */
const MAX_LISTED = 30;
const STRIP_CELLS = 120;

export function whyPage({ trace, group }: Subject): Pages["why"] {
  const outline = traceOutline(trace, group.settings);
  if (!isScored(trace)) return { derivation: [], spans: [], spanCount: 0, shaped: null, outline };
  const spans = rankedSpans(trace, group);
  return {
    derivation: derivationOf(trace, group),
    spans: spans.slice(0, MAX_LISTED).map((span) => weighSpan(span, trace, group)),
    spanCount: spans.length,
    shaped: trace.shaping?.shaped ?? null,
    outline,
  };
}

function stripsOf({ group, runGroup }: Subject): Pick<Pages["tokens"], "strips" | "cellTokens"> {
  const scale = scaleFor(runGroup, "u");
  const longest = group.traces.reduce((most, { measurement }) => Math.max(most, measurement?.tokens.length ?? 0), 1);
  const cellTokens = Math.ceil(longest / STRIP_CELLS);
  const strips = group.traces.map(({ measurement, scored }) => {
    const counts = measurement?.inverseCounts ?? [];
    const starts = Array.from({ length: Math.ceil(counts.length / cellTokens) }, (_, cell) => cell * cellTokens);
    const means = starts.map((start) => meanOfKnown(counts.slice(start, start + cellTokens)));
    return {
      length: counts.length,
      levels: means.map((u) => (u === null ? null : scale.levelOf(u))),
      kept: starts.map((start) => scored!.decisions.slice(start, start + cellTokens).includes("kept")),
    };
  });
  return { strips, cellTokens };
}

export function tokensPage(subject: Subject): Pages["tokens"] {
  const { trace } = subject;
  if (!isScored(trace)) return { counts: [], threshold: null, kept: [], noise: [], ...stripsOf(subject) };
  const { threshold } = trace.scored;
  const counts = trace.measurement.inverseCounts;
  return { counts, threshold, kept: keptRanges(trace), noise: noiseRegions(trace), ...stripsOf(subject) };
}

/** "25 to code and 3 to loops", of the kinds that these tokens have. */
function countsOf(kinds: readonly unknown[], joining: string): string {
  return NOISE_KINDS.flatMap((kind) => {
    const count = kinds.filter((other) => other === kind).length;
    return count > 0 ? [`${count} ${joining} ${NOISE_WORDS[kind].noun}`] : [];
  }).join(" and ");
}

/** The losses are the decisions that the funnel counts. A token that several rules mark is counted for the first. */
export function describeBudget({ scored: { budget, runLengths, noise, decisions } }: ScoredTrace): string {
  const top = `the ${counted(budget, "top token")}`;
  const marked = decisions.flatMap((decision, token) => {
    const kind = runLengths[token] && NOISE_KINDS.find((one) => noise[one][token]);
    return kind ? [{ kind, decision }] : [];
  });
  if (marked.length === 0) return `None of ${top} is noise.`;
  const kindsOf = (wanted: Decision): NoiseKind[] =>
    marked.filter(({ decision }) => decision === wanted).map(({ kind }) => kind);
  const [lost, kept, early] = [
    countsOf(decisions, "to"),
    countsOf(kindsOf("kept"), "in"),
    countsOf(kindsOf("coherence"), "in"),
  ];
  return [
    lost ? `Of ${top}, this trace loses ${lost}.` : `The noise filter drops none of ${top}.`,
    kept && `The trace keeps ${kept}, for which the noise filter is off.`,
    early && `The coherence filter had already dropped ${early}.`,
    lost && "The noise filter runs last, so no other token moves up in their place.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function filtersPage({ trace, group }: Subject): Pages["filters"] {
  if (!isScored(trace)) return { funnel: [], budget: "", regions: [], regionCount: 0 };
  const all = noiseRegions(trace);
  const listed = all
    .toSorted((a, b) => b.places - a.places)
    .slice(0, MAX_LISTED)
    .sort((a, b) => a.start - b.start);
  const regions = listed.map((region) => {
    const weighed = weighRegion(region, trace, group);
    const { start, end, description } = weighed;
    return { start, end, description, consequences: consequencesOf(weighed, trace.scored.budget) };
  });
  return { funnel: funnelOf(trace), budget: describeBudget(trace), regions, regionCount: all.length };
}
