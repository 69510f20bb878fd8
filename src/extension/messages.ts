import * as vscode from "vscode";
import { Cancelled, expectedFailure, messageOf } from "../common/errors";
import { asNotificationText } from "../views/escape";

const SHOW_LOG = "Show Log";

/** Notifications, and the log that holds them in full. */
export class Messages implements vscode.Disposable {
  private readonly log = vscode.window.createOutputChannel("Merci Lens");

  /** Resolves to whether the user chose the action. */
  async inform(message: string, action?: string): Promise<boolean> {
    this.log.appendLine(message);
    const actions = action ? [action] : [];
    return (await vscode.window.showInformationMessage(asNotificationText(message), ...actions)) !== undefined;
  }

  /** One notification, however many warnings there are. */
  warn(warnings: readonly string[]): void {
    if (warnings.length === 0) return;
    for (const warning of warnings) this.log.appendLine(`warning: ${warning}`);
    const more = warnings.length > 1 ? ` (${warnings.length - 1} more in the log.)` : "";
    this.offerLog(vscode.window.showWarningMessage(asNotificationText(warnings[0] + more), SHOW_LOG));
  }

  /** What the user cancelled is no failure. */
  fail(error: unknown): void {
    if (error instanceof Cancelled) return;
    const expected = expectedFailure(error);
    this.log.appendLine(`error: ${expected ?? (error as Error).stack ?? String(error)}`);
    const message = expected ?? `Merci Lens failed unexpectedly: ${messageOf(error).split("\n")[0]}`;
    this.offerLog(vscode.window.showErrorMessage(asNotificationText(message), SHOW_LOG));
  }

  /** For work that nobody waits for: its failure is shown, not dropped. */
  attempt(work: PromiseLike<unknown>): void {
    work.then(undefined, (error: unknown) => this.fail(error));
  }

  private offerLog(choice: Thenable<string | undefined>): void {
    void choice.then((chosen) => chosen && this.log.show());
  }

  dispose(): void {
    this.log.dispose();
  }
}
