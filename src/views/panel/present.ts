import { excerpt } from "../../common/text";
import { briefly } from "../../inspect/changes";
import { differingSettings } from "../../inspect/what-if";
import { whySentences } from "../../inspect/why";
import { describeSettings, groupTitle, instrumentsOf, notesOf, provenanceOf } from "../../runs/notes";
import { questionOf } from "../../traces/trace";
import { colouringOf, colouringsFor, type Display } from "../display";
import type { Subject } from "../subject";
import { figuresOf } from "../trace-page";
import type { PageName, Pages, PanelModel, PanelTrace, View } from "./protocol";
import { findingsPage, tablePage } from "./run-pages";
import { filtersPage, tokensPage, whyPage } from "./trace-pages";

/** A drop-down of thousands would be slow and of no use; the side bar and the table have them all. */
const NEIGHBOURS = 50;

const PAGES: { [Name in PageName]: (subject: Subject, view: View) => Pages[Name] } = {
  group: ({ group: { bonusSpread, gamma, settings } }) => ({
    bonusSpread,
    gamma,
    alpha: settings.alpha,
    perToken: settings.ablation === "token-level",
  }),
  why: whyPage,
  tokens: tokensPage,
  filters: filtersPage,
  findings: findingsPage,
  table: tablePage,
};

function provenanceLines({ run, group }: Subject, isAboutRun: boolean): string[] {
  const traces = isAboutRun ? run.traces : group.traces;
  const sources = [...new Set(group.traces.flatMap(({ advantageSource }) => advantageSource ?? []))];
  const advantages = sources.map((source) => (source === "logged" ? "as logged" : `computed as ${source} does`));
  return [
    provenanceOf(traces),
    [describeSettings(group.settings), ...(sources.length > 0 ? [`Advantages are ${advantages.join(" or ")}.`] : [])],
    [`Run ${run.path.split(/[/\\]/).at(-1)}.`, ...instrumentsOf(traces)],
  ].map((sentences) => sentences.join(" "));
}

function panelTraces({ group, changes }: Subject): PanelTrace[] {
  return group.traces.map((trace, place) => {
    const { index, number, reward, right, exploration, advantage, shaping } = trace;
    const lines = [
      `Trace ${number}: ${figuresOf(trace)}`,
      changes[place]?.text,
      excerpt(trace.trace.response.slice(0, 400), 120),
    ];
    const tooltip = lines.filter(Boolean).join("\n");
    const bonus = trace.scored?.bonus ?? null;
    return {
      index,
      number,
      reward,
      right,
      bonus,
      exploration,
      advantage,
      shaping,
      change: briefly(changes[place]),
      tooltip,
    };
  });
}

/** Everything that the panel draws, in the editor and in a report alike. */
export function present(subject: Subject, display: Display, view: View): PanelModel {
  const { run, group, trace, lens } = subject;
  return {
    address: { run: run.path, trace: trace.index },
    groupIndex: group.index,
    groupCount: run.groups.length,
    neighbours: run.groups
      .slice(Math.max(0, group.index - NEIGHBOURS), group.index + NEIGHBOURS)
      .map((other) => ({ index: other.index, label: groupTitle(other) })),
    question: excerpt(questionOf(trace.trace), 400),
    notes: notesOf(group, run.usualGroupSize).map(({ text }) => text),
    provenance: provenanceLines(subject, view.page === "findings" || view.page === "table"),
    traces: panelTraces(subject),
    sentences: view.page === "group" || view.page === "why" ? whySentences(trace, group) : [],
    settings: lens.settings,
    tried: differingSettings(lens),
    display: { ...display, colourBy: colouringOf(trace, display) },
    colourings: colouringsFor(trace),
    page: { name: view.page, content: PAGES[view.page](subject, view) } as PanelModel["page"],
  };
}
