import { isList, isObject, type JsonObject } from "../containers/json";
import { messagesIn } from "../chat/messages";
import { responseText } from "../chat/turns";
import { nameOf, words } from "./names";

/** A place in a record that may be one of our fields. */
export interface Leaf {
  path: string;
  value: unknown;
  /** The keys along the path, as `nameOf` gives them. */
  names: string[];
}

export const lastName = ({ names }: Leaf): string => names.at(-1) ?? "";

const MAX_LEAVES = 500;
const ITEMS_LOOKED_AT = 8;
const REWARD = words("reward|score");

const canBeInPath = (key: string): boolean => /^[^[\]\p{Cc}]{1,200}$/u.test(key);

/** Every path of these records that leads to a plain value or to turns, each with its first value that is not empty. */
export function leavesOf(records: readonly JsonObject[]): Leaf[] {
  const leaves = new Map<string, Leaf>();
  const series = new Map<string, Leaf>();
  const visit = (value: unknown, path: string, names: string[]): void => {
    if (value == null || leaves.size >= MAX_LEAVES) return;
    if (typeof value !== "object" || (path && (messagesIn(value) || responseText(value) !== undefined))) {
      if (!leaves.get(path)?.value) leaves.set(path, { path, value, names });
    } else if (isList(value)) {
      // It may be one reward for each token.
      if (value.length > 1 && value.every(Number.isFinite) && REWARD.test(names.at(-1) ?? ""))
        series.set(path, { path, value: value.at(-1), names });
      for (const item of value.slice(0, ITEMS_LOOKED_AT)) visit(item, `${path}[]`, names);
    } else {
      for (const [key, item] of Object.entries(value)) {
        if (canBeInPath(key)) visit(item, path ? `${path}.${key}` : key, [...names, nameOf(key)]);
      }
    }
  };
  for (const record of records) visit(record, "", []);
  return [...leaves.values(), ...series.values()];
}

export interface KeyedLeaf extends Leaf {
  keys: string[];
}

/** What a record holds once, outside any list, with the shallowest first. A list is one value here, and so is null. */
export function keyedLeavesOf(record: JsonObject): KeyedLeaf[] {
  const found: KeyedLeaf[] = [{ path: "", value: record, names: [], keys: [] }];
  for (const { value: inner, names, keys } of found) {
    if (!isObject(inner) || found.length >= MAX_LEAVES) continue;
    for (const [key, value] of Object.entries(inner)) {
      if (!canBeInPath(key)) continue;
      found.push({ path: [...keys, key].join("."), value, names: [...names, nameOf(key)], keys: [...keys, key] });
    }
  }
  return found.filter(({ value }) => !isObject(value));
}
