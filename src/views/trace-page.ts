import { compact, decimal, excerpt } from "../common/text";
import { decisionAt, STAGE_NAMES } from "../inspect/funnel";
import { NOISE_WORDS } from "../wording/noise";
import { differingSettings } from "../inspect/what-if";
import type { Decision } from "../merci/filters";
import { NOISE_KINDS } from "../merci/noise/marks";
import { isScored, type ScoredTrace, type TraceAnalysis } from "../runs/analysis";
import { cautionsAbout } from "../wording/cautions";
import { groupTitle } from "../runs/labels";
import { provenanceOf } from "../runs/provenance";
import { describeProvenance } from "../wording/provenance";
import { NEVER_SCORED } from "../runs/run";
import { hasOnlyIds, promptTextOf } from "../traces/trace";
import type { Place } from "./place";
import { writeResponse, type PageTurn } from "./conversation";
import { colouringOf, COLOURINGS, type Display } from "./display";
import { PageWriter } from "./page-writer";
import { TINT_LEVELS } from "./palette";
import { scaleGroupOf, type Subject } from "./subject";
import { scaleFor } from "./tint-scale";
import { DECISION_STYLES, tokenStyles, type StyledSpan } from "./token-styles";
import type { TextSpan } from "../merci/noise/tags";

/** A trace as a text, and what to draw where. */
export interface TracePage {
  text: string;
  headings: TextSpan[];
  asides: TextSpan[];
  prompt: TextSpan | null;
  responseStart: number;
  legend: StyledSpan[];
  tokens: StyledSpan[];
  /** Where the response is a conversation. */
  turns?: PageTurn[];
}

/** A document that is made once and belongs to no run. */
export interface Sheet {
  page: TracePage;
  /** What a hover says of a token. */
  describe?: (token: number) => string;
}

export function plainSheet(text: string): Sheet {
  return { page: { text, headings: [], asides: [], prompt: null, responseStart: 0, legend: [], tokens: [] } };
}

export function figuresOf({ reward, scored, exploration, advantage, shaping }: TraceAnalysis): string {
  const shaped = shaping ? ` → shaped ${decimal(shaping.shaped)}${shaping.clipped ? " (clipped)" : ""}` : "";
  return (
    `reward ${compact(reward)} · bonus ${decimal(scored?.bonus)} · exploration ${decimal(exploration)}\n` +
    `advantage ${decimal(advantage)}${shaped}`
  );
}

function writeScale(page: PageWriter, subject: Subject, display: Display): StyledSpan[] {
  const colourBy = colouringOf(subject.trace, display);
  const { name, ends } = COLOURINGS[colourBy];
  if (!ends) return [];
  const scale = scaleFor(scaleGroupOf(subject), colourBy);
  page.write(`${name}: ${ends[0]}`);
  const swatches = Array.from({ length: TINT_LEVELS }, (_, level): StyledSpan => {
    const value = scale.valueOf(level);
    const label = scale.valueOf(TINT_LEVELS - 1) >= 0.5 ? value.toFixed(1) : String(Number(value.toPrecision(2)));
    return { ...page.write(` ${label}`), fill: `tint${level}`, mark: null };
  });
  page.line(` ${ends[1]}`);
  return swatches;
}

function writeMarks(page: PageWriter, trace: ScoredTrace, top: number, display: Display): StyledSpan[] {
  const byDecision = colouringOf(trace, display) === "decision";
  const kinds = NOISE_KINDS.filter((kind) => kind === "code" || trace.scored.decisions.includes(kind));
  const labels: Partial<Record<Decision, string>> = {
    kept: "kept",
    coherence: "run too short",
    ...(byDecision ? Object.fromEntries(kinds.map((kind) => [kind, NOISE_WORDS[kind].label])) : { code: "noise" }),
    percentile: `below top ${compact(100 * top)}%`,
    ...(trace.scored.decisions.includes("masked") && { masked: "masked" }),
  };
  page.write(display.stage === "noise" ? "filter:" : `${STAGE_NAMES[display.stage]}:`);
  const samples = (Object.entries(labels) as [Decision, string][])
    .filter(
      ([decision]) =>
        decisionAt(display.stage, decision) === decision && (display.stage !== "raw" || decision === "masked"),
    )
    .map(([decision, label]): StyledSpan => {
      const { fill, mark } = DECISION_STYLES[decision];
      page.write("  ");
      return { ...page.write(label), fill: byDecision ? fill : null, mark };
    });
  page.line(display.stage === "raw" ? "  no filter has run yet" : "");
  return samples;
}

