import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type * as vscode from "vscode";
import { UserError } from "../common/errors";
import { checkReadable, recordShapeApart, suggestFieldsApart } from "../service/client";
import { NEEDS_FIELDS } from "../rollouts/import";
import type { LayoutOptions } from "../rollouts/formats/record-layout";
import type { Paths } from "../rollouts/fields/trial";
import { pickFields } from "./field-pickers";
import { pickChange } from "./layout-pickers";

interface Tables {
  /** A file with a `shape` takes its fields from that, so that one correction mends all such files. */
  "layouts.byFile": LayoutOptions & { shape?: string | undefined };
  "fields.byShape": Paths | undefined;
  /** The fingerprint of the keys that files of this shape have. */
  "keys.byShape": string;
}

const needsFields = (error: unknown): boolean => error instanceof UserError && error.kind === NEEDS_FIELDS;

const keysOf = async (path: string): Promise<string> => (await recordShapeApart({ paths: [path], layout: {} })).keys;

/** Refuses a choice that cannot read these files, so that a slip does not replace one that could. */
async function check(paths: readonly string[], layout: LayoutOptions, before: LayoutOptions): Promise<void> {
  const { missing } = await recordShapeApart({ paths: [...paths], layout });
  const mistyped = missing.find((path) => !Object.values(before.fields ?? {}).includes(path));
  if (mistyped !== undefined) {
    throw new UserError(
      `No record of ${basename(paths[0]!)} has "${mistyped}". Check the path. It was not remembered.`,
    );
  }
  try {
    await checkReadable({ paths: [...paths], layout });
  } catch (error) {
    // The fields of an unknown layout may be asked for after another choice, such as its weights.
    if (!needsFields(error) || layout.fields?.["response"] || layout.format) throw error;
  }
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
      if (!needsFields(error) || tried.format) throw error;
      const known = await this.shapeFitting(first);
      const recalled = known === undefined || tried.fields ? undefined : this.recall("fields.byShape", known);
      const layout = { ...tried, fields: recalled ?? (await this.askForFields(first, error)) };
      await check(paths, layout, {});
      await this.keep(first, layout, known ?? (await this.newShape(first)));
      return attempt(this.of(paths));
    }
  }

  private async askForFields(first: string, refusal: unknown): Promise<Paths> {
    const suggestions = await suggestFieldsApart(first);
    if (!suggestions.response) throw refusal;
    return pickFields(first, suggestions);
  }

  async change(paths: readonly string[]): Promise<void> {
    const [first, now] = [paths[0]!, this.of(paths)];
    let isForShape = false;
    const layout = await pickChange(first, now, async () => {
      isForShape = true;
      return pickFields(first, await suggestFieldsApart(first));
    });
    if (Object.keys(layout).length > 0) await check(paths, layout, now);
    const shape =
      this.shapeNamedBy(first) ??
      (isForShape ? ((await this.shapeFitting(first)) ?? (await this.newShape(first))) : undefined);
    await this.keep(first, layout, shape);
  }

  /** The first release kept the fields with each file, and again under its shape. */
  private shapeNamedBy(path: string): string | undefined {
    const { shape, fields } = this.recall("layouts.byFile", path) ?? {};
    const shapes = Object.entries(this.table("fields.byShape"));
    return shape ?? (fields && shapes.find(([, others]) => isDeepStrictEqual(others, fields))?.[0]);
  }

  /** The known shape that has this file's keys, and whose fields are all in the file. */
  private async shapeFitting(path: string): Promise<string | undefined> {
    const keys = await keysOf(path);
    for (const [shape, fields] of Object.entries(this.table("fields.byShape"))) {
      if ((await this.keysOfShape(shape)) !== keys) continue;
      if ((await recordShapeApart({ paths: [path], layout: { fields } })).missing.length === 0) return shape;
    }
    return undefined;
  }

  /** Earlier releases did not keep a shape's keys, so those are read from a file that has the shape. */
  private async keysOfShape(shape: string): Promise<string | undefined> {
    const file = Object.keys(this.table("layouts.byFile")).find(
      (path) => !this.recall("keys.byShape", shape) && this.shapeNamedBy(path) === shape && existsSync(path),
    );
    // A file that can no longer be read must not keep another from opening.
    const keys = file && (await keysOf(file).catch(() => undefined));
    if (keys) await this.remember("keys.byShape", shape, keys);
    return this.recall("keys.byShape", shape);
  }

  private async newShape(path: string): Promise<string> {
    const shape = randomUUID();
    await this.remember("keys.byShape", shape, await keysOf(path));
    return shape;
  }

  private async keep(path: string, { fields, ...layout }: LayoutOptions, shape: string | undefined): Promise<void> {
    if (shape !== undefined) await this.remember("fields.byShape", shape, fields);
    await this.remember("layouts.byFile", path, { ...layout, ...(shape === undefined ? { fields } : { shape }) });
  }

  private table<Table extends keyof Tables>(table: Table): Record<string, Tables[Table]> {
    return this.state.get(table) ?? {};
  }

  private recall<Table extends keyof Tables>(table: Table, key: string): Tables[Table] | undefined {
    return this.table(table)[key];
  }

  private remember<Table extends keyof Tables>(table: Table, key: string, value: Tables[Table]): Thenable<void> {
    return this.state.update(table, { ...this.table(table), [key]: value });
  }
}
