import { compact, counted, decimal, excerpt, percent, shortName } from "../common/text";
import { derivationOf, stepValue } from "../wording/derivation";
import { funnelOf, STAGE_NAMES } from "../inspect/funnel";
import { isLuckyWinner } from "../inspect/luck";
import { verdictOf } from "../wording/repeatability";
import { noiseRegions } from "../inspect/regions";
import { consequencesOf, weighRegion } from "../wording/regions";
import { rankedSpans, weighSpan } from "../inspect/spans";
import { surveyOf } from "../inspect/survey";
import { whySentences } from "../wording/why";
import { passAtK } from "../merci/correctness";
import type { Settings } from "../merci/settings";
import { describeFiltered, evidenceIn, looksFiltered } from "../overview/filtered-dumps";
import { isScored, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { cautionsAbout } from "../wording/cautions";
import { describeSettings, groupTitle } from "../runs/labels";
import { mergeProvenance } from "../runs/provenance";
import { describeScoredWith, describeProvenance } from "../wording/provenance";
import type { Run } from "../runs/run";
import { questionOf } from "../traces/trace";
import { findingsPage } from "../views/panel/run-pages";
import { describeBudget } from "../views/panel/trace-pages";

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
  if (unscored) return `unscored: ${excerpt(unscored, 200)}`;
  return [shaping?.clipped && "clipped", isLuckyWinner(trace, group) && "may be luck"].filter(Boolean).join(", ");
}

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
    ...(spread ? [`  μ = ${decimal(spread.mean)}, σ = ${decimal(spread.sigma)}, γ = ${compact(group.gamma)}`] : []),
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
    (step) => `${step.name.padEnd(17)}${stepValue(step).padStart(9)}  ${step.working}`,
  );
  const funnel = funnelOf(trace)
    .slice(1)
    .map(
      ({ stage, removedTokens, removedShare }) =>
        `${STAGE_NAMES[stage]}: − ${counted(removedTokens, "token")}, ${percent(removedShare)} of Σu`,
    );
  const spans = rankedSpans(trace, group).map((span) => {
    const { share, text, without } = weighSpan(span, trace, group);
    return `${percent(share).padStart(4)}  without it B ${decimal(without.bonus)}, shaped ${decimal(without.shaped)}  ${excerpt(JSON.stringify(text), 60)}`;
  });
  const regions = noiseRegions(trace).map((region) => {
    const weighed = weighRegion(region, trace, group);
    return [
      `Tokens ${region.start + 1} to ${region.end}`,
      weighed.description,
      ...consequencesOf(weighed, trace.scored.budget),
    ].join(" · ");
  });
  return [
    ...opening,
    ...part("Derivation", steps),
    ...part("Filters", funnel),
    ...part("Kept spans", spans),
    ...part(describeBudget(trace), regions),
  ];
}

export function findingsAsText(run: Run, settings: Settings): string[] {
  const { basis, findings } = findingsPage(run, settings);
  if (findings.length === 0) return ["", "No findings."];
  return [
    "",
    `Findings, by their total effect on ${basis}`,
    ...findings.flatMap(({ effect, title, detail, cases }) => [
      `${decimal(effect).padStart(9)}  ${title}`,
      ...[detail, ...cases.map((one) => `index ${one.trace + 1} (${one.label}): ${decimal(one.effect)}`)].map(
        (line) => " ".repeat(11) + line,
      ),
    ]),
  ];
}
