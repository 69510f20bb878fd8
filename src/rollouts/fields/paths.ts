import { LRUCache } from "lru-cache";
import { UserError } from "../../common/errors";
import { isObject, type JsonObject } from "../containers/json";

/**
 * A path into a record: `a.b` for keys, `[2]` or `[-1]` for an item, `[]` for every item, and `*` for every key that has the
 * rest of the path. The wildcards of the response's path make the traces; other paths follow the same choices.
 */
export type Path = readonly Step[];
type Step = { key: string } | { index: number } | "every item" | "every key";

/** What one wildcard stood for. `among` is the length of the list. */
export type Choice = { index: number; among: number } | { key: string };

const SEGMENT = /^([^[\]]+)((?:\[(?:-?\d+)?\])*)$/;

export function parsePath(text: string): Path {
  return text.split(".").flatMap((segment): Step[] => {
    const match = SEGMENT.exec(segment);
    if (!match) throw new UserError(`"${text}" is not a field path. Write it like a.b[].c`);
    const brackets = [...match[2]!.matchAll(/\[(-?\d*)\]/g)];
    return [
      match[1] === "*" ? "every key" : { key: match[1]! },
      ...brackets.map(([, index]): Step => (index ? { index: Number(index) } : "every item")),
    ];
  });
}

const forms = new LRUCache<string, string>({ max: 2000 });

/** What is left of a key without its letter case, and with "Finish reason" read as finish_reason. */
export function keyForm(key: string): string {
  let form = forms.peek(key);
  if (form === undefined) forms.set(key, (form = key.trim().toLowerCase().replace(/\s+/g, "_")));
  return form;
}

/** The record's own spelling of a key, which may differ in letter case. */
export function spellingOf(record: JsonObject, key: string): string | undefined {
  if (Object.hasOwn(record, key)) return key;
  const form = keyForm(key);
  return Object.keys(record).find((other) => other.length >= form.length && keyForm(other) === form);
}

function follow(value: unknown, step: { key: string } | { index: number }): unknown {
  if ("index" in step) return Array.isArray(value) ? (value.at(step.index) as unknown) : undefined;
  if (!isObject(value)) return undefined;
  const key = spellingOf(value, step.key);
  return key === undefined ? undefined : value[key];
}

/** Every way to settle the path's wildcards. A list's items all count, so that a bad one is reported, not lost. */
export function choicesAlong(value: unknown, [step, ...rest]: Path): Choice[][] {
  if (step === undefined) return [[]];
  if (typeof step === "object") return choicesAlong(follow(value, step), rest);
  let options: Choice[] = [];
  if (step === "every item" && Array.isArray(value))
    options = value.map((_, index) => ({ index, among: value.length }));
  if (step === "every key" && isObject(value)) options = Object.keys(value).map((key) => ({ key }));
  return options.flatMap((choice) => {
    const inner = follow(value, choice);
    return choicesAlong(inner, rest)
      .filter((later) => step === "every item" || valueAt(inner, rest, later) !== undefined)
      .map((later) => [choice, ...later]);
  });
}

export function valueAt(root: unknown, path: Path, choices: readonly Choice[]): unknown {
  let value = root;
  let used = 0;
  for (const step of path) {
    if (value == null) return undefined;
    if (typeof step === "object") {
      value = follow(value, step);
      continue;
    }
    const choice = choices[used++];
    if (!choice) throw new UserError("its path has more wildcards than the response's");
    if ("among" in choice && !(Array.isArray(value) && value.length === choice.among)) {
      throw new UserError(`it should be a list of ${choice.among}, one for each response`);
    }
    value = follow(value, choice);
  }
  return value;
}

/** The value under a key, however the record spells it. */
export function entry(record: unknown, key: string): unknown {
  return follow(record, { key });
}
