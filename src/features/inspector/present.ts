import { counted, excerpt } from "../../common/text";
import { briefly } from "../what-if/changes";
import { differingSettings } from "../what-if/what-if";
import { doubtAboutLuck, whySentences } from "../trace/wording/why";
import { findMatches, type UserRule } from "../../method/noise/user-rules";
import { rememberLast } from "../../method/remember";
import { isScored, type TraceAnalysis } from "../../runs/analysis";
import { cautionsAbout } from "../trace/wording/cautions";
import { describeSettings, groupTitle } from "../../runs/labels";
import { provenanceOf } from "../../runs/provenance";
import { describeScoredWith, describeProvenance } from "../trace/wording/provenance";
import { NEVER_SCORED, type RunGroup } from "../../runs/run";
import { gapToTrainer, trainerSettings } from "../../runs/trainer-record";
import { colouringOf, colouringsFor, type Display } from "../trace/display";
import type { AnalysedDraft } from "../trace/draft";
import { traceOutline } from "../outline/outline";
import { routesOf } from "../parting/routes";
import { readingPage } from "../trace/reading/page";
import { markOf } from "../../runs/outcome/right-rule";
import type { Subject } from "../trace/subject";
import { figuresOf } from "../trace/trace-page";
import type { Page, PageName, Pages, PanelModel, PanelTrace, View } from "./protocol";
import { promptPage } from "./prompt-page";
import { isAboutRun, type RunPage, type RunPageName } from "./run-pages";
import { filtersPage, tokensPage, whyPage } from "./trace-pages";

/** A drop-down of thousands would be slow and of no use; the side bar and the table have them all. */
const NEIGHBOURS = 50;

const PAGES: { [Name in Exclude<PageName, RunPageName>]: (subject: Subject, display: Display) => Pages[Name] } = {
  prompt: promptPage,
  group: ({ runGroup, group, group: { bonusSpread, gamma, settings } }) => ({
    bonusSpread,
    gamma,
    alpha: settings.alpha,
    perToken: settings.ablation === "token-level",
    routes: routesOf(runGroup, group),
  }),
  why: whyPage,
  outline: ({ trace, group }) => traceOutline(trace, group.settings),
  read: readingPage,
  tokens: tokensPage,
  filters: filtersPage,
  seen: ({ trace }) => ({ isScored: isScored(trace) }),
};

function provenanceLines({ run, group }: Subject, provenance = provenanceOf(group.traces)): string[] {
  const sources = [...new Set(group.traces.flatMap(({ advantageSource }) => advantageSource ?? []))];
  const advantages = sources.map((source) => (source === "logged" ? "as logged" : `computed as ${source} does`));
  return [
    describeProvenance(provenance),
    [describeSettings(group.settings), ...(sources.length > 0 ? [`Advantages are ${advantages.join(" or ")}.`] : [])],
    [`Run ${run.name}.`, ...describeScoredWith(provenance)],
  ].map((sentences) => sentences.join(" "));
}

function panelTraces(traces: readonly TraceAnalysis[], changes: Subject["changes"]): PanelTrace[] {
  return traces.map((trace, place) => {
    const { index, number, reward, exploration, advantage, shaping } = trace;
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
      right: markOf(trace),
      bonus,
      exploration,
      advantage,
      shaping,
      change: briefly(changes[place]),
      tooltip,
    };
  });
}

const RULE_EXAMPLES = 3;

const ruleMatchesIn = rememberLast(({ traces }: RunGroup, rules: string): PanelModel["ruleMatches"] =>
  (JSON.parse(rules) as UserRule[]).map((rule) => {
    if (rule.off) return { summary: "It is off.", examples: [] };
    const texts = traces.map(({ trace: { response } }) =>
      findMatches(response, rule).map(({ start, end }) => response.slice(start, Math.min(end, start + 200))),
    );
    const [all, matched] = [texts.flat(), texts.filter((found) => found.length > 0).length];
    return {
      summary: `It matches ${counted(all.length, "time")}, in ${matched} of this group's ${counted(traces.length, "trace")}.`,
      examples: [...new Set(all)].slice(0, RULE_EXAMPLES).map((text) => excerpt(text, 60)),
    };
  }),
);

/** Everything that the panel draws, in the editor and in a report alike. */
export function present(
  subject: Subject,
  display: Display,
  view: View,
  runPage?: RunPage,
  edit?: AnalysedDraft,
): PanelModel {
  const { address, run, group, trace, inUse } = subject;
  return {
    address,
    groupIndex: group.index,
    groupCount: run.groups.length,
    neighbours: run.groups
      .slice(Math.max(0, group.index - NEIGHBOURS), group.index + NEIGHBOURS)
      .map((other) => ({ index: other.index, label: groupTitle(other) })),
    cautions: cautionsAbout(group, run).map(({ text }) => text),
    notes: subject.notes,
    provenance: provenanceLines(subject, runPage?.provenance),
    traces: panelTraces(group.traces, subject.changes).flatMap((row): PanelTrace[] =>
      row.index === edit?.trace.index ? [row, { ...panelTraces([edit.trace], [])[0]!, isEdit: true }] : [row],
    ),
    edit: edit ? `Your edit of trace ${edit.trace.number}: ${edit.lines[0]}.` : "",
    sentences:
      view.page === "why" ? whySentences(trace, group) : view.page === "group" ? doubtAboutLuck(trace, group) : [],
    settings: inUse.settings,
    ruleMatches: ruleMatchesIn(subject.runGroup, JSON.stringify(inUse.settings.rules)),
    tried: differingSettings(inUse),
    display: { ...display, colourBy: colouringOf(trace, display) },
    colourings: colouringsFor(trace),
    page: isAboutRun(view.page)
      ? (runPage?.page ?? null)
      : ({ name: view.page, content: PAGES[view.page](subject, display) } as Page),
    canBeScored: group.traces.every(({ unscored }) => unscored === NEVER_SCORED),
    trainerSettings: group.traces.some(gapToTrainer) ? trainerSettings(group) : null,
  };
}
