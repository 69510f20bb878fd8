import { z } from "zod";
import { UserError } from "../common/errors";
import { excerpt } from "../common/text";
import { isObject } from "./records";

const NOT_A_VALUE = /^(?:|nan|n\/a|none|null)$/i;
const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

/** Numbers and booleans as Python and spreadsheets write them in text. */
function scalar(value: unknown): unknown {
  if (typeof value === "boolean") return Number(value);
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (NOT_A_VALUE.test(text)) return undefined;
  if (/^(?:true|false)$/i.test(text)) return Number(text.toLowerCase() === "true");
  return DECIMAL.test(text) ? Number(text) : value;
}

const number = z.preprocess(scalar, z.number().optional());
const label = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const ids = z.array(z.preprocess(scalar, z.int().nonnegative()));

const textParts = z.array(z.object({ text: z.string() })).transform((parts) => parts.map((part) => part.text).join(""));
const messages = z.array(z.looseObject({ role: z.string(), content: z.union([z.string(), textParts]) })).min(1);

/** The fields that a format or `--field` can fill, with what each must hold. */
const FIELDS = {
  group: [label, "text or a number"],
  step: [number, "a number"],
  prompt: [z.union([z.string(), messages]), "text"],
  messages: [messages, "a list of {role, content}"],
  /** A question with no chat template around it, and the system message that went with it. */
  question: [z.string(), "text"],
  system: [z.string(), "text"],
  response: [z.string(), "text"],
  reward: [number, "a finite number"],
  advantage: [number, "a finite number"],
  answer: [z.unknown().transform((value) => (isObject(value) || Array.isArray(value) ? undefined : String(value))), ""],
  correct: [number.transform((value) => (value === 0 || value === 1 ? value === 1 : undefined)), "true or false"],
  prompt_ids: [ids, "a list of token ids"],
  response_ids: [ids, "a list of token ids"],
  response_mask: [z.array(z.preprocess(scalar, z.literal([0, 1]))), "a list of 0 and 1"],
} as const;

export type FieldName = keyof typeof FIELDS;
export type Fields = { [Name in FieldName]?: z.output<(typeof FIELDS)[Name][0]> };
export const FIELD_NAMES = Object.keys(FIELDS) as FieldName[];

export function readField<Name extends FieldName>(name: Name, value: unknown): Fields[Name] {
  if (value == null) return undefined;
  const [schema, expected] = FIELDS[name];
  const result = schema.safeParse(value);
  if (!result.success) throw new UserError(`it should be ${expected}, but is ${excerpt(JSON.stringify(value), 40)}`);
  return result.data as Fields[Name];
}
