import * as vscode from "vscode";
import { Cancelled, expectedFailure, messageOf } from "../common/errors";
import { inEditorTerms } from "../views/editor-advice";
import { asNotificationText } from "../views/escape";
import { openSettings, SECTION } from "./settings";

const [SHOW_LOG, OPEN_SETTINGS, CHANGE_READING] = ["Show Log", "Open Settings", "Change How It Is Read…"];

/** Imports name the command line's flags as their remedies. */
const isAboutReading = (message: string): boolean =>
  /--(?:field|format|reward-weights|eval-filter|whole-episode)\b/.test(message);

/** Notifications, and the log that holds them in full. */
export class Messages implements vscode.Disposable {
  private readonly log = vscode.window.createOutputChannel("Merci Lens");

  inform(message: string): void {
    this.log.appendLine(message);
    void vscode.window.showInformationMessage(asNotificationText(message));
  }

  /** A message with one button. True once that is pressed. */
  async offer(message: string, button: string): Promise<boolean> {
    this.log.appendLine(message);
    return (await vscode.window.showInformationMessage(asNotificationText(message), button)) === button;
  }

  /** One notification, however many warnings there are. `run` is the one that they are about. */
  warn(warnings: readonly string[], run?: string): void {
    if (warnings.length === 0) return;
    for (const warning of warnings) this.log.appendLine(`warning: ${inEditorTerms(warning)}`);
    const more = warnings.length > 1 ? ` (${warnings.length - 1} more in the log.)` : "";
    const actions = warnings.some(isAboutReading) ? [CHANGE_READING, SHOW_LOG] : [SHOW_LOG];
    this.follow(
      vscode.window.showWarningMessage(asNotificationText(inEditorTerms(warnings[0]!) + more), ...actions),
      run,
    );
  }

  /** What the user cancelled is no failure. */
  fail(error: unknown): void {
    if (error instanceof Cancelled) return;
    const expected = expectedFailure(error);
    this.log.appendLine(`error: ${inEditorTerms(expected ?? (error as Error).stack ?? String(error))}`);
    const message = expected ?? `Merci Lens failed unexpectedly: ${messageOf(error).split("\n")[0]}`;
    const action = inEditorTerms(message).includes(`${SECTION}.`)
      ? OPEN_SETTINGS
      : isAboutReading(message)
        ? CHANGE_READING
        : SHOW_LOG;
    this.follow(vscode.window.showErrorMessage(asNotificationText(inEditorTerms(message)), action));
  }

  /** For work that nobody waits for: its failure is shown, not dropped. */
  attempt(work: PromiseLike<unknown>): void {
    work.then(undefined, (error: unknown) => this.fail(error));
  }

  private follow(choice: Thenable<string | undefined>, run?: string): void {
    const actions: Record<string, () => unknown> = {
      [SHOW_LOG]: () => this.log.show(),
      [OPEN_SETTINGS]: openSettings,
      [CHANGE_READING]: () => vscode.commands.executeCommand("merciLens.changeReading", run && { kind: "run", run }),
    };
    void choice.then((chosen) => chosen && actions[chosen]!());
  }

  dispose(): void {
    this.log.dispose();
  }
}
