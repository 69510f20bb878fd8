import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { excerpt } from "../../common/text";
import type { TextSpan } from "../../method/noise/tags";
import { tagsOf, type Note } from "../../features/notes/note";
import { spotOf } from "../../features/notes/spot";
import type { Subject } from "../../features/trace/subject";
import { asNotificationText } from "../../common/escape";
import type { Messages } from "../messages";
import { pathsOf } from "../open-runs";
import { askForText } from "../pickers";
import type { NoteStore } from "./store";

const QUOTE_CHARACTERS = 200;

interface Parts {
  notes: NoteStore;
  messages: Messages;
}

function askForNote(title: string, others: readonly Note[], value = ""): Promise<string> {
  const tags = tagsOf(others);
  const inUse = tags.length > 0 ? ` This run has ${excerpt(tags.join(" "), 200)}.` : "";
  const prompt = asNotificationText(`A word that starts with # is a tag, which the table can filter by.${inUse}`);
  return askForText(title, "#lucky-guess It gets the answer without the proof", { value, prompt });
}

export async function addNote({ notes, messages }: Parts, subject: Subject, span?: TextSpan): Promise<void> {
  const { address, runGroup, trace } = subject;
  const run = pathsOf(address.run);
  const quote = span && excerpt(trace.trace.response.slice(span.start, span.end), QUOTE_CHARACTERS);
  const title = `A note on ${quote ? `“${excerpt(quote, 40)}”` : `trace ${trace.number}`}`;
  const text = await askForNote(title, notes.of(run));
  const path = notes.pathOf(run);
  const isFirst = !existsSync(path);
  await notes.change(run, null, { ...spotOf(runGroup, trace.index, span), quote, text });
  if (isFirst) messages.inform(`This run's notes are saved in ${vscode.workspace.asRelativePath(path)}.`);
}

export async function editNote({ notes }: Parts, run: string[], note: Note): Promise<void> {
  await notes.change(run, note, { ...note, text: await askForNote("Edit the note", notes.of(run), note.text) });
}

export async function deleteNote({ notes, messages }: Parts, run: string[], note: Note): Promise<void> {
  await notes.change(run, note, null);
  if (await messages.offer(`Deleted the note “${excerpt(note.text, 60)}”.`, "Undo"))
    await notes.change(run, null, note);
}
