import { compact, decimal, excerpt } from "../common/text";
import { decisionAt, STAGE_NAMES } from "../inspect/funnel";
import { differingSettings } from "../inspect/what-if";
import type { Decision } from "../merci/filters";
import { isScored, type ScoredTrace, type TraceAnalysis } from "../runs/analysis";
import { groupTitle, notesOf, provenanceOf } from "../runs/notes";
import { promptTextOf } from "../traces/trace";
import { colouringOf, COLOURINGS, type Display } from "./display";
import { TINT_LEVELS } from "./palette";
import type { Subject } from "./subject";
import { scaleFor } from "./tint-scale";
import { DECISION_STYLES, tokenStyles, type Span, type StyledSpan } from "./token-styles";

/** A trace as a text, and what to draw where. */
export interface TracePage {
  text: string;
  headings: Span[];
  asides: Span[];
  prompt: Span | null;
  responseStart: number;
  legend: StyledSpan[];
  tokens: StyledSpan[];
}

/** The editor would rewrite or hide these, and every later offset would be off. */
const STAND_INS: Record<string, string> = { "\r": "␍", "\u2028": "␤", "\u2029": "¶", "\u0085": "␤", "\0": "␀" };
const REWRITTEN = new RegExp(`[${Object.keys(STAND_INS).join("")}]`, "g");
const LINE_BREAK = "↵";

class PageWriter {
  text = "";

  write(text: string): Span {
    const start = this.text.length;
    this.text += text.replace(REWRITTEN, (character) => STAND_INS[character]!);
    return { start, end: this.text.length };
  }

  line(text = ""): Span {
    const span = this.write(text);
    this.write("\n");
    return span;
  }
}

export function figuresOf({ reward, scored, exploration, advantage, shaping }: TraceAnalysis): string {
  const shaped = shaping ? ` → shaped ${decimal(shaping.shaped)}${shaping.clipped ? " (clipped)" : ""}` : "";
  return (
    `reward ${compact(reward)} · bonus ${decimal(scored?.bonus)} · exploration ${decimal(exploration)}\n` +
    `advantage ${decimal(advantage)}${shaped}`
  );
}

function writeScale(page: PageWriter, { runGroup, trace }: Subject, display: Display): StyledSpan[] {
  const colourBy = colouringOf(trace, display);
  const { name, ends } = COLOURINGS[colourBy];
  if (!ends) return [];
  const scale = scaleFor(runGroup, colourBy);
  page.write(`${name}: ${ends[0]} `);
  const swatches = Array.from({ length: TINT_LEVELS }, (_, level): StyledSpan => {
    const value = scale.valueOf(level);
    const label = scale.valueOf(TINT_LEVELS - 1) >= 0.5 ? value.toFixed(1) : String(Number(value.toPrecision(2)));
    return { ...page.write(` ${label} `), fill: `tint${level}`, mark: null };
  });
  page.line(` ${ends[1]}`);
  return swatches;
}

function writeMarks(page: PageWriter, trace: ScoredTrace, top: number, display: Display): StyledSpan[] {
  const byDecision = colouringOf(trace, display) === "decision";
  const labels: Partial<Record<Decision, string>> = {
    kept: "kept",
    coherence: "run too short",
    ...(byDecision ? { code: "code", repetition: "loop", rare: "rare" } : { code: "noise" }),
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

function writeTokens(page: PageWriter, { trace, runGroup }: Subject, display: Display): StyledSpan[] {
  if (!isScored(trace)) {
    page.write(trace.trace.response);
    return [];
  }
  return tokenStyles(trace, runGroup, display).map(({ fill, mark }, index) => {
    const token = trace.measurement.tokens[index]!;
    // A token that is only a line break would have nothing to tint or to point at.
    const { start, end } = page.write(token.startsWith("\n") ? `${LINE_BREAK}${token}` : token);
    return { start, end, fill, mark };
  });
}

function whatIfLine({ lens, changes, trace }: Subject): string[] {
  if (lens.settings === lens.saved) return [];
  const change = changes[trace.number - 1]?.text;
  return [`What-if on ${differingSettings(lens).join(", ")}${change ? `: ${change}` : ""}`];
}

export function layOutTrace(subject: Subject, display: Display): TracePage {
  const { run, group, trace } = subject;
  const page = new PageWriter();
  const headings = [
    `Trace ${trace.number} of ${group.traces.length} in ${groupTitle(group)}`,
    ...whatIfLine(subject),
  ].map((text) => page.line(text));
  page.line(figuresOf(trace));
  if (trace.unscored) page.line(`Not scored: ${excerpt(trace.unscored, 300)}.`);
  const notes = notesOf(group, run.usualGroupSize).map(({ text }) => text);
  const asides = [provenanceOf([trace]).join(" "), ...notes].map((text) => page.line(text));
  page.line();

  headings.push(page.line("Prompt"));
  const prompt = page.line(promptTextOf(trace.trace).replace(/\n$/, "") || "(none)");
  page.line();

  const cutOff = trace.trace["finish_reason"] === "length" ? " (cut off at the token limit)" : "";
  const responseHeading = page.line(`Response${trace.trace.response === "" ? " (empty)" : cutOff}`);
  const legend = isScored(trace)
    ? [...writeScale(page, subject, display), ...writeMarks(page, trace, group.settings.top, display)]
    : [];
  page.line();
  const tokens = writeTokens(page, subject, display);
  const responseStart = responseHeading.start;
  return { text: page.text, headings: [...headings, responseHeading], asides, prompt, responseStart, legend, tokens };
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
