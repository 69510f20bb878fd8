import * as vscode from "vscode";
import { Cancelled, describeFailure, expectedFailure, messageOf } from "../common/errors";
import { actionsIn, worded, type Message } from "../common/remedies";
import { asNotificationText } from "../common/escape";
import { openSettings } from "./settings";

const SHOW_LOG = "Show Log";
export const INSTALL_CUDA = "Install CUDA Support";
const COMMAND_BUTTONS = {
  changeReading: "Change How It Is Read…",
  installCuda: INSTALL_CUDA,
  checkDevices: "Check Devices",
  chooseCheckpoint: "Choose Checkpoint…",
  setServerKey: "Set Server Key…",
};

/** The button of each remedy in a message, by its label. `run` is the one that the message is about. */
export function buttonsFor(message: Message, run?: string): Map<string, () => unknown> {
  const buttons = new Map<string, () => unknown>();
  for (const action of actionsIn(message)) {
    const [label, press] =
      "setting" in action
        ? ["Open Settings", () => openSettings(action.setting)]
        : [
            COMMAND_BUTTONS[action.command],
            () => vscode.commands.executeCommand(`merciLens.${action.command}`, run && { kind: "run", run }),
          ];
    if (!buttons.has(label)) buttons.set(label, press);
  }
  return buttons;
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
  warn(warnings: readonly Message[], run?: string): void {
    if (warnings.length === 0) return;
    const texts = warnings.map((warning) => worded(warning, "editor"));
    for (const text of texts) this.log.appendLine(`warning: ${text}`);
    const more = texts.length > 1 ? ` (${texts.length - 1} more in the log.)` : "";
    const buttons = buttonsFor(warnings, run);
    this.follow(
      vscode.window.showWarningMessage(asNotificationText(texts[0] + more), ...buttons.keys(), SHOW_LOG),
      buttons,
    );
  }

  /** An error that stays until one of its buttons is pressed, or it is closed. */
  async choose(message: Message, buttons: readonly string[]): Promise<string | undefined> {
    const text = worded(message, "editor");
    this.log.appendLine(`error: ${text}`);
    return vscode.window.showErrorMessage(asNotificationText(text), ...buttons);
  }

  /** What the user cancelled is no failure. */
  fail(error: unknown): void {
    if (error instanceof Cancelled) return;
    const expected = describeFailure(error);
    this.log.appendLine(`error: ${expected ?? (error as Error).stack ?? String(error)}`);
    const text = expected ?? `Merci Lens failed unexpectedly: ${messageOf(error).split("\n")[0]}`;
    const buttons = buttonsFor(expectedFailure(error) ?? []);
    const labels = buttons.size > 0 ? buttons.keys() : [SHOW_LOG];
    this.follow(vscode.window.showErrorMessage(asNotificationText(text), ...labels), buttons);
  }

  /** For work that nobody waits for: its failure is shown, not dropped. */
  attempt(work: PromiseLike<unknown>): void {
    work.then(undefined, (error: unknown) => this.fail(error));
  }

  private follow(choice: Thenable<string | undefined>, buttons: Map<string, () => unknown>): void {
    void choice.then((label) => label && (label === SHOW_LOG ? this.log.show() : buttons.get(label)!()));
  }

  dispose(): void {
    this.log.dispose();
  }
}
