import { excerpt } from "../../common/text";
import type { Note } from "./note";

export function noteHeading({ quote }: Note): string {
  return quote === undefined ? "Note" : `Note on “${excerpt(quote, 40)}”`;
}

export const describeNote = (note: Note): string => `${noteHeading(note)}: ${excerpt(note.text, Infinity)}`;
