import { compact, counted, decimal, excerpt } from "../common/text";
import { passAtK } from "../merci/correctness";
import type { Settings } from "../merci/settings";
import type { GroupAnalysis, TraceAnalysis } from "../runs/analysis";
import { describeSettings, instrumentsOf, notesOf, provenanceOf } from "../runs/notes";
import type { Run } from "../runs/run";
import { questionOf } from "../traces/trace";

const COLUMNS: [heading: string, cell: (trace: TraceAnalysis) => string][] = [
  ["trace", ({ number }) => String(number)],
  ["reward", ({ reward }) => compact(reward)],
  ["tokens", ({ scored }) => String(scored?.length ?? "–")],
  ["kept", ({ scored }) => String(scored?.kept ?? "–")],
  ["bonus", ({ scored }) => decimal(scored?.bonus)],
  ["exploration", ({ exploration }) => decimal(exploration)],
  ["advantage", ({ advantage }) => decimal(advantage)],
  ["shaped", ({ shaping }) => decimal(shaping?.shaped)],
];

function row(cells: readonly string[], remark = ""): string {
  const padded = cells.map((cell, column) => cell.padStart(Math.max(6, COLUMNS[column]![0].length)));
  return `  ${padded.join("  ")}  ${remark}`.trimEnd();
}

function remarkOn({ unscored, shaping }: TraceAnalysis): string {
  if (unscored) return `unscored: ${excerpt(unscored, 200)}`;
  return shaping?.clipped ? "clipped" : "";
}

function groupLines(group: GroupAnalysis, usualSize: number): string[] {
  const step = group.step === null ? "" : `Step ${group.step}, `;
  const { bonusSpread: spread } = group;
  return [
    "",
    `${step}${step ? "group" : "Group"} ${excerpt(group.name, 40)}: ${excerpt(questionOf(group.traces[0]!.trace), 80)}`,
    row(COLUMNS.map(([heading]) => heading)),
    ...group.traces.map((trace) =>
      row(
        COLUMNS.map(([, cell]) => cell(trace)),
        remarkOn(trace),
      ),
    ),
    ...(spread ? [`  μ = ${decimal(spread.mean)}, σ = ${decimal(spread.sigma)}, γ = ${compact(group.gamma)}`] : []),
    ...notesOf(group, usualSize).map(({ text }) => `  ${text}`),
  ];
}

export function explainAsText(run: Run, groups: readonly GroupAnalysis[], settings: Settings): string[] {
  const labels = groups.map((group) => group.traces.map(({ right }) => right));
  const passes = [...new Set([1, run.usualGroupSize])].flatMap((k) => {
    const pass = passAtK(labels, k);
    return pass === null ? [] : [`pass@${k} ${decimal(pass)}`];
  });
  return [
    [`${counted(run.traces.length, "trace")} in ${counted(groups.length, "group")}`, ...passes].join(", "),
    ...instrumentsOf(run.traces).map((line) => excerpt(line, 400)),
    ...provenanceOf(run.traces),
    describeSettings(settings),
    ...groups.flatMap((group) => groupLines(group, run.usualGroupSize)),
  ];
}
