import { Cancelled } from "../common/errors";
import { both } from "./compare/pairing";
import type { AnyPage, CommonMessage, PageHost, PageModel, PageState, TextModel } from "./page";

const CLOSED = {
  one: "This run was closed. Open another with “Merci Lens: Open Run”.",
  several: "One of these runs was closed. Compare two others with “Merci Lens: Compare”.",
};

/**
 * Runs one page in the editor or in a report. The host turns it to some runs, passes on what the user does in the
 * page, and calls `refresh` when a run or a setting changes. Each update supersedes the one before it.
 */
export class PageController {
  state: PageState | undefined;
  private drawn: PageModel | undefined;
  private updates = 0;
  private isPolling = false;

  constructor(
    private readonly page: AnyPage,
    private readonly host: PageHost,
  ) {}

  /** Undefined once any of the page's runs is closed. */
  get runs(): string[] | undefined {
    const runs = this.state?.runs;
    return runs?.length === this.page.runCount && runs.every(this.host.isOpen) ? runs : undefined;
  }

  turnTo(state: PageState, isNewPlace = false): Promise<void> {
    this.state = state;
    this.host.remember(state, isNewPlace);
    return this.update();
  }

  async refresh(): Promise<void> {
    if (this.state && !(this.isPolling && this.runs)) await this.update();
  }

  /** Ends the work for the page, until it is turned to something again. */
  stop(): void {
    this.state = undefined;
    this.updates++;
  }

  async receive(message: { type: string }): Promise<unknown> {
    if (!this.state) return;
    const [{ runs }, common] = [this.state, message as CommonMessage];
    switch (common.type) {
      case "openTrace":
        return this.host.openTrace({ run: runs[common.side ?? 0] ?? runs[0]!, trace: common.trace }, common.place);
      case "openPair":
        return this.host.openPair(both((side) => ({ run: runs[side]!, trace: common.traces[side] })));
      case "openPage":
        return this.host.openPage?.(common.name, runs);
      case "exportChart":
        return this.host.saveChart(common, runs);
      default:
        return await this.page.receive?.(message, this.context(this.state));
    }
  }

  private async update(): Promise<void> {
    const update = ++this.updates;
    const context = this.context(this.state!);
    this.isPolling = false;
    if (!this.runs) return context.say(this.page.runCount > 1 ? CLOSED.several : CLOSED.one);
    try {
      await this.page.show(context);
    } catch (error) {
      if (error instanceof Cancelled) return;
      const text = this.host.describeFailure(error);
      context.say(text ?? `The ${this.page.title.toLowerCase()} failed. The log says why.`);
      if (text === null) throw error;
    } finally {
      if (update === this.updates) this.isPolling = false;
    }
  }

  private context(state: PageState): Parameters<AnyPage["show"]>[0] {
    const { host, drawn, updates } = this;
    const isLatest = (): boolean => updates === this.updates;
    return {
      ...{ ...state, host, drawn },
      ask: (question, request, options) => host.ask(state.runs, question, request, options),
      draw: (model) => {
        if (!isLatest() || !this.runs) throw new Cancelled();
        host.draw((this.drawn = model));
      },
      say: (text) => isLatest() && host.draw({ kind: "message", text } as TextModel),
      turnTo: async (change, isNewPlace) => {
        if (state === this.state) await this.turnTo({ ...state, ...change }, isNewPlace);
      },
      setPolling: (isPolling) => isLatest() && (this.isPolling = isPolling),
    };
  }
}
