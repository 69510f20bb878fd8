import { select } from "d3-selection";
import { WHOLE_TABLE } from "../../src/features/table/table";
import {
  NOTHING_LIVE,
  viewForAnotherRun,
  type FromPanel,
  type Live,
  type PageName,
  type Pages,
  type PanelModel,
  type ToPanel,
} from "../../src/features/inspector/protocol";
import { textField, whenNotInUse } from "../controls";
import { keepingFocus, place, writeExplained, type Box, type PageContext, type PanelState } from "../page";
import { drawFiltersPage } from "./filters";
import { drawFindingsPage } from "./findings";
import { drawGroupPage } from "./group";
import { drawNotesPage, drawOwnNotes } from "./notes";
import { drawOutlinePage } from "./outline";
import { drawPromptPage } from "./prompt";
import { drawReadPage } from "./read";
import { drawSeenPage } from "./seen";
import { drawTablePage } from "./table";
import { drawTokensPage } from "./tokens";
import { drawWhyPage } from "./why";
import "../style.css";
import { drawTabs, levelOf } from "./tabs";
import { drawPageOptions, drawToolbar } from "./toolbar";
import { createVerdict } from "./verdict";
import { createWhatIf, drawWhatIfBanner } from "./what-if";

const PAGES: { [Name in PageName]: (context: PageContext, page: Pages[Name]) => void } = {
  group: drawGroupPage,
  why: drawWhyPage,
  outline: drawOutlinePage,
  read: drawReadPage,
  prompt: drawPromptPage,
  notes: drawNotesPage,
  tokens: drawTokensPage,
  filters: drawFiltersPage,
  seen: drawSeenPage,
  findings: drawFindingsPage,
  table: drawTablePage,
};

const FIRST_STATE: PanelState = { page: "group", query: WHOLE_TABLE, offset: 0, order: "run", whatIfOpen: false };

/** The editor, or a report. */
export interface Host {
  inEditor: boolean;
  state: Partial<PanelState>;
  send: (message: FromPanel) => void;
  remember: (state: PanelState, model: PanelModel) => void;
}

function drawPage<Name extends PageName>(context: PageContext, page: { name: Name; content: Pages[Name] }): void {
  PAGES[page.name](context, page.content);
}

/** Draws whatever model the host sends. The sliders and the search box stay; all else is drawn anew. */
export class Panel {
  private state: PanelState;
  private model: PanelModel | null = null;
  private live = NOTHING_LIVE;
  /** Which of the table's rows are on screen: other ones start from the top. */
  private rowsDrawn = "";
  private listeners: [keyof Live, () => void][] = [];
  private readonly parts: Record<"toolbar" | "whatIf" | "tabs" | "search" | "content", Box>;
  private readonly showVerdict: (verdict: Live["verdict"]) => void;
  private readonly showSettings: (model: PanelModel) => void;

  constructor(
    root: HTMLElement,
    private readonly host: Host,
  ) {
    this.state = { ...FIRST_STATE, ...host.state };
    const part = (tag: string, id: string): Box => select(root).append<HTMLElement>(tag).attr("id", id);
    this.showVerdict = createVerdict(part("details", "run-verdict"));
    this.showVerdict(null);
    this.parts = {
      toolbar: part("nav", "toolbar").attr("class", "controls"),
      whatIf: part("div", "settings").attr("hidden", true),
      tabs: part("div", "tabs"),
      search: part("div", "search-box").attr("hidden", true),
      content: part("main", "content"),
    };
    this.showSettings = createWhatIf(this.parts.whatIf, host.send);
    window.addEventListener("resize", () => this.draw());
    this.drawSearch();
    this.update({});
  }

  receive(message: ToPanel): void {
    if (message.type === "showPage") return this.update({ page: message.page });
    if (message.type === "showWhatIf") return this.update({ whatIfOpen: true });
    if (message.type === "live") {
      this.live = { ...this.live, ...message.change };
      return this.listeners.forEach(([key, listener]) => key in message.change && listener());
    }
    this.model = message.model;
    const [before, run = before] = [this.state.run, this.model?.address.run];
    if (run !== undefined) this.state.run = run;
    if (before !== undefined && run !== before) this.update(viewForAnotherRun(this.state));
    this.draw();
  }

  private drawSearch(): void {
    const search = (text: string): void => {
      this.state.query = { ...this.state.query, search: text };
      this.update({ offset: 0 });
    };
    this.parts.search.selectChildren().remove();
    place(
      this.parts.search,
      textField("search", "Search prompts, responses, answers and notes", this.state.query.search, search),
    );
  }

  private readonly update = (change: Partial<PanelState>): void => {
    const { search } = this.state.query;
    this.state = { ...this.state, ...change };
    if (this.state.query.search !== search) this.drawSearch();
    const { page, query, offset } = this.state;
    this.host.send({ type: "view", view: { page, query, offset } });
  };

  private readonly draw = whenNotInUse(
    () => [this.parts.toolbar.node()!, this.parts.content.node()!],
    () => this.drawNow(),
  );

  /** A table's scroll position is put back afterwards. */
  private drawNow(): void {
    const { model, state, host, update, follow } = this;
    const { toolbar, whatIf, tabs, search, content } = this.parts;
    const { scrollLeft = 0, scrollTop = 0 } = content.select<HTMLElement>(".scrolls").node() ?? {};
    const rows = JSON.stringify([state.query, state.offset]);
    keepingFocus(content, (width) => {
      for (const part of [toolbar, tabs]) part.selectChildren().remove();
      whatIf.attr("hidden", model && state.whatIfOpen ? null : true);
      search.attr("hidden", model && (model.page?.name ?? state.page) === "table" ? null : true);
      this.listeners = [];
      follow("verdict", (verdict) => this.showVerdict(model && verdict));
      if (!model) return void content.append("p").text("Open a trace from the Merci Lens side bar to inspect it here.");
      host.remember(state, model);
      this.drawModel({
        parent: content,
        width,
        model,
        state,
        inEditor: host.inEditor,
        send: host.send,
        update,
        follow,
      });
    });
    content
      .select(".scrolls")
      .property("scrollLeft", scrollLeft)
      .property("scrollTop", rows === this.rowsDrawn ? scrollTop : 0);
    this.rowsDrawn = rows;
  }

  private readonly follow: PageContext["follow"] = (key, listener) => {
    this.listeners.push([key, () => listener(this.live[key])]);
    listener(this.live[key]);
  };

  private drawModel(context: PageContext): void {
    const { model, parent, inEditor, send } = context;
    const { toolbar, tabs } = this.parts;
    drawToolbar(toolbar, context);
    this.showSettings(model);
    drawWhatIfBanner(tabs, model, inEditor, send);
    if (model.edit) tabs.append("p").attr("id", "edit-result").attr("class", "caution").text(model.edit);
    drawTabs(tabs, context);
    if (["Group", "Trace"].includes(levelOf(model.page?.name ?? "table"))) drawOwnNotes(context);
    if (model.page) drawPage(context, model.page);
    else {
      const line = parent.append("p").attr("id", "progress").attr("class", "lead");
      context.follow("progress", (text) => line.text(`${text}…`));
    }
    drawPageOptions(context);
    const footer = parent.append("footer");
    for (const line of model.provenance) writeExplained(footer.append("p"), line);
  }
}
