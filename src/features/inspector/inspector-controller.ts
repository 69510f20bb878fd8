import { Cancelled } from "../../common/errors";
import { describeProgress, type Progress } from "../../common/reporter";
import { whiskersOf } from "../luck";
import { WHOLE_TABLE } from "../table/table";
import type { Note } from "../notes/note";
import { isSameTrace, type TraceAddress } from "../trace/address";
import type { Display } from "../trace/display";
import type { AnalysedDraft } from "../trace/draft";
import { present } from "./present";
import {
  NOTHING_LIVE,
  viewForAnotherRun,
  type FromPanel,
  type Live,
  type PanelModel,
  type ToPanel,
  type View,
} from "./protocol";
import { isAboutRun, type RunPage } from "./run-pages";
import type { Subject } from "../trace/subject";
import type { PageHost } from "../page";
import type { Ask } from "../served-run";
import type { INSPECTOR_QUESTIONS } from "./questions";

/** A page about the whole run that takes longer than this shows its progress. */
const PAGE_WAIT_MS = 400;
/** Luck takes a while to work out, so it waits for a slider to rest. */
const WHISKER_PAUSE_MS = 150;

type Action = Exclude<FromPanel, { type: "view" }>;
type ActionOn<Message> = (message: Message, address: TraceAddress, view: View) => unknown;

/** What a host does when the user asks for something in the Inspector. A report leaves out what it does not offer. */
export type InspectorActions = { [Message in Action as Message["type"]]?: ActionOn<Message> };

/** What the Inspector needs of the editor or of a report. The optional methods are the editor's alone. */
export interface InspectorHost extends Pick<PageHost, "ask" | "isOpen"> {
  isShowing: () => boolean;
  locate: (address: TraceAddress) => Promise<Subject>;
  notesOf: (run: string) => Note[];
  display: () => Display;
  post: (message: ToPanel) => void;
  actions: () => InspectorActions;
  /** For work that nobody waits for. */
  attempt: (work: Promise<unknown>) => void;
  /** The trace that the Inspector is about to show, for the host to show around it. */
  willShow: (subject: Subject, view: View) => void;
  didShow?: () => void;
  editIn?: (subject: Subject) => AnalysedDraft | undefined;
}

/** Keeps the Inspector on one trace, in the editor or in a report. Each update supersedes the one before it. */
export class InspectorController {
  address: TraceAddress | undefined;
  view: View = { page: "group", query: WHOLE_TABLE, offset: 0 };
  private live = NOTHING_LIVE;
  /** The model on screen, as JSON. */
  private posted = "";
  private updates = 0;
  private whiskerPause: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly host: InspectorHost) {}

  async follow(address: TraceAddress): Promise<void> {
    if (isSameTrace(address, this.address)) return;
    if (address.run !== this.address?.run) this.setLive({ verdict: null });
    if (this.address && address.run !== this.address.run) this.view = viewForAnotherRun(this.view);
    this.address = address;
    this.live = { ...this.live, cursor: null };
    await this.update();
  }

  async receive(message: FromPanel): Promise<void> {
    if (message.type === "view") {
      [this.view, this.posted] = [message.view, ""];
      return this.update();
    }
    const act = this.host.actions()[message.type] as ActionOn<Action> | undefined;
    if (this.address) await act?.(message, this.address, this.view);
  }

  setLive(change: Partial<Live>): void {
    this.live = { ...this.live, ...change };
    this.host.post({ type: "live", change });
  }

  async update(): Promise<void> {
    const { address, view, host } = this;
    const update = ++this.updates;
    const isLatest = (): boolean => update === this.updates;
    if (!host.isShowing()) return;
    if (!address || !host.isOpen(address.run)) return void this.postModel(null);
    try {
      const subject = await host.locate(address);
      if (isLatest() && host.isShowing()) host.willShow(subject, view);
      const show = (runPage?: RunPage): boolean =>
        isLatest() && this.postModel(present(subject, host.display(), view, runPage, host.editIn?.(subject)));
      const isNew = show(isAboutRun(view.page) ? await this.runPage(subject, view, show) : undefined);
      if (isNew) this.whiskerPause = setTimeout(() => host.attempt(this.addLuck(subject)), WHISKER_PAUSE_MS);
    } catch (error) {
      // If the numbers cannot be had, the old ones must not stay on screen.
      if (isLatest() && !(error instanceof Cancelled)) this.postModel(null);
      throw error;
    }
    host.didShow?.();
  }

  /** A model that is on screen already is not sent again: a redraw would close an open list. */
  private postModel(model: PanelModel | null): boolean {
    const text = JSON.stringify(model);
    if (text === this.posted) return false;
    this.posted = text;
    clearTimeout(this.whiskerPause);
    this.setLive({ ...this.live, whiskers: null });
    this.host.post({ type: "model", model });
    return true;
  }

  private askAbout(run: string): Ask<typeof INSPECTOR_QUESTIONS> {
    return (...asked) => this.host.ask([run], ...asked) as Promise<never>;
  }

  private async addLuck({ address, run, group, inUse }: Subject): Promise<void> {
    if (this.view.page === "group") this.setLive({ whiskers: whiskersOf(group) });
    if (!run.groups.some(({ scored }) => scored > 0)) return;
    const verdict = await this.askAbout(address.run)("verdict", inUse.settings, { topic: "verdict" });
    if (address.run === this.address?.run) this.setLive({ verdict });
  }

  private runPage({ address, run, inUse }: Subject, view: View, showWaiting: () => void): Promise<RunPage> {
    const progress = (step: Progress): void => this.setLive({ progress: describeProgress(step) });
    progress(run.isBeingRead ? { stage: "Reading", done: run.size, unit: "traces" } : { stage: "Working" });
    const [waiting, ask] = [setTimeout(showWaiting, PAGE_WAIT_MS), this.askAbout(address.run)];
    const request = { view, inUse, notes: this.host.notesOf(address.run) };
    return ask("page", request, { topic: "page", progress }).finally(() => clearTimeout(waiting));
  }

  dispose(): void {
    clearTimeout(this.whiskerPause);
  }
}
