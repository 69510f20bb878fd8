import * as vscode from "vscode";
import { compact, counted, decimal, excerpt } from "../../common/text";
import { briefly } from "../../features/what-if/changes";
import type { Summary } from "../../features/table/summary";
import { known, sum } from "../../method/statistics";
import type { TraceAnalysis } from "../../runs/analysis";
import { groupLabel } from "../../runs/labels";
import { describeScoredWith, describeProvenance } from "../../features/trace/wording/provenance";
import type { GroupOutline, RunOutline } from "../../runs/run";
import { markOf } from "../../runs/outcome/right-rule";
import type { Subject } from "../../features/trace/subject";
import { figuresOf } from "../../features/trace/trace-page";
import { pathsOf } from "../open-runs";
import { groupsUnder, type Row } from "./rows";

// Tooltips are plain strings, which the editor never reads as Markdown.

function traceIcon(analysed: TraceAnalysis): vscode.ThemeIcon {
  const [{ unscored, trace }, right] = [analysed, markOf(analysed)];
  if (unscored && trace.tokens !== undefined) return new vscode.ThemeIcon("circle-slash");
  if (right === null) return new vscode.ThemeIcon("circle-outline");
  return new vscode.ThemeIcon(
    right ? "check" : "close",
    new vscode.ThemeColor(`testing.icon${right ? "Passed" : "Failed"}`),
  );
}

export function traceItem({ address, trace, changes }: Subject, edit: TraceAnalysis | undefined): vscode.TreeItem {
  const edited = edit?.index === trace.index ? `bonus after edit ${decimal(edit.scored?.bonus)} · ` : "";
  const change = changes[trace.number - 1];
  return {
    label: `Trace ${trace.number} ${briefly(change)}`.trimEnd(),
    description: `${edited}reward ${compact(trace.reward)} · ${trace.scored ? `bonus ${decimal(trace.scored.bonus)}` : "not scored"}`,
    tooltip: known([figuresOf(trace), change?.text, excerpt(trace.trace.response.slice(0, 1000), 300)]).join("\n\n"),
    iconPath: traceIcon(trace),
    collapsibleState: vscode.TreeItemCollapsibleState.None,
    command: { command: "merciLens.openTrace", title: "Open Trace", arguments: [address] },
  };
}

function meansOf(groups: readonly GroupOutline[], summary: Summary | null): string {
  const rewarded = sum(groups.map(({ rewards }) => rewards.count));
  const reward = rewarded > 0 ? sum(groups.map(({ rewards }) => rewards.total)) / rewarded : null;
  const scored = groups.filter((group) => group.scored > 0).length;
  const part = scored < groups.length ? ` in ${scored} of ${groups.length} groups` : "";
  return `reward ${decimal(reward, 2)}${summary?.bonus == null ? "" : ` · bonus ${decimal(summary.bonus)}${part}`}`;
}

/** A row that stands for many traces. Without a summary, it shows what the outline knows. */
export function branchItem(row: Row, run: RunOutline, summary: Summary | null, isWhatIf: boolean): vscode.TreeItem {
  const groups = groupsUnder(row, run);
  const size = counted(sum(groups.map(({ members }) => members.length)), "trace");
  const figures = meansOf(groups, summary);
  const description =
    isWhatIf && summary?.changed ? `what-if changes ${counted(summary.changed, "trace")} · ${figures}` : figures;
  const means = `Means over ${size}: ${figures}`;
  switch (row.kind) {
    case "step":
      return { label: row.step === null ? "No step" : `Step ${row.step}`, description, tooltip: means };
    case "page":
      return { label: `Groups ${row.from + 1} to ${row.from + groups.length}`, description, tooltip: means };
    case "run": {
      const origin = summary
        ? [...describeProvenance(summary.provenance), ...describeScoredWith(summary.provenance)]
        : [];
      const scored = groups.filter((group) => group.scored > 0).length;
      if (run.size === 0 && !run.isBeingRead) {
        return { label: run.name, description: "waiting for the first step", iconPath: new vscode.ThemeIcon("watch") };
      }
      const state = run.isBeingRead
        ? `reading: ${size}`
        : scored === groups.length
          ? null
          : scored === 0
            ? "not scored"
            : `${scored} of ${counted(groups.length, "group")} scored`;
      return {
        label: run.name.replace(/\.merci\.jsonl$/, ""),
        description: known([state, description]).join(" · "),
        tooltip: [...pathsOf(row.run), means, ...origin].join("\n"),
        iconPath: new vscode.ThemeIcon(run.isBeingRead ? "loading~spin" : "graph"),
      };
    }
    default: {
      const { cautions = [], question = "" } = summary?.group ?? {};
      return {
        label: groups[0] ? groupLabel(groups[0], 24) : "",
        description: [description, ...cautions.map(({ label }) => label), groups[0]?.label ? "" : excerpt(question, 80)]
          .filter(Boolean)
          .join(" · "),
        tooltip: [excerpt(groups[0]?.name ?? "", 400), question, means, ...cautions.map(({ text }) => text)].join(
          "\n\n",
        ),
      };
    }
  }
}
