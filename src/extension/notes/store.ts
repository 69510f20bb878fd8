import { existsSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../common/errors";
import { isWritable } from "../../common/files";
import { changeNote, notesPathOf, readNotes } from "../../notes/file";
import type { Note } from "../../notes/note";
import { watchByPolling } from "../file-watch";
import type { Messages } from "../messages";
import { saveFolder } from "../pickers";

/** The notes of runs, read when first needed and again whenever their file changes, as after a git pull. */
export class NoteStore implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  private readonly notes = new Map<string, Note[]>();
  private readonly watchers = new Map<string, vscode.Disposable>();

  constructor(
    private readonly extensionFolder: string,
    private readonly messages: Messages,
  ) {}

  /** Beside the run; or in the workspace, for a folder that is read-only or that an update would replace. */
  pathOf([first]: readonly string[]): string {
    const beside = notesPathOf(first!);
    const isOurs = beside.startsWith(this.extensionFolder + sep);
    const stays = existsSync(beside) || (!isOurs && isWritable(dirname(beside)));
    return stays ? beside : join(saveFolder(), basename(beside));
  }

  of(run: readonly string[]): Note[] {
    const path = this.pathOf(run);
    if (!this.watchers.has(path))
      this.watchers.set(
        path,
        watchByPolling(path, () => this.forget(path)),
      );
    if (!this.notes.has(path)) this.notes.set(path, this.read(path));
    return this.notes.get(path)!;
  }

  async change(run: readonly string[], before: Note | null, after: Note | null): Promise<void> {
    const path = this.pathOf(run);
    await changeNote(path, before, after).finally(() => this.forget(path));
  }

  /** A run opens even if its notes do not. */
  private read(path: string): Note[] {
    const warn = (message: string): void => this.messages.warn([message]);
    try {
      return readNotes(path, warn);
    } catch (error) {
      warn(`The notes in ${path} cannot be read (${messageOf(error)}).`);
      return [];
    }
  }

  private forget(path: string): void {
    this.notes.delete(path);
    this.changed.fire();
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, ...this.watchers.values()).dispose();
  }
}
