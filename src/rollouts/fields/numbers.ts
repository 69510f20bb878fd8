const NOT_A_VALUE = /^(?:|nan|na|#?n\/a|none|null)$/i;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const DECIMAL_COMMA = /^[+-]?\d+,\d+(?:e[+-]?\d+)?$/i;
/** 1,234 and 1.234 may each be a fraction or a thousand. */
const EITHER = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.\d+)?$/,
  ",": /^[+-]?[1-9]\d{0,2}(?:[.'’\s]\d{3})+(?:,\d+)?$/,
};

export type DecimalMark = keyof typeof GROUPED;

const isMissing = (text: string): boolean => NOT_A_VALUE.test(text.trim());
export const isAmbiguousNumber = (text: string): boolean => EITHER.test(text.trim());

/** The decimal mark that a number shows beyond doubt. */
export function markIn(text: string): DecimalMark | undefined {
  if (EITHER.test(text)) return undefined;
  if (text.includes(",") && (DECIMAL_COMMA.test(text) || GROUPED[","].test(text))) return ",";
  return text.includes(".") && (DECIMAL.test(text) || GROUPED["."].test(text)) ? "." : undefined;
}

/** A number as Python or a spreadsheet writes it. `mark` is the file's own, and only it can settle 1,234. */
export function numberIn(written: string, mark?: DecimalMark): number | undefined {
  const text = written.trim().replace("−", "-");
  const isDoubtful = EITHER.test(text);
  if (isDoubtful && !mark) return text.includes(".") ? Number(text) : undefined;
  for (const one of isDoubtful ? [mark!] : ([".", ","] as const)) {
    if (GROUPED[one].test(text))
      return Number(text.replace(one === "." ? /[,'’\s]/g : /[.'’\s]/g, "").replace(",", "."));
  }
  return DECIMAL.test(text) || DECIMAL_COMMA.test(text) ? Number(text.replace(",", ".")) : undefined;
}

export function booleanIn(text: string): boolean | undefined {
  return /^\s*(?:true|false)\s*$/i.test(text) ? /true/i.test(text) : undefined;
}

/** Numbers and booleans, also as text, as numbers; undefined for NaN and its like. Anything else stays as it is. */
export function scalar(value: unknown): unknown {
  if (typeof value === "boolean") return Number(value);
  if (typeof value !== "string") return value ?? undefined;
  if (isMissing(value)) return undefined;
  const truth = booleanIn(value);
  return truth === undefined ? (numberIn(value) ?? value) : Number(truth);
}
