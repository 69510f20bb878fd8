import { counted } from "../../src/common/text";
import type { Note } from "../../src/features/notes/note";
import type { Pages } from "../../src/features/inspector/protocol";
import { noteHeading } from "../../src/features/notes/wording";
import { link, type Box, type PageContext } from "../page";

function drawNote(
  { inEditor, send }: PageContext,
  parent: Box,
  id: string,
  title: string,
  trace: number,
  note: Note,
): void {
  const box = parent.append<HTMLElement>("div").attr("id", id).attr("class", "user-note");
  const header = box.append<HTMLElement>("div").attr("class", "controls");
  const range = note.span && { characters: note.span };
  link(header, `${id}-open`, title, "Show it in the trace", () => send({ type: "openTrace", trace, range }));
  if (inEditor) {
    link(header, `${id}-edit`, "Edit", "Change this note", () => send({ type: "editNote", note }));
    link(header, `${id}-delete`, "Delete", "Delete this note", () => send({ type: "deleteNote", note }));
  }
  box.append("p").text(note.text);
}

/** Those on the open trace, above whichever page is showing. */
export function drawOwnNotes(context: PageContext): void {
  const { parent, model } = context;
  model.notes.forEach((note, at) =>
    drawNote(context, parent, `note-${at + 1}`, noteHeading(note), model.address.trace, note),
  );
}

export function drawNotesPage(context: PageContext, { rows, elsewhere }: Pages["notes"]): void {
  const { parent, inEditor } = context;
  const none = inEditor
    ? "This run has no notes yet. Select part of a response, or nothing for the whole trace, and choose Add note."
    : "This report has no notes.";
  const some = `${counted(rows.length, "note")}. The table can filter traces by their tags.`;
  parent
    .append("p")
    .attr("class", "lead")
    .text(rows.length > 0 ? some : none);
  rows.forEach(({ trace, label, note }, at) =>
    drawNote(context, parent, `note-${at + 1}`, `${noteHeading(note)} in ${label}`, trace, note),
  );
  if (elsewhere === 0) return;
  const text = `The file also has ${counted(elsewhere, "note")} on traces that are not in this run, or whose text has changed.`;
  parent.append("p").attr("class", "caution").text(text);
}
