import type { SettingsInUse } from "../../src/inspect/changes";
import { describeSettingsInUse } from "../../src/inspect/what-if";
import { usualRanges } from "../../src/overview/events/story";
import { overviewOf, overviewOfRun } from "../../src/overview/overview";
import { changesIn, sampleOfRanges } from "../../src/overview/phrase-sample";
import type { PhraseChanges } from "../../src/overview/phrases";
import { promptHistory } from "../../src/overview/prompt-history";
import { rightRuleOf } from "../../src/runs/outcome/decide";
import { groupHolding, type GroupOutline, type RunTrace } from "../../src/runs/run";
import type { FromBoard } from "../../src/views/board";
import { FIRST_VIEW, overviewPage } from "../../src/views/overview-page";
import { Board } from "../boards/board";
import type { Box } from "../page";
import { openBeside, type HeldRun } from "./beside";
import { download } from "./download";
import { advancePosition, amendPosition, positionNow } from "./history";

/** The overview or a prompt's page, and to its right the trace that was chosen in it. */
export function showOverview(root: Box, run: HeldRun, inUse: SettingsInUse): void {
  const { whole, name } = run;
  const overview = whole
    ? overviewOf({ name, prompts: whole.prompts }, whole.groups, rightRuleOf(run, inUse.settings))
    : overviewOfRun(run, inUse.settings);
  const held = whole && new Map(whole.places.map((place, at) => [place, at]));
  const changesByRanges = new Map<string, PhraseChanges>();
  let view = positionNow()!.overview ?? FIRST_VIEW;

  /** Numbered as in the whole run. */
  function tracesOf(group: GroupOutline): RunTrace[] | null {
    const own = held ? groupHolding(run, held.get(group.members[0]!) ?? -1) : group;
    return own ? run.load(own).traces.map((trace, at) => ({ ...trace, index: group.members[at]! })) : null;
  }

  function draw(): void {
    const course = overview.prompts.find(({ prompt }) => prompt === view.prompt);
    if (course) return board.show({ kind: "prompt", history: promptHistory(course, tracesOf, inUse.settings) });
    // A report that lacks most of the text has only the changes that were worked out for it.
    const page = overviewPage(overview, whole ? { ...view, ranges: usualRanges(overview) } : view, tracesOf);
    const key = JSON.stringify(page.ranges);
    if (page.ranges && !whole && !changesByRanges.has(key))
      changesByRanges.set(key, changesIn([run, run], sampleOfRanges(overview, page.ranges)));
    const partly = whole
      ? [`This page covers the whole run, but the report has only ${run.size.toLocaleString("en")} of its traces.`]
      : [];
    board.show({
      kind: "overview",
      page: { ...page, warnings: [...page.warnings, ...partly] },
      view,
      changes: whole ? whole.changes : (changesByRanges.get(key) ?? null),
      settings: describeSettingsInUse(inUse),
      isFixed: whole !== undefined,
    });
  }

  function receive(message: FromBoard): void {
    if (message.type === "openTrace") return openBeside([[run.side, message.trace]], message.place);
    if (message.type === "exportChart") return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    if (message.type !== "view") return;
    view = { ...view, ...message.change };
    // A prompt's page is a page of its own. A search or an order is not.
    ("prompt" in message.change ? advancePosition : amendPosition)({ overview: view });
    queueMicrotask(draw);
  }

  const board = new Board(root.append("aside").node()!, { inEditor: false, send: receive });
  draw();
}
