import { accessSync, constants, existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { ACTIVATIONS, type Activation } from "../cfn/head";
import { DEFAULT_MODEL } from "../common/defaults";
import { Cancelled } from "../engine/client";
import { asLabelText } from "../views/escape";

// A picker that the user dismisses throws Cancelled, which ends the command quietly.

export interface Option<Value> extends vscode.QuickPickItem {
  choose: () => Value | PromiseLike<Value>;
}

const MAX_FOUND = 20;
const LAST_USED = "last used";

async function answerTo<Value>(question: PromiseLike<Value | undefined>): Promise<Value> {
  const answer = await question;
  if (answer === undefined) throw new Cancelled();
  return answer;
}

export async function pick<Value>(title: string, placeHolder: string, options: Option<Value>[]): Promise<Value> {
  return (await answerTo(vscode.window.showQuickPick(options, { title, placeHolder, ignoreFocusOut: true }))).choose();
}

async function browse(options: vscode.OpenDialogOptions): Promise<string[]> {
  return (await answerTo(vscode.window.showOpenDialog(options))).map((uri) => uri.fsPath);
}

export function pickFiles(title: string, canSelectMany: boolean): Promise<string[]> {
  return browse({ title, canSelectMany, filters: { "JSON Lines": ["jsonl", "json"], "All files": ["*"] } });
}

async function findInWorkspace(pattern: string): Promise<string[]> {
  const found = await vscode.workspace.findFiles(pattern, "**/node_modules/**", MAX_FOUND);
  return found.map((uri) => uri.fsPath).sort();
}

/** A path or name for each, once, with why it is offered. */
function known(entries: [value: string | undefined, why: string][]): Option<string>[] {
  return entries
    .filter(([value], index) => value !== undefined && entries.findIndex(([other]) => other === value) === index)
    .map(([value, description]) => ({
      label: asLabelText(basename(value!)),
      description,
      detail: asLabelText(vscode.workspace.asRelativePath(value!)),
      choose: () => value!,
    }));
}

export async function pickCheckpoint(title: string, hint: string, last: string | undefined): Promise<string> {
  const folders = (await findInWorkspace("**/model.safetensors{,.index.json}")).map(dirname);
  return pick(title, hint, [
    ...known([
      [last, LAST_USED],
      ...folders.map((folder): [string, string] => [folder, "in this workspace"]),
      [DEFAULT_MODEL, "a small model to try things with; 270 MB from the hub"],
    ]),
    {
      label: "$(folder-opened) A folder…",
      description: "with config.json, tokenizer.json and safetensors",
      choose: async () => (await browse({ title, canSelectFolders: true, canSelectFiles: false }))[0]!,
    },
    {
      label: "$(cloud-download) A hub name…",
      description: "Qwen2, Llama or GPT-2",
      choose: async () => {
        const validateInput = (text: string): string | null => (text.trim() ? null : "Type a name.");
        const box = { title, placeHolder: "owner/name", ignoreFocusOut: true, validateInput };
        return (await answerTo(vscode.window.showInputBox(box))).trim();
      },
    },
  ]);
}

export async function pickHead(
  last: string | undefined,
  example: string | undefined,
  waysToFit: Option<string>[],
): Promise<string> {
  const title = "Choose a CFN head";
  const found = await findInWorkspace("**/*{head,cfn}*.safetensors");
  return pick(title, "The head holds the counts. It belongs to one backbone.", [
    ...known([
      [last && existsSync(last) ? last : undefined, LAST_USED],
      ...found.map((path): [string, string] => [path, "in this workspace"]),
    ]),
    ...waysToFit,
    ...(example
      ? [{ label: "The example's head", description: "has seen only the example's questions", choose: () => example }]
      : []),
    {
      label: "$(folder-opened) A file…",
      description: "a head of ours, or a state dict of Linear layers",
      choose: async () => (await browse({ title, filters: { Safetensors: ["safetensors"] } }))[0]!,
    },
  ]);
}

export function pickActivation(head: string, last: Activation | undefined): Promise<Activation> {
  const options = ACTIVATIONS.toSorted((a, b) => Number(b === last) - Number(a === last)).map((name) => ({
    label: name,
    description: name === last ? LAST_USED : "",
    choose: () => name,
  }));
  return pick(`Which activation stands between the layers of ${basename(head)}?`, "The file does not say.", options);
}

export async function pickSavePath(suggested: string): Promise<string> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
  return (await answerTo(vscode.window.showSaveDialog({ defaultUri: vscode.Uri.joinPath(folder, suggested) }))).fsPath;
}

/** What files made from this one are named after. */
export function stemOf(path: string): string {
  return basename(path).replace(/(?:\.merci)?\.\w+$/, "");
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** A file beside the input. The user is asked only where that would replace one, or cannot be written. */
export async function pickOutput(input: string, suffix: string): Promise<{ out: string; force: boolean }> {
  const stem = stemOf(input);
  const pathFor = (copy: number): string => join(dirname(input), `${stem}${copy > 1 ? `-${copy}` : ""}${suffix}`);
  const usual = pathFor(1);
  // The editor's own dialog asks before it replaces a file.
  if (!isWritable(dirname(input))) return { out: await pickSavePath(basename(usual)), force: true };
  let copy = 1;
  while (existsSync(pathFor(copy))) copy++;
  const free = { out: pathFor(copy), force: false };
  if (copy === 1 || usual === input) return free;
  return pick(`${basename(usual)} exists already`, "Keep it or replace it?", [
    { label: "Keep both", description: asLabelText(`write ${basename(free.out)}`), choose: () => free },
    { label: "Replace it", choose: () => ({ out: usual, force: true }) },
  ]);
}
