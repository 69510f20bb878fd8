import { compact, decimal, excerpt, shortName } from "../../common/text";
import { differingSettings } from "../what-if/what-if";
import { whyInBrief } from "./wording/why";
import type { TextSpan } from "../../method/noise/tags";
import { isScored, type ScoredTrace, type TraceAnalysis } from "../../runs/analysis";
import { cautionsAbout } from "./wording/cautions";
import { groupTitle } from "../../runs/labels";
import { outlineOfTrace } from "../../runs/outline/figures";
import { provenanceOf } from "../../runs/provenance";
import { describeProvenance } from "./wording/provenance";
import { NEVER_SCORED } from "../../runs/run";
import { questionOf } from "../../rollouts/chat/question";
import { hasOnlyIds, promptTextOf } from "../../rollouts/trace";
import { describeNote } from "../notes/wording";
import { settingLabels } from "../what-if/settings-wording";
import { writeResponse, type PageTurn } from "./conversation";
import type { Display } from "./display";
import { layOutLegend } from "./legend";
import { PageWriter } from "./page-writer";
import { charactersOf, type Place } from "./place";
import { scaleGroupOf, type Subject } from "./subject";
import { tokenStyles, type StyledSpan } from "./token-styles";

/** A longer question would push the response off the screen. All of it is under the response. */
const QUESTION_CHARACTERS = 600;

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
  /** The sections under the response, which start folded. */
  folds?: PageTurn[];
  /** Where each UTF-16 unit of the response stands in the text. */
  characters?: Int32Array;
  /** The user's notes, and the parts of the response that they are about. */
  notes?: TextSpan[];
  noted?: TextSpan[];
  /** Our own words, whose terms a hover explains. */
  explained?: TextSpan[];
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

export function figuresOf({ reward, scored, exploration, advantage, shaping, isUnrewarded }: TraceAnalysis): string {
  const shaped = shaping ? ` → shaped ${decimal(shaping.shaped)}${shaping.clipped ? " (clipped)" : ""}` : "";
  return (
    `reward ${compact(reward)}${isUnrewarded ? " (the answer is right, but unrewarded)" : ""} · bonus ${decimal(scored?.bonus)} · exploration ${decimal(exploration)}\n` +
    `advantage ${decimal(advantage)}${shaped}`
  );
}

function writeLegend(page: PageWriter, subject: Subject, display: Display): StyledSpan[] {
  return layOutLegend(subject, display).flatMap((parts) => {
    const spans = parts.map(({ text, style }) => ({ span: page.write(text), style }));
    page.line();
    return spans.flatMap(({ span, style }) => (style ? { ...span, ...style } : []));
  });
}

function writeTokens(
  page: PageWriter,
  subject: Subject,
  display: Display,
): Pick<TracePage, "tokens" | "turns" | "characters"> {
  const { trace } = subject;
  const { tokens, ...written } = writeResponse(page, trace.trace, trace.measurement?.tokens);
  const styles = isScored(trace) ? tokenStyles(trace, scaleGroupOf(subject), display) : [];
  return { tokens: styles.map((style, index) => ({ ...tokens[index]!, ...style })), ...written };
}

const MASK_SOURCES = {
  trainer: "The trainer's mask says what the policy wrote. The rest is not counted, and earns no bonus.",
  roles: "What the policy did not write is masked, by the turns' roles.",
  markers: "What the policy did not write is masked, by the markers in the text.",
};

function maskLine({ trace }: Subject): string[] {
  if (!isScored(trace)) return [];
  const source = trace.trace.merci?.mask;
  if (source) return [MASK_SOURCES[source]];
  const hasU = trace.scored.noise.tool.some((mark, token) => mark && trace.measurement.inverseCounts[token] !== null);
  return hasU
    ? ["Its tool output was scored without a mask, so only the noise filter keeps it from earning a bonus."]
    : [];
}

function responseTitle({ trace: { trace } }: Subject): string {
  if (hasOnlyIds(trace)) return "Response (only token ids; score the run to read it)";
  if (trace.response === "") return "Response (empty)";
  return trace["finish_reason"] === "length" ? "Response (cut off at the token limit)" : "Response";
}

function whatIfLine({ inUse, changes, trace }: Subject): string[] {
  if (inUse.settings === inUse.saved) return [];
  const change = changes[trace.number - 1]?.text;
  return [`What-if on ${settingLabels(differingSettings(inUse))}${change ? `: ${change}` : ""}`];
}

