import type { PageName } from "../../src/features/inspector/protocol";
import { TERMS } from "../../src/common/terms";
import { link, type Box, type PageContext } from "../page";

/** What the user is looking at, from the largest to the smallest. */
const LEVELS = {
  Run: TERMS.run,
  Prompt: "What the policy was asked, and the groups that answered it at each step.",
  Group: TERMS.group,
  Trace: TERMS.trace,
};
type Level = keyof typeof LEVELS;

const TABS: Record<PageName, [level: Level, title: string, meaning: string]> = {
  findings: ["Run", "Findings", "What stands out in the whole run"],
  table: ["Run", "Table", "Every trace, to search, filter and sort"],
  notes: ["Run", "Notes", "The notes that were written on this run"],
  prompt: ["Prompt", "Prompt", ""],
  group: ["Group", "Group", ""],
  why: ["Trace", "Why", "Why this trace got its bonus, step by step"],
  outline: ["Trace", "Outline", "Where the response solves, checks, tries another way and answers"],
  read: ["Trace", "Read", "The response, with its Markdown and maths typeset"],
  filters: ["Trace", "Filters", "What each filter dropped"],
  tokens: ["Trace", "Tokens", "The novelty of each token, as a chart"],
  seen: ["Trace", "Seen before", "Where text like the selection was counted"],
};

export const levelOf = (page: PageName): Level => TABS[page][0];

/** A level opens at the page that it was left at. */
const lastPages = new Map<Level, PageName>();

interface Tab {
  id: string;
  title: string;
  meaning: string;
  isSelected: boolean;
  page: PageName;
}

function drawRow(parent: Box, id: string, tabs: Tab[], { update }: PageContext): Box {
  const row = parent.append<HTMLElement>("div").attr("id", id).attr("role", "tablist");
  row
    .selectAll("button")
    .data(tabs)
    .join("button")
    .attr("id", (tab) => tab.id)
    .attr("role", "tab")
    .attr("title", ({ meaning }) => meaning)
    .attr("aria-selected", ({ isSelected }) => isSelected)
    .text(({ title }) => title)
    .on("click", (_, { page }) => update({ page }));
  return row;
}

export function drawTabs(parent: Box, context: PageContext): void {
  const { state, inEditor, send } = context;
  const current = levelOf(state.page);
  lastPages.set(current, state.page);
  const pagesOf = (level: Level): PageName[] =>
    (Object.keys(TABS) as PageName[]).filter((page) => levelOf(page) === level && (inEditor || page !== "seen"));
  const levels = (Object.keys(LEVELS) as Level[]).map((level): Tab => {
    const page = lastPages.get(level) ?? pagesOf(level)[0]!;
    return {
      id: `level-${level.toLowerCase()}`,
      title: level,
      meaning: LEVELS[level],
      isSelected: level === current,
      page,
    };
  });
  const actions = drawRow(parent, "levels", levels, context).append<HTMLElement>("span").attr("class", "actions");
  const what = "the selected text, or else the whole trace";
  if (inEditor) link(actions, "add-note", "Add note", `Write a note on ${what}`, () => send({ type: "addNote" }));
  link(actions, "copy-link", "Copy link", `Copy a link that opens ${what}`, () => send({ type: "copyLink" }));

  const pages = pagesOf(current).map((page): Tab => {
    return { id: `tab-${page}`, title: TABS[page][1], meaning: TABS[page][2], isSelected: page === state.page, page };
  });
  if (pages.length === 1) return;
  const row = drawRow(parent, "pages", pages, context);
  if (current !== "Run" || !inEditor) return;
  link(row, "show-overview", "Overview ↗", "Open the run's curves and collapses in a page of their own", () =>
    send({ type: "showOverview" }),
  );
}
