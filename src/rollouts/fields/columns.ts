import { mean } from "d3-array";
import { UserError } from "../../common/errors";
import { messagesIn } from "../chat/messages";
import { contentText, responseText } from "../chat/turns";
import type { JsonObject } from "../containers/json";
import type { Leaf } from "./leaves";
import { choicesAlong, parsePath, valueAt, type Choice } from "./paths";
import { MAX_RESPONSES_TRIED } from "./trial";

/** A leaf with its value for each response, so that fields can be held against each other. */
export interface Column extends Leaf {
  values: unknown[];
  /** Each value's text, or "". Of turns it is everyone's text. */
  texts: string[];
  meanLength: number;
}

export const listsIn = ({ path }: Leaf): number => path.split("[]").length - 1;

function textOf(value: unknown): string {
  const turns = messagesIn(value)?.map(({ content }) => contentText(content ?? null) ?? "");
  return (turns?.join("\n") ?? responseText(value) ?? "").trim();
}

/** The leaves that have one value for each response at this leaf, the response's own first. */
export function columnsBeside(records: readonly JsonObject[], response: Leaf, leaves: readonly Leaf[]): Column[] {
  return [response, ...leaves.filter((leaf) => leaf !== response)].flatMap((leaf) => {
    try {
      const [own, path] = [parsePath(response.path), parsePath(leaf.path)];
      // A table's column may have a dot in its name.
      const at = (record: JsonObject, choices: Choice[]): unknown =>
        valueAt(record, path, choices) ?? record[leaf.path];
      const values = records.flatMap((record) =>
        choicesAlong(record, own)
          .slice(0, MAX_RESPONSES_TRIED)
          .map((choices) => at(record, choices)),
      );
      const texts = values.map(textOf);
      return { ...leaf, values, texts, meanLength: mean(texts, ({ length }) => length) ?? 0 };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return [];
    }
  });
}

const nearlyAll = <Item>(items: readonly Item[], passes: (item: Item, at: number) => boolean): boolean =>
  items.length > 0 && items.filter(passes).length >= 0.8 * items.length;

/** Sentences or code, and no id, number, path or date. */
export function isProse({ texts }: Column): boolean {
  const isWorded = (text: string): boolean => /\p{L}/u.test(text) && /\s|[^ -~]|[.?!=]$/.test(text);
  return texts.length > 0 && texts.filter(isWorded).length >= 0.5 * texts.length;
}

/** Whether nearly each text of one column has the other's in it. */
export const holds = (whole: Column, part: Column): boolean =>
  whole.texts.length === part.texts.length && nearlyAll(whole.texts, (text, at) => text.includes(part.texts[at]!));

export const distinctIn = (values: readonly unknown[]): number => new Set(values).size;
