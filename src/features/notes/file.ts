/** A note to a line. Lines are only added or changed one at a time, so git can merge the file and no other is lost. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { stemOf, writeAtomically } from "../../common/files";
import { counted } from "../../common/text";
import type { Note } from "./note";

const OFFSET = z.int().min(0);
const NOTE = z.looseObject({
  step: z.optional(z.number()),
  group: z.string(),
  trace: z.int().min(1),
  checksum: z.optional(z.string()),
  span: z.optional(z.object({ start: OFFSET, end: OFFSET }).refine(({ start, end }) => start < end)),
  quote: z.optional(z.string()),
  text: z.string(),
  run: z.optional(z.string()),
});

/** Rollouts and the run that was scored from them share one file. Its ending keeps it from being read as rollouts. */
export function notesPathOf(run: string): string {
  const path = resolve(run);
  return join(dirname(path), `${stemOf(path)}.merci-notes`);
}

function linesOf(path: string): string[] {
  if (!existsSync(path)) return [];
  return new TextDecoder().decode(readFileSync(path)).trimEnd().split(/\r?\n/);
}

function noteIn(line: string): Note | undefined {
  try {
    return NOTE.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

export function readNotes(path: string, warn: (message: string) => void): Note[] {
  const lines = linesOf(path);
  const notes = lines.map(noteIn);
  const damaged = [...lines.keys()].filter((at) => !notes[at] && lines[at]!.trim() !== "");
  if (damaged.length > 0) {
    warn(
      `${path} has ${counted(damaged.length, "line")} that cannot be read as a note, starting at line ${damaged[0]! + 1}. ` +
        'Each line should be a JSON object with "group", "trace" and "text". The other notes are shown.',
    );
  }
  return notes.filter((note) => note !== undefined);
}

/** With no `before` it adds a note, and with no `after` it deletes one. */
export async function changeNote(path: string, before: Note | null, after: Note | null): Promise<void> {
  const lines = linesOf(path).filter((line) => line.trim() !== "");
  const at = before ? lines.findIndex((line) => isDeepStrictEqual(noteIn(line), before)) : lines.length;
  if (at < 0) throw new UserError(`That note has changed in ${path} since it was shown. Look at it again.`);
  lines.splice(at, 1, ...(after ? [JSON.stringify(after)] : []));
  await writeAtomically(
    path,
    lines.map((line) => `${line}\n`),
  );
}
