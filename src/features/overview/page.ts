import { describeSettingsInUse } from "../what-if/what-if";
import type { PhraseChanges } from "../phrases/phrases";
import type { PromptHistory } from "./prompt-history";
import { FIRST_VIEW, type OverviewPage, type OverviewView } from "./overview-page";
import type { Page, PageContext } from "../page";
import { OVERVIEW_QUESTIONS } from "./questions";

/** While a run is being read, drawing it may take this share of the service's time. */
const SHARE_FOR_DRAWING = 0.3;
const SHORTEST_PAUSE_MS = 300;

export interface OverviewModel {
  kind: "overview";
  /** The run's key. */
  scrollKey: string;
  page: OverviewPage;
  view: OverviewView;
  /** Null while they are being worked out. */
  changes: PhraseChanges | null;
  settings: string;
}

export type OverviewOrPrompt = OverviewModel | { kind: "prompt"; history: PromptHistory };
type Message = { type: "view"; change: Partial<OverviewView> } | { type: "export" | "exportTables" };
type Context = PageContext<OverviewView, OverviewOrPrompt, typeof OVERVIEW_QUESTIONS>;

/** The phrases on screen stay there while they are checked, if they are of the same run and steps. */
function changesOnScreen(drawn: Context["drawn"], run: string, { ranges }: OverviewPage): PhraseChanges | null {
  const isSame = drawn?.kind === "overview" && drawn.scrollKey === run && String(drawn.page.ranges) === String(ranges);
  return isSame ? drawn.changes : null;
}

async function showOverview({ runs, view, drawn, host, ask, draw, setPolling }: Context): Promise<void> {
  for (const run = runs[0]!; ;) {
    setPolling(false);
    const { isBeingRead } = await host.outlineOf(run);
    const [inUse, started] = [host.inUse(), performance.now()];
    setPolling(isBeingRead);
    const page = await ask("overview", { settings: inUse.settings, view });
    const { ranges, progress } = page;
    const model = { kind: "overview", scrollKey: run, page, view, settings: describeSettingsInUse(inUse) } as const;
    draw({ ...model, changes: changesOnScreen(drawn, run, page) });
    setPolling(progress !== "");
    if (progress === "") {
      if (!ranges) return;
      const changes = await ask("changes", { settings: inUse.settings, ranges }, { topic: "changes" });
      return draw({ ...model, changes });
    }
    const pause = Math.max(SHORTEST_PAUSE_MS, (performance.now() - started) / SHARE_FOR_DRAWING);
    await new Promise((resolve) => setTimeout(resolve, pause));
    // Drawing ends the loop if the page has moved on meanwhile.
    draw({ ...model, changes: null });
  }
}

async function showPrompt({ view, host, ask, draw, turnTo }: Context, prompt: number): Promise<void> {
  const history = await ask("history", { settings: host.inUse().settings, prompt });
  if (history) draw({ kind: "prompt", history });
  else await turnTo({ view: { ...view, prompt: null } });
}

/** The overview of one run, or the page of one of its prompts. */
export const OVERVIEW_PAGE: Page<OverviewView, OverviewOrPrompt, Message, typeof OVERVIEW_QUESTIONS> = {
  title: "Overview",
  runCount: 1,
  questions: OVERVIEW_QUESTIONS,
  firstView: FIRST_VIEW,
  viewOnReturn: (view) => ({ ...view, prompt: null }),
  waitingText: "Reading the run…",
  show: (context) => (context.view.prompt === null ? showOverview(context) : showPrompt(context, context.view.prompt)),

  receive(message, { runs, view, host, turnTo }) {
    // A prompt's page is a place of its own. A search or an order is not.
    if (message.type === "view") return turnTo({ view: { ...view, ...message.change } }, "prompt" in message.change);
    return message.type === "export" ? host.saveReport?.(runs) : host.saveTables?.(runs[0]!);
  },
};
