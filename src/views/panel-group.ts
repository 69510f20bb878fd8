import { basename } from "node:path";
import { excerpt } from "../common/text";
import type { GroupAnalysis } from "../runs/analysis";
import { describeSettings, instrumentsOf, notesOf, provenanceOf } from "../runs/notes";
import type { Run } from "../runs/run";
import { questionOf } from "../traces/trace";
import type { PanelGroup } from "./panel-protocol";
import { figuresOf, groupTitle } from "./trace-page";

/** A drop-down of thousands would be slow and of no use; the side bar has them all. */
const NEIGHBOURS = 50;

export function toPanelGroup(run: Run, group: GroupAnalysis): PanelGroup {
  const sources = [...new Set(group.traces.flatMap(({ advantageSource }) => advantageSource ?? []))];
  const advantages = sources.map((source) => (source === "logged" ? "as logged" : `computed as ${source} does`));
  return {
    run: run.path,
    index: group.index,
    groupCount: run.groups.length,
    neighbours: run.groups
      .slice(Math.max(0, group.index - NEIGHBOURS), group.index + NEIGHBOURS)
      .map((other) => ({ index: other.index, label: groupTitle(other) })),
    question: excerpt(questionOf(group.traces[0]!.trace), 400),
    notes: notesOf(group, run.usualGroupSize).map(({ text }) => text),
    provenance: [
      provenanceOf(group.traces).join(" "),
      [
        describeSettings(group.settings),
        ...(sources.length > 0 ? [`Advantages are ${advantages.join(" or ")}.`] : []),
      ].join(" "),
      [`Run ${basename(run.path)}.`, ...instrumentsOf(group.traces)].join(" "),
    ],
    bonusSpread: group.bonusSpread,
    gamma: group.gamma,
    alpha: group.settings.alpha,
    traces: group.traces.map((trace) => {
      const { index, number, reward, right, exploration, advantage, shaping } = trace;
      const tooltip = `Trace ${number}: ${figuresOf(trace)}\n${excerpt(trace.trace.response, 120)}`;
      return {
        index,
        number,
        reward,
        right,
        bonus: trace.scored?.bonus ?? null,
        exploration,
        advantage,
        shaping,
        tooltip,
      };
    }),
  };
}
