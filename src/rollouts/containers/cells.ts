import { parseJson } from "./json";
import { booleanIn, numberIn, type DecimalMark } from "../fields/numbers";

const PYTHON_TOKEN = /'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|\b(?:True|False|None|nan)\b/g;
const PYTHON_WORDS: Record<string, string> = { True: "true", False: "false", None: "null", nan: "NaN" };
const PYTHON_ESCAPE = /\\(?:x[\da-f]{2}|U[\da-f]{8}|.)|"/g;

function jsonString(literal: string): string {
  const inner = literal.slice(1, -1).replace(PYTHON_ESCAPE, (escape) => {
    if (escape.length > 2) return JSON.stringify(String.fromCodePoint(parseInt(escape.slice(2), 16))).slice(1, -1);
    return escape === '"' ? '\\"' : escape === "\\'" ? "'" : escape;
  });
  return `"${inner}"`;
}

/** A list or a dict, in JSON or as pandas writes one into a cell. Other text stays as it is. */
export function structureIn(text: string): unknown {
  if (!/^[[{]/.test(text)) return text;
  for (const toJson of [() => text, () => text.replace(PYTHON_TOKEN, (one) => PYTHON_WORDS[one] ?? jsonString(one))]) {
    try {
      return parseJson(toJson());
    } catch {
      continue;
    }
  }
  return text;
}

const MESSAGES = /^\[\s*\{\s*["'](?:role|content)["']/;

/** Text, unless it spells out a conversation. */
export function textCell(text: string): unknown {
  return MESSAGES.test(text) ? structureIn(text) : text;
}

/** Digits that name something: with a zero in front, or more of them than a double holds. */
const IDENTIFIER = /^(?:0\d+|-?\d{16,})$/;

export function valueCell(text: string, mark: DecimalMark | undefined): unknown {
  if (IDENTIFIER.test(text)) return text;
  const number = numberIn(text, mark);
  return Number.isFinite(number) ? number : (booleanIn(text) ?? structureIn(text));
}
