import * as vscode from "vscode";
import { Cancelled, expectedFailure, messageOf } from "../common/errors";
import { inEditorTerms } from "../views/editor-advice";
import { asNotificationText } from "../views/escape";
import { openSettings, SECTION } from "./settings";

const [SHOW_LOG, OPEN_SETTINGS, CHANGE_READING] = ["Show Log", "Open Settings", "Change How It Is Read…"];
export const INSTALL_CUDA = "Install CUDA Support";

/** Imports name the command line's flags as their remedies. */
const isAboutReading = (message: string): boolean =>
  /--(?:field|format|reward-weights|eval-filter|whole-episode)\b/.test(message);

/** The button that leads to the remedy that a message names, if there is one. */
export function remedyIn(message: string): string[] {
  const text = inEditorTerms(message);
  if (text.includes(INSTALL_CUDA)) return [INSTALL_CUDA];
  return text.includes(`${SECTION}.`) ? [OPEN_SETTINGS] : [];
}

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
    const remedies = warnings.some(isAboutReading) ? [CHANGE_READING] : remedyIn(warnings[0]!);
    const text = inEditorTerms(warnings[0]!);
    this.follow(vscode.window.showWarningMessage(asNotificationText(text + more), ...remedies, SHOW_LOG), text, run);
  }

  /** An error that stays until one of its buttons is pressed, or it is closed. */
  async choose(message: string, buttons: readonly string[]): Promise<string | undefined> {
    this.log.appendLine(`error: ${inEditorTerms(message)}`);
    return vscode.window.showErrorMessage(asNotificationText(inEditorTerms(message)), ...buttons);
  }

  /** What the user cancelled is no failure. */
  fail(error: unknown): void {
    if (error instanceof Cancelled) return;
    const expected = expectedFailure(error);
    this.log.appendLine(`error: ${inEditorTerms(expected ?? (error as Error).stack ?? String(error))}`);
    const message = expected ?? `Merci Lens failed unexpectedly: ${messageOf(error).split("\n")[0]}`;
    const action = remedyIn(message)[0] ?? (isAboutReading(message) ? CHANGE_READING : SHOW_LOG);
    const text = inEditorTerms(message);
    this.follow(vscode.window.showErrorMessage(asNotificationText(text), action), text);
  }

  /** For work that nobody waits for: its failure is shown, not dropped. */
  attempt(work: PromiseLike<unknown>): void {
    work.then(undefined, (error: unknown) => this.fail(error));
  }

  private follow(choice: Thenable<string | undefined>, text: string, run?: string): void {
    const actions: Record<string, () => unknown> = {
      [SHOW_LOG]: () => this.log.show(),
      [OPEN_SETTINGS]: () => openSettings(text),
      [INSTALL_CUDA]: () => vscode.commands.executeCommand("merciLens.installCuda"),
      [CHANGE_READING]: () => vscode.commands.executeCommand("merciLens.changeReading", run && { kind: "run", run }),
    };
    void choice.then((chosen) => chosen && actions[chosen]!());
  }

  dispose(): void {
    this.log.dispose();
  }
}
