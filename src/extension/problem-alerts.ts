import * as vscode from "vscode";
import { Cancelled, UserError } from "../common/errors";
import type { RunReader } from "../service/client";
import { asNotificationText } from "../common/escape";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import type { ViewSettings } from "./view-settings";

const SHOW_OVERVIEW = "Show Overview";

interface Watched {
  /** The number of traces when the run was last looked at. */
  size: number;
  /** The run's last step when the user last learnt of a problem. Whatever began by then is no news. */
  toldUpTo: number;
  isBusy: boolean;
}

/** Notifies once when a problem begins in a run that is still being written. What it had when opened is on its page. */
export class ProblemAlerts implements vscode.Disposable {
  private readonly watched = new WeakMap<RunReader, Watched>();
  private readonly listener: vscode.Disposable;

  constructor(
    runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly messages: Messages,
    private readonly showOverview: (run: string) => Promise<void>,
  ) {
    this.listener = runs.onDidChange(() => {
      for (const [run, reader] of runs.started) messages.attempt(this.look(run, reader));
    });
  }

  private async look(run: string, reader: RunReader): Promise<void> {
    const { size, isBeingRead, name, groups } = reader.outline;
    if (isBeingRead || groups.every(({ step }) => step === null)) return;
    const watched = this.watched.get(reader) ?? { size: -1, toldUpTo: -Infinity, isBusy: false };
    if (watched.isBusy || watched.size === size) return;
    const isFirstLook = watched.size < 0;
    this.watched.set(reader, Object.assign(watched, { size, isBusy: true }));
    try {
      const { lastStep, failures } = await reader.ask("failures", this.viewSettings.inUse.settings);
      const news = failures.find(({ step }) => step > watched.toldUpTo);
      if (news) watched.toldUpTo = lastStep;
      if (news && !isFirstLook) this.messages.attempt(this.tell(run, `${name}: ${news.sentence}`));
    } catch (error) {
      // The run's own page says what is wrong with its files or the settings.
      if (!(error instanceof UserError || error instanceof Cancelled)) throw error;
    } finally {
      watched.isBusy = false;
    }
    return this.look(run, reader);
  }

  private async tell(run: string, message: string): Promise<void> {
    if (await vscode.window.showWarningMessage(asNotificationText(message), SHOW_OVERVIEW))
      await this.showOverview(run);
  }

  dispose(): void {
    this.listener.dispose();
  }
}
