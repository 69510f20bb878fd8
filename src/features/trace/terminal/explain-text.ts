import { compact, counted, decimal, excerpt, percent, shortName } from "../../../common/text";
import { derivationOf, stepValue } from "../wording/derivation";
import { funnelOf } from "../funnel";
import { isLuckyWinner } from "../../luck";
import { verdictOf } from "../../luck/wording";
import { noiseRegions } from "../regions";
import { consequencesOf, weighRegion } from "../wording/regions";
import { rankedSpans, weighSpan } from "../spans";
import { rightRuleOf } from "../../../runs/outcome/decide";
import { describeRightRule } from "../../../runs/outcome/wording";
import { surveyOf } from "../../table/survey";
import { whySentences, whyUnscored } from "../wording/why";
import { passAtK } from "../../../method/correctness";
import type { Settings } from "../../../method/settings";
import { describeFiltered, evidenceIn, looksFiltered } from "../../overview/filtered-dumps";
import { isScored, type GroupAnalysis, type TraceAnalysis } from "../../../runs/analysis";
import { cautionsAbout } from "../wording/cautions";
import { describeSettings, groupTitle } from "../../../runs/labels";
import { mergeProvenance } from "../../../runs/provenance";
import { describeScoredWith, describeProvenance } from "../wording/provenance";
import type { Run } from "../../../runs/run";
import { questionOf } from "../../../rollouts/chat/question";
import { OFF_TOPIC } from "../../findings/finding";
import { findingsPage } from "../../inspector/run-pages";
import { describeBudget } from "../../inspector/trace-pages";
import { aligned, indented } from "../../../common/columns";

const SPAN_HEADINGS = ["Share", "Bonus without it", "Shaped advantage without it"];

const COLUMNS: [heading: string, cell: (trace: TraceAnalysis) => string][] = [
  ["index", ({ index }) => String(index + 1)],
  ["trace", ({ number }) => String(number)],
  ["reward", ({ reward }) => compact(reward)],
  ["tokens", ({ scored }) => String(scored?.length ?? "–")],
  ["kept", ({ scored }) => String(scored?.keptCounts.length ?? "–")],
  ["bonus", ({ scored }) => decimal(scored?.bonus)],
  ["exploration", ({ exploration }) => decimal(exploration)],
  ["advantage", ({ advantage }) => decimal(advantage)],
  ["shaped", ({ shaping }) => decimal(shaping?.shaped)],
];

function row(cells: readonly string[], remark = ""): string {
  const padded = cells.map((cell, column) => cell.padStart(Math.max(6, COLUMNS[column]![0].length)));
  return `  ${padded.join("  ")}  ${remark}`.trimEnd();
}

function remarkOn(trace: TraceAnalysis, group: GroupAnalysis): string {
  const { unscored, shaping } = trace;
  if (unscored) return `no bonus, because ${whyUnscored(unscored)}`;
  return [shaping?.clipped && "clipped", isLuckyWinner(trace, group) && "may be luck"].filter(Boolean).join(", ");
}

/** Stands once, above the groups' tables. */
export const COLUMNS_EXPLAINED = [
  "",
  "Columns",
  "  index        The trace's place in the run, which --trace takes.",
  "  trace        Its place in its group.",
  "  kept         How many of its tokens passed all three filters. Only those add to the bonus.",
  "  exploration  How far its bonus is above the group's mean, in standard deviations.",
  "  shaped       The advantage after the bonus is added, which MERCI trains on.",
];

export function groupAsText(group: GroupAnalysis, run: Run): string[] {
  const step = group.step === null ? "" : `Step ${group.step}, `;
  const { bonusSpread: spread } = group;
  return [
    "",
    `${step}${step ? "group" : "Group"} ${shortName(group.name, 40)}: ${excerpt(questionOf(group.traces[0]!.trace), 80)}`,
    row(COLUMNS.map(([heading]) => heading)),
    ...group.traces.map((trace) =>
      row(
        COLUMNS.map(([, cell]) => cell(trace)),
        remarkOn(trace, group),
      ),
    ),
    ...(spread
      ? [
          `  The mean bonus is ${decimal(spread.mean)}, its standard deviation is ${decimal(spread.sigma)}, and the weight γ is ${compact(group.gamma)}.`,
        ]
      : []),
    ...cautionsAbout(group, run).map(({ text }) => `  ${text}`),
  ];
}

