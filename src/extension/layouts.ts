import type * as vscode from "vscode";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { suggestFieldsApart } from "../reader/client";
import { NEEDS_FIELDS } from "../traces/import";
import type { LayoutOptions } from "../traces/layout";
import { pickChange, pickFields, type Fields } from "./layout-pickers";

interface Tables {
  "layouts.byFile": LayoutOptions;
  "fields.byShape": Fields;
}

/** How the user wants each file read. The fields of a layout that we do not know are asked for once for each shape of file. */
export class Layouts {
  constructor(private readonly state: vscode.Memento) {}

  of([first]: readonly string[]): LayoutOptions {
    return this.recall("layouts.byFile", first!) ?? {};
  }

  /** Tries something that reads these files, and again once their fields are known. */
  async asking<Result>(paths: readonly string[], attempt: (layout: LayoutOptions) => Promise<Result>): Promise<Result> {
    const tried = this.of(paths);
    try {
      return await attempt(tried);
    } catch (error) {
      // Asking for fields would hide why the format that the user named does not fit.
      if (!(error instanceof UserError && error.kind === NEEDS_FIELDS) || tried.format) throw error;
      const fields = await this.fieldsOf(paths[0]!, { mayRecall: tried.fields === undefined, otherwise: error });
      await this.remember("layouts.byFile", paths[0]!, { ...tried, fields });
      return attempt(this.of(paths));
    }
  }

  async change(paths: readonly string[]): Promise<void> {
    const first = paths[0]!;
    await this.remember("layouts.byFile", first, await pickChange(first, this.of(paths), () => this.fieldsOf(first)));
  }

  private async fieldsOf(
    path: string,
    { mayRecall = false, otherwise }: { mayRecall?: boolean; otherwise?: Error } = {},
  ): Promise<Fields> {
    const suggestions = await suggestFieldsApart(path);
    if (otherwise && !suggestions.response) throw otherwise;
    const found = Object.values(suggestions).flatMap((all) => all.map((one) => one.path));
    const shape = fingerprint(JSON.stringify([...new Set(found)].sort()));
    const fields =
      (mayRecall ? this.recall("fields.byShape", shape) : undefined) ?? (await pickFields(path, suggestions));
    await this.remember("fields.byShape", shape, fields);
    return fields;
  }

  private recall<Table extends keyof Tables>(table: Table, key: string): Tables[Table] | undefined {
    return this.state.get<Record<string, Tables[Table]>>(table)?.[key];
  }

  private remember<Table extends keyof Tables>(table: Table, key: string, value: Tables[Table]): Thenable<void> {
    return this.state.update(table, { ...this.state.get<object>(table), [key]: value });
  }
}
