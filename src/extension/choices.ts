import * as vscode from "vscode";
import type { Activation } from "../counters/head";

interface Chosen {
  /** The CFN's backbone. */
  model: string;
  policy: string;
  /** What Score Rollouts counts against. With none, it counts the rollouts against each other. */
  head: string | undefined;
  /** The head that was named last, for any job. */
  lastHead: string;
  /** Where the last scoring ran. */
  device: string;
  /** By the path of each MLP head that the user has named one for. */
  activations: Record<string, Activation>;
  /** By run, the folder that its Parquet tables were last saved in. */
  tableFolders: Record<string, string>;
}

/** What the user chose last in this workspace. */
export class Choices implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly state: vscode.Memento) {}

  get<Key extends keyof Chosen>(key: Key): Chosen[Key] | undefined {
    return this.state.get(`choice.${key}`);
  }

  async set<Key extends keyof Chosen>(key: Key, value: Chosen[Key]): Promise<void> {
    await this.state.update(`choice.${key}`, value);
    this.changed.fire();
  }

  dispose(): void {
    this.changed.dispose();
  }
}
