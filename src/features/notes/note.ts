import { distinct } from "../../method/statistics";
import type { Run, RunGroup } from "../../runs/run";
import { findTrace, traceAt, type Spot } from "./spot";

/** What a user wrote on a trace, or on a part of one. */
export interface Note extends Spot {
  /** Words that start with # are its tags. */
  text: string;
  /** The start of the span's text, for whoever reads the file. */
  quote?: string | undefined;
  /** The name of the run that it was written on. It keeps the note off runs that once shared its file. */
  run?: string | undefined;
}

/** By the place of each trace in the run. */
export type NotesByTrace = ReadonlyMap<number, Note[]>;

const TAG = /(?<![\p{L}\p{N}#&/])#\p{L}[\p{L}\p{M}\p{N}_-]*/gu;

/** In lower case, with their #. */
export function tagsOf(notes: readonly Note[]): string[] {
  return distinct(notes.flatMap(({ text }) => text.toLowerCase().match(TAG) ?? []));
}

export function notesOn(group: RunGroup, trace: number, notes: readonly Note[]): Note[] {
  return notes.filter((note) => traceAt(note, group) === trace);
}

/** In the order of the run. A note whose trace the run does not have is left out. */
export function placeNotes(run: Run, notes: readonly Note[]): NotesByTrace {
  const placed = new Map<number, Note[]>();
  for (const note of notes) {
    const trace = findTrace(note, run);
    if (trace !== undefined) placed.set(trace, [...(placed.get(trace) ?? []), note]);
  }
  return new Map([...placed].sort(([a], [b]) => a - b));
}
