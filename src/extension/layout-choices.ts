import type * as vscode from "vscode";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { suggestFieldsApart } from "../reader/client";
import { NEEDS_FIELDS, type Suggestions } from "../traces/import";
import type { LayoutOptions } from "../traces/formats/record-layout";
import { pickChange, pickFields, type Fields } from "./layout-pickers";

interface Tables {
  /** A file with a `shape` takes its fields from that, so that one correction mends all such files. */
  "layouts.byFile": LayoutOptions & { shape?: string | undefined };
  "fields.byShape": Fields | undefined;
}

function shapeOf(suggestions: Suggestions): string {
  const found = Object.values(suggestions).flatMap((all) => all.map((one) => one.path));
  return fingerprint(JSON.stringify([...new Set(found)].sort()));
}

/** How the user wants each file read. The fields of a layout that we do not know are asked for once for each shape of file. */
export class LayoutChoices {
  constructor(private readonly state: vscode.Memento) {}

  of([first]: readonly string[]): LayoutOptions {
    const { shape, ...layout } = this.recall("layouts.byFile", first!) ?? {};
    return shape === undefined ? layout : { ...layout, fields: this.recall("fields.byShape", shape) };
  }

  /** Tries something that reads these files, and again once their fields are known. */
  async asking<Result>(paths: readonly string[], attempt: (layout: LayoutOptions) => Promise<Result>): Promise<Result> {
    const [first, tried] = [paths[0]!, this.of(paths)];
    try {
      return await attempt(tried);
    } catch (error) {
      // Asking for fields would hide why the format that the user named does not fit.
      if (!(error instanceof UserError && error.kind === NEEDS_FIELDS) || tried.format) throw error;
      const suggestions = await suggestFieldsApart(first);
      if (!suggestions.response) throw error;
      const shape = shapeOf(suggestions);
      const recalled = tried.fields ? undefined : this.recall("fields.byShape", shape);
      await this.keep(first, { ...tried, fields: recalled ?? (await pickFields(first, suggestions)) }, shape);
      return attempt(this.of(paths));
    }
  }

  async change(paths: readonly string[]): Promise<void> {
    const [first, now] = [paths[0]!, this.of(paths)];
    let { shape } = this.recall("layouts.byFile", first) ?? {};
    const layout = await pickChange(first, now, async () => {
      const suggestions = await suggestFieldsApart(first);
      shape = shapeOf(suggestions);
      return pickFields(first, suggestions);
    });
    // The first release kept the fields with each file, and again under its shape.
    const shapes = Object.entries(this.state.get<Record<string, Fields>>("fields.byShape") ?? {});
    if (shape === undefined && shapes.some(([, fields]) => JSON.stringify(fields) === JSON.stringify(now.fields))) {
      shape = shapeOf(await suggestFieldsApart(first));
    }
    await this.keep(first, layout, shape);
  }

  private async keep(path: string, { fields, ...layout }: LayoutOptions, shape: string | undefined): Promise<void> {
    if (shape !== undefined) await this.remember("fields.byShape", shape, fields);
    await this.remember("layouts.byFile", path, { ...layout, ...(shape === undefined ? { fields } : { shape }) });
  }

  private recall<Table extends keyof Tables>(table: Table, key: string): Tables[Table] | undefined {
    return this.state.get<Record<string, Tables[Table]>>(table)?.[key];
  }

  private remember<Table extends keyof Tables>(table: Table, key: string, value: Tables[Table]): Thenable<void> {
    return this.state.update(table, { ...this.state.get<object>(table), [key]: value });
  }
}
