import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { Cancelled } from "../common/errors";
import { isWritable, stemOf } from "../common/files";
import { naturalOrder } from "../common/text";
import { distinct } from "../method/statistics";
import { ROLLOUT_EXTENSIONS } from "../rollouts/files/folders";
import { folderOfSteps, isNamedByStep, mayHoldRollouts } from "../rollouts/files/names";
import { asLabelText } from "../common/escape";

// A picker that the user dismisses throws Cancelled, which ends the command quietly.

export interface Option<Value> extends vscode.QuickPickItem {
  choose: () => Value | PromiseLike<Value>;
}

const [MAX_SEARCHED, MAX_FOUND] = [5000, 30];

async function answerTo<Value>(question: PromiseLike<Value | undefined>): Promise<Value> {
  const answer = await question;
  if (answer === undefined) throw new Cancelled();
  return answer;
}

export async function pick<Value>(title: string, placeHolder: string, options: Option<Value>[]): Promise<Value> {
  return (await answerTo(vscode.window.showQuickPick(options, { title, placeHolder, ignoreFocusOut: true }))).choose();
}

export async function browse(options: vscode.OpenDialogOptions): Promise<string[]> {
  return (await answerTo(vscode.window.showOpenDialog(options))).map((uri) => uri.fsPath);
}

export async function browseFolder(title: string): Promise<string> {
  return (await browse({ title, canSelectFolders: true, canSelectFiles: false }))[0]!;
}

export async function askForText(
  title: string,
  placeHolder: string,
  more: Pick<vscode.InputBoxOptions, "password" | "value" | "prompt"> = {},
): Promise<string> {
  const validateInput = (text: string): string | null => (text.trim() ? null : "Type something, or press Escape.");
  const box = { title, placeHolder, ...more, ignoreFocusOut: true, validateInput };
  return (await answerTo(vscode.window.showInputBox(box))).trim();
}

/** Text that `read` makes no value of is refused as it is typed. */
export async function askForValue<Value>(
  title: string,
  form: string,
  read: (text: string) => Value | undefined,
): Promise<Value> {
  const validateInput = (text: string): string | null => (read(text) === undefined ? `It must be ${form}.` : null);
  const box = { title, placeHolder: form, ignoreFocusOut: true, validateInput };
  return read(await answerTo(vscode.window.showInputBox(box)))!;
}

/** `problemOf` says why a text will not do, as it is typed. */
export function askForChecked(
  title: string,
  value: string,
  problemOf: (text: string) => string | null,
): Promise<string> {
  return answerTo(vscode.window.showInputBox({ title, value, ignoreFocusOut: true, validateInput: problemOf }));
}

/** `offered` gives what to offer for each file that is found, if anything. */
export async function findInWorkspace(
  pattern: string,
  offered = (path: string): string | null => path,
): Promise<string[]> {
  const found = await vscode.workspace.findFiles(pattern, "**/{node_modules,.*}/**", MAX_SEARCHED);
  return distinct(found.map((uri) => offered(uri.fsPath)))
    .sort(naturalOrder)
    .slice(0, MAX_FOUND);
}

/** A path or name for each, once, with why it is offered. */
export function known(entries: [value: string | undefined, why: string][]): Option<string>[] {
  return entries
    .filter(([value], index) => value !== undefined && entries.findIndex(([other]) => other === value) === index)
    .map(([value, description]) => ({
      label: asLabelText(basename(value!)),
      description,
      detail: asLabelText(vscode.workspace.asRelativePath(value!)),
      choose: () => value!,
    }));
}

const ROLLOUT_FILTERS = { Rollouts: [...ROLLOUT_EXTENSIONS], "All files": ["*"] };

/** No dialog on Linux or Windows takes both files and folders. */
export async function rolloutOptions(title: string, except: readonly string[] = []): Promise<Option<string[]>[]> {
  const found = await findInWorkspace("**/*.{jsonl,json,parquet,eval}", (path) => {
    // A training's hundreds of steps are offered as their folder.
    const offered = isNamedByStep(path) || folderOfSteps(path) !== dirname(path) ? (folderOfSteps(path) ?? path) : path;
    return mayHoldRollouts(basename(path)) && !except.includes(offered) ? offered : null;
  });
  return [
    { label: "$(files) Files…", choose: () => browse({ title, canSelectMany: true, filters: ROLLOUT_FILTERS }) },
    {
      label: "$(folder-opened) A folder…",
      description: "a trainer's output, which is followed as it grows",
      choose: async () => [await browseFolder(title)],
    },
    ...known(found.map((path) => [path, "in this workspace"])).map((one) => ({
      ...one,
      choose: async () => [await one.choose()],
    })),
  ];
}

/** Asks only if none are given. Choosing one of the `alternatives` instead ends the caller's work. */
export async function pickRollouts(
  title: string,
  given: string[] = [],
  alternatives: Option<unknown>[] = [],
): Promise<string[]> {
  if (given.length > 0) return given;
  const [files, folder, ...found] = await rolloutOptions(title);
  const instead = alternatives.map((option) => ({
    ...option,
    async choose(): Promise<never> {
      await option.choose();
      throw new Cancelled();
    },
  }));
  return pick(title, "verl, TRL, Inspect, lm-eval, CSV and more", [files!, folder!, ...instead, ...found]);
}

export async function pickPrompts(): Promise<string> {
  return (await browse({ title: 'Prompts: lines of {"question": …, "answer": …}', filters: ROLLOUT_FILTERS }))[0]!;
}

export const saveFolder = (): string => vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();

export async function pickSavePath(suggested: string): Promise<string> {
  const defaultUri = vscode.Uri.file(join(saveFolder(), suggested));
  return (await answerTo(vscode.window.showSaveDialog({ defaultUri }))).fsPath;
}

function outputPath(input: string, suffix: string, copy: number): string {
  return join(dirname(input), `${stemOf(input)}${copy > 1 ? `-${copy}` : ""}${suffix}`);
}

export function earlierOutputs(input: string, suffix: string, copy = 1): string[] {
  const path = outputPath(input, suffix, copy);
  return existsSync(path) ? [path, ...earlierOutputs(input, suffix, copy + 1)] : [];
}

/** A file beside the input. The user is asked only where that would replace one, or cannot be written. */
export async function pickOutput(input: string, suffix: string): Promise<{ out: string; force: boolean }> {
  const usual = outputPath(input, suffix, 1);
  // The editor's own dialog asks before it replaces a file.
  if (!isWritable(dirname(input))) return { out: await pickSavePath(basename(usual)), force: true };
  const copy = earlierOutputs(input, suffix).length + 1;
  const free = { out: outputPath(input, suffix, copy), force: false };
  if (copy === 1 || usual === input) return free;
  return pick(`${basename(usual)} exists already`, "Keep it or replace it?", [
    { label: "Keep both", description: asLabelText(`write ${basename(free.out)}`), choose: () => free },
    { label: "Replace it", choose: () => ({ out: usual, force: true }) },
  ]);
}

/** What is made from several inputs is not named as if it were made from the first alone. */
export function pickOutputFor(inputs: readonly string[], suffix: string): ReturnType<typeof pickOutput> {
  return pickOutput(inputs[0]!, (inputs.length > 1 ? "-and-more" : "") + suffix);
}
