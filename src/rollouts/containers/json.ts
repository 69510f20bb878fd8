import { UserError } from "../../common/errors";
import { MAX_DEPTH, TOO_DEEP } from "./limits";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

export function without(record: JsonObject, keys: readonly (string | undefined)[]): JsonObject {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)));
}

const STRING_OR_ODD_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

function withOddNumbersQuoted(text: string): string {
  return text.replace(STRING_OR_ODD_NUMBER, (token) =>
    token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `"${token}"`,
  );
}

function isAllSafeNumbers(list: readonly unknown[]): boolean {
  return (
    typeof list[0] === "number" &&
    list.every((item) => typeof item === "number" && Math.abs(item) <= Number.MAX_SAFE_INTEGER)
  );
}

function isAllText(list: readonly unknown[]): boolean {
  return typeof list[0] === "string" && list.every((item) => typeof item === "string");
}

/** Also refuses deep nesting. Walking the value is several times quicker than searching its text. */
function hasRoundedInteger(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return false;
  if (depth >= MAX_DEPTH) throw new UserError(TOO_DEEP);
  // Long lists are of numbers or of tokens, and each kind is walked quickest by a loop of its own.
  if (isList(value) && (isAllSafeNumbers(value) || isAllText(value))) return false;
  let found = false;
  const parts = isList(value) ? value : Object.values(value);
  for (let index = 0; index < parts.length; index++) {
    const part: unknown = parts[index];
    if (typeof part !== "string" && hasRoundedInteger(part, depth + 1)) found = true;
  }
  return found;
}

/** JSON as Python writes it. NaN and Infinity become text, as do integers too long for a double: they are ids. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    if (!hasRoundedInteger(value, 0)) return value;
  } catch (error) {
    if (error instanceof UserError || !/NaN|Infinity/.test(text)) throw error;
  }
  const value: unknown = JSON.parse(withOddNumbersQuoted(text));
  hasRoundedInteger(value, 0);
  return value;
}

/** A value from a binary file, as parseJson would have given it. Raw bytes, such as an image's, become null. */
export function asJson(value: unknown, special: (value: object) => unknown = (same) => same): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null) return value ?? null;
  const plain = special(value);
  if (plain !== value) return asJson(plain, special);
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return null;
  if (isList(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], (one) => asJson(one, special));
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, asJson(one, special)]));
}
