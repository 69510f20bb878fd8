import { basename } from "node:path";
import type * as vscode from "vscode";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { suggestFieldsApart } from "../engine/reader/client";
import type { FieldName } from "../traces/fields";
import { NEEDS_FIELDS, type Suggestions } from "../traces/import";
import type { LayoutOptions } from "../traces/layout";
import { asLabelText } from "../views/escape";
import { askForText, pick, type Option } from "./pickers";

type Fields = Record<string, string>;

const [BY_FILE, BY_SHAPE] = ["fields.byFile", "fields.byShape"];

/** Each is one question, which any of its fields may answer. */
const QUESTIONS: [fields: FieldName[], what: string][] = [
  [["response"], "the model's response"],
  [["messages", "question", "prompt"], "the prompt"],
  [["reward"], "the reward"],
  [["group"], "the group's name (without one, traces are grouped by prompt)"],
  [["step"], "the training step"],
];

async function pickFields(path: string, suggestions: Suggestions): Promise<Fields> {
  const chosen: Fields = {};
  for (const [fields, what] of QUESTIONS) {
    const isNeeded = fields[0] === "response";
    const offered = fields.flatMap((field) => (suggestions[field] ?? []).map((one) => ({ field, ...one })));
    const options = offered
      .filter((one, at) => offered.findIndex((other) => other.path === one.path) === at)
      .filter((one) => !Object.values(chosen).includes(one.path))
      .map(({ field, path: found, preview }): Option<Fields> => ({
        label: asLabelText(found),
        detail: asLabelText(preview),
        choose: () => ({ [field]: found }),
      }));
    if (options.length === 0 && !["response", "messages", "reward"].includes(fields[0]!)) continue;
    const title = `Which field of ${basename(path)} is ${what}?`;
    const typed = async (): Promise<Fields> => ({ [fields.at(-1)!]: await askForText(title, "a.b[].c") });
    const others: Option<Fields>[] = [
      { label: "$(edit) Another path…", choose: typed },
      ...(isNeeded ? [] : [{ label: "$(circle-slash) None", choose: () => ({}) }]),
    ];
    Object.assign(chosen, await pick(title, "Files of this shape will be read the same way.", [...options, ...others]));
  }
  return chosen;
}

/** Where the fields are in files of a layout that we do not know. The user is asked once for each shape of file. */
export class Layouts {
  constructor(private readonly state: vscode.Memento) {}

  of([first]: readonly string[]): LayoutOptions {
    return { fields: this.recall(BY_FILE, first!) };
  }

  /** Tries something that reads these files, and again once their fields are known. */
  async asking<Result>(paths: readonly string[], attempt: (layout: LayoutOptions) => Promise<Result>): Promise<Result> {
    const tried = this.of(paths);
    try {
      return await attempt(tried);
    } catch (error) {
      if (!(error instanceof UserError && error.kind === NEEDS_FIELDS)) throw error;
      await this.choose(paths, { mayRecall: tried.fields === undefined, otherwise: error });
      return attempt(this.of(paths));
    }
  }

  async choose(
    [first]: readonly string[],
    { mayRecall = false, otherwise }: { mayRecall?: boolean; otherwise?: Error } = {},
  ): Promise<void> {
    const suggestions = await suggestFieldsApart(first!);
    if (otherwise && !suggestions.response) throw otherwise;
    const found = Object.values(suggestions).flatMap((all) => all.map(({ path }) => path));
    const shape = fingerprint(JSON.stringify([...new Set(found)].sort()));
    const fields = (mayRecall ? this.recall(BY_SHAPE, shape) : undefined) ?? (await pickFields(first!, suggestions));
    await this.remember(BY_SHAPE, shape, fields);
    await this.remember(BY_FILE, first!, fields);
  }

  private recall(table: string, key: string): Fields | undefined {
    return this.state.get<Record<string, Fields>>(table)?.[key];
  }

  private remember(table: string, key: string, fields: Fields): Thenable<void> {
    return this.state.update(table, { ...this.state.get<object>(table), [key]: fields });
  }
}
