/**
 * Which notes are a run's. Earlier releases cut a name at its last dot, so `qwen.grpo/` and `qwen.merci/` shared one
 * file. Those notes stay where they are, and each is shown on the run that has its trace.
 */
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { expectedFailure } from "../../common/errors";
import { isFolder, stemOf } from "../../common/files";
import { naturalOrder } from "../../common/text";
import { StoredRun } from "../../runs/stored-run";
import { notesPathOf, readNotes } from "./file";
import type { Note } from "./note";
import { groupAt } from "./spot";

type Warn = (message: string) => void;

/** A run that was scored from a folder has that folder's notes. */
function rolloutsOf(run: string): string {
  const path = resolve(run);
  const folder = join(dirname(path), stemOf(path));
  return isFolder(folder) ? folder : path;
}

export function earlierNotesPathOf(run: string): string {
  const path = rolloutsOf(run);
  return join(dirname(path), `${basename(path).replace(/(?:\.merci)?\.[a-z]\w*(?:\.gz)?$/i, "")}.merci-notes`);
}

/** The other rollouts that shared the file, and that come before this run: those named as the file is, then by name. */
function runsBefore(run: string): string[] {
  const [path, shared] = [rolloutsOf(run), earlierNotesPathOf(run)];
  return readdirSync(dirname(path))
    .map((name) => join(dirname(path), name))
    .filter((other) => earlierNotesPathOf(other) === shared)
    .filter((other) => isFolder(other) || (stemOf(other) !== basename(other) && !/\.merci\.jsonl/i.test(other)))
    .filter((other) => rolloutsOf(other) !== path)
    .filter((other) => notesPathOf(other) === shared || naturalOrder(other, path) < 0);
}

async function notesThatFit(run: string, notes: readonly Note[]): Promise<Note[]> {
  // The bundles lie side by side.
  const stored = new StoredRun([run], { bundles: __dirname }, () => {});
  try {
    await stored.read();
    return notes.filter((note) => (groupAt(note, stored.run)?.members.length ?? 0) >= note.trace);
  } catch (error) {
    if (expectedFailure(error) === null) throw error;
    return [];
  } finally {
    stored.close();
  }
}

/** A note that names its run was written since, and is the business of the run whose file it is in. */
export const earlierNotesIn = (path: string, warn: Warn): Note[] =>
  readNotes(path, warn).filter(({ run }) => run === undefined);

/** A note with no checksum would fit every run that has a trace in its place, so it goes to the first of them. */
export async function withoutOthersNotes(run: string, shared: readonly Note[], warn: Warn): Promise<Note[]> {
  let notes = [...shared];
  const unchecked = (): Note[] => notes.filter(({ checksum }) => checksum === undefined);
  for (const other of unchecked().length > 0 ? runsBefore(run) : []) {
    const theirs = await notesThatFit(other, unchecked());
    if (theirs.length === 0) continue;
    notes = notes.filter((note) => !theirs.includes(note));
    warn(
      `The notes in ${earlierNotesPathOf(run)} that have no checksum and fit ${basename(other)} are taken to be on that run. ` +
        `If one is on ${basename(resolve(run))}, move its line to ${basename(notesPathOf(run))}.`,
    );
  }
  return notes;
}

export async function notesOfRun(run: string, warn: Warn): Promise<Note[]> {
  const [own, shared] = [notesPathOf(run), earlierNotesPathOf(run)];
  const earlier = own === shared ? [] : await withoutOthersNotes(run, earlierNotesIn(shared, warn), warn);
  return [...earlier, ...readNotes(own, warn)];
}