function besideLine({ trace, beside }: Subject): string[] {
  if (!beside?.trace.scored || !trace.scored) return [];
  const [own, other] = [trace, beside.trace].map((one) => one.trace.merci?.head?.fingerprint);
  const caution =
    own && own === other ? "" : " The two are not known to share a head, so their novelty is not comparable.";
  return [`On one colour scale with the trace beside it.${caution}`];
}

function writeFold(page: PageWriter, title: string, text: string): PageTurn {
  page.line();
  return { heading: page.line(title), body: page.line(text), isOutside: true, isFolded: true };
}

/** It leads with why the trace got its bonus. What is seldom needed stands under the response. */
export function layOutTrace(subject: Subject, display: Display): TracePage {
  const { run, group, trace } = subject;
  const page = new PageWriter();
  const headings = [
    ...(subject.beside ? [run.name] : []),
    `Trace ${trace.number} of ${group.traces.length} in ${groupTitle(group)}`,
    ...whatIfLine(subject),
  ].map((text) => page.line(text));
  const lead = page.line(whyInBrief(trace, group, display.stage));
  if (trace.unscored && trace.unscored !== NEVER_SCORED) page.line(`Not scored: ${excerpt(trace.unscored, 300)}.`);
  // The lead of a scored trace says that the rewards are equal.
  const cautions = cautionsAbout(group, run).filter(({ mark }) => mark !== "equal rewards" || !isScored(trace));
  const asides = [...besideLine(subject), ...cautions.map(({ text }) => text)].map((text) => page.line(text));
  const notes = subject.notes.map((note) => page.line(describeNote(note)));
  page.line();

  const [whole, question] = [promptTextOf(trace.trace), questionOf(trace.trace)];
  const asked = question.length > QUESTION_CHARACTERS ? shortName(question, QUESTION_CHARACTERS) : question;
  headings.push(page.line("Question"));
  const prompt = page.line(asked || "(none)");
  page.line();

  const responseHeading = page.line(responseTitle(subject));
  const legend = writeLegend(page, subject, display);
  const key = { start: responseHeading.end, end: page.line().start };
  const body = writeTokens(page, subject, display);
  page.line();

  const details = [figuresOf(trace), describeProvenance(provenanceOf([trace])).join(" "), ...maskLine(subject)];
  const folds = [
    writeFold(page, "Figures, and where they come from", details.join("\n")),
    ...(whole.trim() === asked ? [] : [writeFold(page, "The whole prompt", whole.replace(/\n$/, ""))]),
  ];
  const noted = subject.notes.flatMap(({ span }) => (span && spanOfCharacters(body, span)) ?? []);
  return {
    text: page.text,
    headings: [...headings, responseHeading],
    asides,
    prompt,
    responseStart: responseHeading.start,
    legend,
    ...body,
    folds,
    notes,
    noted,
    explained: [lead, ...asides, key, folds[0]!.body],
  };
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

function spanOfCharacters({ characters }: Pick<TracePage, "characters">, { start, end }: TextSpan): TextSpan | null {
  const [first, last] = [characters?.[start], characters?.[end - 1]];
  return first === undefined || last === undefined ? null : { start: first, end: last + 1 };
}

/** Where a place stands in the page's text. Null for one that the response does not have. */
export function spanOfPlace(page: TracePage, trace: TraceAnalysis, place: Place): TextSpan | null {
  const { tokens } = page;
  if (typeof place !== "string" && "start" in place)
    return tokens[place.end - 1] ? { start: tokens[place.start]!.start, end: tokens[place.end - 1]!.end } : null;
  const span = charactersOf(trace, place);
  return span ? spanOfCharacters(page, span) : null;
}

/** Where the outline's sections stand in the page's text, each up to the next. A conversation folds by its turns instead. */
export function sectionFolds({ characters, turns = [] }: TracePage, { trace }: TraceAnalysis): TextSpan[] {
  const { sections } = outlineOfTrace(trace);
  if (!characters || turns.length > 0 || sections.length < 2) return [];
  return sections.map(({ start, end }) => ({
    start: characters[start]!,
    end: characters[end] ?? characters[end - 1]!,
  }));
}

/** The part of the response that a part of the page's text covers, if it covers any. */
export function charactersUnder({ characters }: TracePage, { start: from, end: to }: TextSpan): TextSpan | undefined {
  const start = characters?.findIndex((place) => place >= from) ?? -1;
  const end = (characters?.findLastIndex((place) => place < to) ?? -1) + 1;
  return start >= 0 && start < end ? { start, end } : undefined;
}