function writeTokens(page: PageWriter, subject: Subject, display: Display): Pick<TracePage, "tokens" | "turns"> {
  const { trace } = subject;
  const { tokens, turns } = writeResponse(page, trace.trace, trace.measurement?.tokens);
  const styles = isScored(trace) ? tokenStyles(trace, scaleGroupOf(subject), display) : [];
  return { tokens: styles.map((style, index) => ({ ...tokens[index]!, ...style })), turns };
}

const MASK_SOURCES = {
  trainer: "The trainer's mask says what the policy wrote. The rest is not counted or paid.",
  roles: "What the policy did not write is masked, by the turns' roles.",
  markers: "What the policy did not write is masked, by the markers in the text.",
};

function maskLine({ trace }: Subject): string[] {
  if (!isScored(trace)) return [];
  const source = trace.trace.merci?.mask;
  if (source) return [MASK_SOURCES[source]];
  const hasU = trace.scored.noise.tool.some((mark, token) => mark && trace.measurement.inverseCounts[token] !== null);
  return hasU ? ["Its tool output was scored without a mask, so only the noise filter keeps it from being paid."] : [];
}

function responseTitle({ trace: { trace } }: Subject): string {
  if (hasOnlyIds(trace)) return "Response (only token ids; score the run to read it)";
  if (trace.response === "") return "Response (empty)";
  return trace["finish_reason"] === "length" ? "Response (cut off at the token limit)" : "Response";
}

function whatIfLine({ inUse, changes, trace }: Subject): string[] {
  if (inUse.settings === inUse.saved) return [];
  const change = changes[trace.number - 1]?.text;
  return [`What-if on ${differingSettings(inUse).join(", ")}${change ? `: ${change}` : ""}`];
}

function besideLine({ trace, beside }: Subject): string[] {
  if (!beside?.trace.scored || !trace.scored) return [];
  const [own, other] = [trace, beside.trace].map((one) => one.trace.merci?.head?.fingerprint);
  const caution = own && own === other ? "" : " The two are not known to share a head, so their u is not comparable.";
  return [`On one colour scale with the trace beside it.${caution}`];
}

export function layOutTrace(subject: Subject, display: Display): TracePage {
  const { run, group, trace } = subject;
  const page = new PageWriter();
  const headings = [
    ...(subject.beside ? [run.name] : []),
    `Trace ${trace.number} of ${group.traces.length} in ${groupTitle(group)}`,
    ...whatIfLine(subject),
  ].map((text) => page.line(text));
  page.line(figuresOf(trace));
  if (trace.unscored && trace.unscored !== NEVER_SCORED) page.line(`Not scored: ${excerpt(trace.unscored, 300)}.`);
  const notes = cautionsAbout(group, run).map(({ text }) => text);
  const asides = [
    ...besideLine(subject),
    describeProvenance(provenanceOf([trace])).join(" "),
    ...maskLine(subject),
    ...notes,
  ].map((text) => page.line(text));
  page.line();

  headings.push(page.line("Prompt"));
  const prompt = page.line(promptTextOf(trace.trace).replace(/\n$/, "") || "(none)");
  page.line();

  const responseHeading = page.line(responseTitle(subject));
  const legend = isScored(trace)
    ? [...writeScale(page, subject, display), ...writeMarks(page, trace, group.settings.top, display)]
    : [];
  page.line();
  const body = writeTokens(page, subject, display);
  const responseStart = responseHeading.start;
  return { text: page.text, headings: [...headings, responseHeading], asides, prompt, responseStart, legend, ...body };
}

/** A text that is being edited, where it stands: no heading, no stand-ins. */
export function layOutDraft(trace: ScoredTrace, styles: readonly Pick<StyledSpan, "fill" | "mark">[]): TracePage {
  let offset = 0;
  const tokens = trace.measurement.tokens.map((token, index) => ({
    start: offset,
    end: (offset += token.length),
    ...styles[index]!,
  }));
  return { text: trace.trace.response, headings: [], asides: [], prompt: null, responseStart: 0, legend: [], tokens };
}

/** Null for text that the response does not have as whole words. */
export function spanOfPlace({ text, tokens, responseStart, legend }: TracePage, place: Place): TextSpan | null {
  if (typeof place !== "string")
    return tokens[place.end - 1] ? { start: tokens[place.start]!.start, end: tokens[place.end - 1]!.end } : null;
  const from = legend.at(-1)?.end ?? text.indexOf("\n", responseStart);
  const isLetter = (at: number): boolean => /[a-z]/i.test(text[at] ?? "");
  for (let start = text.indexOf(place, from); start >= 0; start = text.indexOf(place, start + 1)) {
    if (!isLetter(start - 1) && !isLetter(start + place.length)) return { start, end: start + place.length };
  }
  return null;
}
