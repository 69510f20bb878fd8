import { compact, decimal, excerpt } from "../common/text";
import type { Decision } from "../merci/filters";
import type { GroupAnalysis, TraceAnalysis } from "../runs/analysis";
import { notesOf, provenanceOf } from "../runs/notes";
import { promptTextOf } from "../traces/trace";
import { TINT_LEVELS, TintScale } from "./tint-scale";

/** How a decision is drawn, without colour. Tokens outside the top fraction are left plain. */
export type Mark = "kept" | "short-run" | "noise" | "masked";

const MARKS: Record<Decision, Mark | null> = {
  kept: "kept",
  percentile: null,
  coherence: "short-run",
  code: "noise",
  repetition: "noise",
  rare: "noise",
  masked: "masked",
};

/** UTF-16 offsets in the page's text. */
export interface Span {
  start: number;
  end: number;
}

export interface StyledSpan extends Span {
  tint: number | null;
  mark: Mark | null;
}

/** A trace as a text document, and what to draw where. */
export interface TracePage {
  text: string;
  headings: Span[];
  asides: Span[];
  prompt: Span;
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

export function groupTitle({ name, step }: Pick<GroupAnalysis, "name" | "step">): string {
  return `group ${excerpt(name, 40)}${step === null ? "" : `, step ${step}`}`;
}

export function figuresOf({ reward, scored, exploration, advantage, shaping }: TraceAnalysis): string {
  const shaped = shaping ? ` → shaped ${decimal(shaping.shaped)}${shaping.clipped ? " (clipped)" : ""}` : "";
  return (
    [`reward ${compact(reward)}`, `bonus ${decimal(scored?.bonus)}`, `exploration ${decimal(exploration)}`].join(
      " · ",
    ) + `\nadvantage ${decimal(advantage)}${shaped}`
  );
}

function writeLegend(page: PageWriter, scale: TintScale, trace: TraceAnalysis, top: number): StyledSpan[] {
  const legend: StyledSpan[] = [];
  page.write("u  familiar ");
  for (let tint = 0; tint < TINT_LEVELS; tint++) {
    legend.push({ ...page.write(` ${Number(scale.valueOf(tint).toPrecision(2))} `), tint, mark: null });
  }
  page.line(" novel");
  const samples: [Mark | null, string][] = [
    ["kept", "kept"],
    ["short-run", "run too short"],
    ["noise", "noise"],
    [null, `below top ${compact(100 * top)}%`],
  ];
  if (trace.scored?.decisions.includes("masked")) samples.push(["masked", "masked"]);
  page.write("filter");
  for (const [mark, label] of samples) {
    page.write("  ");
    legend.push({ ...page.write(label), tint: null, mark });
  }
  page.line();
  return legend;
}

function writeTokens(page: PageWriter, { measurement, scored, trace }: TraceAnalysis, scale: TintScale): StyledSpan[] {
  if (!measurement || !scored) {
    page.write(trace.response);
    return [];
  }
  return measurement.tokens.map((token, index) => {
    const u = measurement.inverseCounts[index];
    // A token that is only a line break would have nothing to tint or to point at.
    const span = page.write(token.startsWith("\n") ? `${LINE_BREAK}${token}` : token);
    return { ...span, tint: u == null ? null : scale.levelOf(u), mark: MARKS[scored.decisions[index]!] };
  });
}

export function layOutTrace(trace: TraceAnalysis, group: GroupAnalysis, usualGroupSize: number): TracePage {
  const page = new PageWriter();
  const scale = new TintScale(group.traces);
  const title = page.line(`Trace ${trace.number} of ${group.traces.length} in ${groupTitle(group)}`);
  page.line(figuresOf(trace));
  if (trace.unscored) page.line(`Not scored: ${excerpt(trace.unscored, 300)}.`);
  const notes = notesOf(group, usualGroupSize).map(({ text }) => text);
  const asides = [provenanceOf([trace]).join(" "), ...notes].map((text) => page.line(text));
  page.line();
  const legend = trace.scored ? writeLegend(page, scale, trace, group.settings.top) : [];
  if (trace.scored) page.line();

  const promptHeading = page.line("Prompt");
  const prompt = page.line(promptTextOf(trace.trace).replace(/\n$/, "") || "(none)");
  page.line();
  const cutOff = trace.trace["finish_reason"] === "length" ? " (cut off at the token limit)" : "";
  const responseHeading = page.line(`Response${trace.trace.response === "" ? " (empty)" : cutOff}`);
  const responseStart = page.text.length;
  const tokens = writeTokens(page, trace, scale);
  return {
    text: page.text,
    headings: [title, promptHeading, responseHeading],
    asides,
    prompt,
    responseStart,
    legend,
    tokens,
  };
}

/** The tokens that make up the character at an offset: more than one where it is split. */
export function tokensAt({ tokens }: TracePage, offset: number): number[] {
  const last = tokens.findIndex(({ start, end }) => start <= offset && offset < end);
  if (last < 0) return [];
  let first = last;
  while (first > 0 && tokens[first - 1]!.start === tokens[first - 1]!.end) first--;
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}
