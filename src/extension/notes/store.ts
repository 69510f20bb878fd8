import { existsSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { fingerprint } from "../../common/digest";
import { messageOf } from "../../common/errors";
import { isWritable, stemOf } from "../../common/files";
import { distinct } from "../../method/statistics";
import { changeNote, notesPathOf, readNotes } from "../../features/notes/file";
import type { Note } from "../../features/notes/note";
import { earlierNotesIn, earlierNotesPathOf, withoutOthersNotes } from "../../features/notes/of-run";
import { watchByPolling } from "../file-watch";
import type { Messages } from "../messages";
import { saveFolder } from "../pickers";

/** The notes of runs, read when first needed and again whenever one of their files changes, as after a git pull. */
export class NoteStore implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  /** By the run's first path. */
  private readonly notes = new Map<string, Note[]>();
  private readonly watchers = new Map<string, vscode.Disposable>();
  private readonly warn = (message: string): void => this.messages.warn([message]);

  constructor(
    private readonly extensionFolder: string,
    private readonly messages: Messages,
  ) {}

  /** Beside the run; or in the workspace, for a folder that is read-only or that an update would replace. */
  pathOf([first]: readonly string[]): string {
    const beside = notesPathOf(first!);
    if (existsSync(beside)) return beside;
    if (this.isBundled(first!)) return join(saveFolder(), basename(beside));
    // Runs in different places often have one name, such as "rollouts".
    const apart = join(saveFolder(), `${stemOf(first!)}-${fingerprint(beside).slice(0, 6)}.merci-notes`);
    return existsSync(apart) || !isWritable(dirname(beside)) ? apart : beside;
  }

  of(run: readonly string[]): Note[] {
    const [first, own, earlier] = [run[0]!, this.pathOf(run), this.earlierPathOf(run)];
    for (const path of distinct([own, earlier]).filter((one) => !this.watchers.has(one)))
      this.watchers.set(path, watchByPolling(path, this.forget));
    if (!this.notes.has(first)) this.load(first, own, earlier);
    return this.notes.get(first)!;
  }

  /** A note is changed in the file that it is in. */
  async change(run: readonly string[], before: Note | null, after: Note | null): Promise<void> {
    const [own, earlier] = [this.pathOf(run), this.earlierPathOf(run)];
    const isIn = (path: string): boolean => readNotes(path, () => {}).some((note) => isDeepStrictEqual(note, before));
    const path = before && !isIn(own) && isIn(earlier) ? earlier : own;
    await changeNote(path, before, before ? after : after && { ...after, run: stemOf(run[0]!) }).finally(this.forget);
  }

  private isBundled(path: string): boolean {
    return path.startsWith(this.extensionFolder + sep);
  }

  private earlierPathOf([first]: readonly string[]): string {
    const beside = earlierNotesPathOf(first!);
    const stays = existsSync(beside) || (!this.isBundled(first!) && isWritable(dirname(beside)));
    return stays ? beside : join(saveFolder(), basename(beside));
  }

  /** Earlier notes that have no checksum follow, since other runs may have to be read to tell whose they are. */
  private load(run: string, ownPath: string, earlierPath: string): void {
    const own = this.read(ownPath, readNotes);
    const earlier = earlierPath === ownPath ? [] : this.read(earlierPath, earlierNotesIn);
    const certain = [...earlier.filter(({ checksum }) => checksum !== undefined), ...own];
    this.notes.set(run, certain);
    if (certain.length === earlier.length + own.length) return;
    withoutOthersNotes(run, earlier, this.warn).then(
      (kept) => {
        if (this.notes.get(run) !== certain) return;
        this.notes.set(run, [...kept, ...own]);
        this.changed.fire();
      },
      (error: Error) => this.messages.fail(error),
    );
  }

  /** A run opens even if its notes do not. */
  private read(path: string, notesIn: typeof readNotes): Note[] {
    try {
      return notesIn(path, this.warn);
    } catch (error) {
      this.warn(`The notes in ${path} cannot be read (${messageOf(error)}).`);
      return [];
    }
  }

  private readonly forget = (): void => {
    this.notes.clear();
    this.changed.fire();
  };

  dispose(): void {
    vscode.Disposable.from(this.changed, ...this.watchers.values()).dispose();
  }
}