export function summaryAsText(run: Run, settings: Settings): string[] {
  const groups = run.groups.map((group) => surveyOf(run, group, settings));
  const provenance = mergeProvenance(groups.map((group) => group.provenance));
  const labels = groups.map((group) => group.traces.map(({ right }) => right));
  const isFiltered = looksFiltered(
    groups.filter((_, at) => run.groups[at]!.step !== null).map(({ traces }) => evidenceIn(traces)),
  );
  const passes = [...new Set([1, run.usualGroupSize])].flatMap((k) => {
    const pass = passAtK(labels, k);
    return pass === null ? [] : [`pass@${k} ${decimal(pass)}${isFiltered ? " (filtered)" : ""}`];
  });
  return [
    [`${counted(run.size, "trace")} in ${counted(groups.length, "group")}`, ...passes].join(", "),
    describeRightRule(rightRuleOf(run, settings), "terminal"),
    ...(isFiltered ? [describeFiltered("This run")] : []),
    verdictOf(run, settings).sentences.join(" "),
    ...describeScoredWith(provenance).map((line) => excerpt(line, 400)),
    ...describeProvenance(provenance),
    describeSettings(settings),
  ];
}

export function whyAsText(trace: TraceAnalysis, group: GroupAnalysis): string[] {
  const opening = [
    "",
    `Index ${trace.index + 1}: trace ${trace.number} in ${groupTitle(group)}`,
    ...whySentences(trace, group),
  ];
  if (!isScored(trace)) return opening;
  const part = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
  const steps = derivationOf(trace, group).map(
    (step) => `${step.name.padEnd(18)}${stepValue(step).padStart(9)}  ${step.working}`,
  );
  const funnel = funnelOf(trace)
    .slice(1)
    .map(
      ({ stage, removedTokens, removedShare }) =>
        `The ${stage} filter dropped ${counted(removedTokens, "token")}, with ${percent(removedShare)} of the response's total novelty.`,
    );
  const spans = rankedSpans(trace, group).map((span) => {
    const { share, text, without } = weighSpan(span, trace, group);
    return {
      cells: [percent(share), decimal(without.bonus), decimal(without.shaped)],
      text: excerpt(JSON.stringify(text), 60),
    };
  });
  const spanTable = aligned([SPAN_HEADINGS, ...spans.map(({ cells }) => cells)]).map(
    (line, at) => `${line}  ${spans[at - 1]?.text ?? "Span"}`,
  );
  const regions = noiseRegions(trace).flatMap((region) => {
    const weighed = weighRegion(region, trace, group);
    return [
      `Tokens ${region.start + 1} to ${region.end}. ${weighed.description}.`,
      ...indented(consequencesOf(weighed, trace.scored.budget)),
    ];
  });
  return [
    ...opening,
    ...part("Derivation", steps),
    ...part("Filters", funnel),
    ...part("Kept spans", spans.length > 0 ? spanTable : []),
    ...part(describeBudget(trace), regions),
  ];
}

export function findingsAsText(run: Run, settings: Settings): string[] {
  const { aboutEffects, isScored, findings } = findingsPage(run, settings);
  if (findings.length === 0)
    return ["", isScored ? "No findings." : "No trace is scored, so there can be no findings."];
  return [
    "",
    `Findings. ${aboutEffects}`,
    ...findings.flatMap(({ kind, effect, share, title, detail, cases }) => [
      `${decimal(effect).padStart(9)}  ${share ? `(${share})  ` : ""}${title}`,
      ...[
        detail,
        ...(kind === OFF_TOPIC ? ["To see the run without them, add --off-topic-filter."] : []),
        ...cases.map((one) => `index ${one.trace + 1} (${one.label}): ${decimal(one.effect)}`),
      ].map((line) => " ".repeat(11) + line),
    ]),
  ];
}
