import * as vscode from "vscode";
import type { SettingsInUse } from "../features/what-if/changes";
import { withEditsSince } from "../features/trace/rules-like";
import { settingsInUse, overridesIn, tryAlso } from "../features/what-if/what-if";
import type { UserRule } from "../method/noise/user-rules";
import type { SettingOverrides } from "../method/settings";
import { DEFAULT_DISPLAY, type Display } from "../features/trace/display";
import { watchByPolling } from "./file-watch";
import { rulesPath, savedSettings, saveToWorkspace, SECTION } from "./settings";

const [TRIAL_KEY, RULES_KEY] = ["whatIf", "whatIf.savedRules"];

/** How runs are being looked at: the saved settings, the what-if on top of them, and how tokens are drawn. */
export class ViewSettings implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  display = DEFAULT_DISPLAY;
  private trial: SettingOverrides;
  /** The saved rules as they were when the what-if last changed them. */
  private rulesWhenTried: readonly UserRule[];
  private saved: ReturnType<typeof savedSettings> | undefined;
  private current: SettingsInUse | undefined;
  private pending: NodeJS.Timeout | undefined;
  private readonly watcher = vscode.workspace.onDidChangeConfiguration((event) => {
    if (!event.affectsConfiguration(SECTION)) return;
    this.watchRules();
    this.reread();
  });
  private rulesWatcher: vscode.Disposable | undefined;

  constructor(private readonly state: vscode.Memento) {
    this.trial = state.get(TRIAL_KEY, {});
    this.rulesWhenTried = state.get(RULES_KEY, []);
    this.watchRules();
    this.announce();
  }

  private reread(): void {
    this.saved = undefined;
    this.setTrial(this.trial);
  }

  private watchRules(): void {
    this.rulesWatcher?.dispose();
    const path = rulesPath();
    if (path) this.rulesWatcher = watchByPolling(path, () => this.reread());
  }

  /** The same object until something changes, which is what analyses are remembered by. */
  get inUse(): SettingsInUse {
    this.saved ??= savedSettings();
    const { overrides, settings } = this.saved;
    return (this.current ??= settingsInUse(overrides, settings, this.trialOver(settings.rules)));
  }

  /** The what-if, with the edits that the file of rules has had since it was tried. */
  private trialOver(savedRules: readonly UserRule[]): SettingOverrides {
    const { rules } = this.trial;
    return rules ? { ...this.trial, rules: withEditsSince(rules, this.rulesWhenTried, savedRules) } : this.trial;
  }

  attempt(change: SettingOverrides): void {
    if (change.rules) this.rulesWhenTried = this.inUse.saved.rules;
    this.setTrial(tryAlso(this.trial, change));
    // A what-if that was moved back by hand is over, and must not lurk until the saved settings change.
    if (this.inUse.settings === this.inUse.saved) this.reset();
  }

  reset(): void {
    this.setTrial({});
  }

  async save(): Promise<void> {
    // Read afresh, since the file may have been edited since it was last polled.
    const { settings } = savedSettings();
    await saveToWorkspace(overridesIn(this.trialOver(settings.rules), settings));
    this.saved = undefined;
    this.reset();
  }

  show(change: Partial<Display>): void {
    this.display = { ...this.display, ...change };
    this.announce();
  }

  private setTrial(trial: SettingOverrides): void {
    this.trial = trial;
    this.current = undefined;
    this.announce();
  }

  /** A slider sends moves faster than views redraw, so those that have queued up are announced as one. */
  private announce(): void {
    this.pending ??= setTimeout(() => {
      this.pending = undefined;
      void this.state.update(TRIAL_KEY, this.trial);
      void this.state.update(RULES_KEY, this.rulesWhenTried);
      void vscode.commands.executeCommand("setContext", "merciLens.hasWhatIf", Object.keys(this.trial).length > 0);
      this.changed.fire();
    }, 0);
  }

  dispose(): void {
    clearTimeout(this.pending);
    this.watcher.dispose();
    this.rulesWatcher?.dispose();
    this.changed.dispose();
  }
}
