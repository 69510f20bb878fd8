import { z } from "zod";
import { UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import { isList, isObject } from "../containers/json";
import { isAmbiguousNumber, scalar } from "./numbers";
import type { MerciInfo } from "../merci-info";
import { messagesIn } from "../chat/messages";
import { contentText, responseText } from "../chat/turns";

/** A reward's parts by name. One that has no value for this trace is undefined, and one that is no finite number is NaN. */
export type Components = Record<string, number | undefined>;

const ANSWER_NAME = /^(?:pred|prediction|(?:extracted_|predicted_)?answer|gt|ground_truth)$/i;

/** The answers that a grader compared are no parts of the reward. */
function componentsIn(value: object): Components {
  const numberOrNaN = (part: unknown): unknown => (part === undefined || Number.isFinite(part) ? part : NaN);
  const entries = Object.entries(value).filter(([name]) => !ANSWER_NAME.test(name));
  return Object.fromEntries(entries.map(([name, part]) => [name, numberOrNaN(scalar(part))])) as Components;
}

/** A schema for each of thousands of items would take most of an import's time. */
function listOf(accepts: (item: unknown) => boolean): z.ZodType<number[]> {
  return z.preprocess(
    (value) => (isList(value) && !value.every(accepts) ? value.map(scalar) : value),
    z.custom<number[]>((value) => isList(value) && value.every(accepts)),
  );
}

const text = z.string();
const number = z.preprocess(scalar, z.number().optional());
const reward = z.union([number, z.custom<object>(isObject).transform(componentsIn)]);
const label = z.union([text, z.number(), z.boolean()]).transform(String);
const ids = listOf((id) => Number.isSafeInteger(id) && Number(id) >= 0);
const content = z.preprocess((value) => contentText(value ?? null), text);
const messages = z.preprocess(
  (value) => messagesIn(value) ?? value,
  z.array(z.looseObject({ role: text, content })).min(1),
);
const answer = z.unknown().transform((value) => (isObject(value) || isList(value) ? undefined : String(value)));
const correct = number.transform((value) => (value === 0 || value === 1 ? value === 1 : undefined));

/** The tools' words for the two that views tell apart. */
const FINISH_REASONS = new Map([
  ...["max_tokens", "model_length", "truncated"].map((word) => [word, "length"] as const),
  ...["completed", "end_turn"].map((word) => [word, "stop"] as const),
]);

interface Field {
  schema: z.ZodType;
  expected: string;
  /** In a table it stays text, even where it looks like a number. */
  isText?: true;
  /** A value that it cannot use, such as a label of 0.5, is carried along as it stands. */
  carriesOthers?: true;
}

/** The fields that a format or `--field` can fill, with what each must hold. */
const FIELDS = {
  group: { schema: label, expected: "text or a number", isText: true },
  step: { schema: number, expected: "a number" },
  prompt: { schema: z.union([text, messages]), expected: "text", isText: true },
  messages: { schema: messages, expected: "a list of {role, content} that holds only text", isText: true },
  /** A question with no chat template around it, and the system message that went with it. */
  question: { schema: text, expected: "text", isText: true },
  system: { schema: text, expected: "text", isText: true },
  response: { schema: z.preprocess(responseText, text), expected: "text", isText: true },
  /** Reasoning that is kept apart from the response. */
  reasoning: { schema: text, expected: "text", isText: true },
  reward: { schema: reward, expected: "a finite number" },
  advantage: { schema: number, expected: "a finite number" },
  answer: { schema: answer, expected: "text", isText: true, carriesOthers: true },
  correct: { schema: correct, expected: "true or false", carriesOthers: true },
  finish_reason: { schema: label.transform((word) => FINISH_REASONS.get(word) ?? word), expected: "text" },
  prompt_ids: { schema: ids, expected: "a list of token ids" },
  response_ids: { schema: ids, expected: "a list of token ids" },
  response_mask: { schema: listOf((bit) => bit === 0 || bit === 1), expected: "a list of 0 and 1" },
} as const satisfies Record<string, Field>;

export type FieldName = keyof typeof FIELDS;
export type Fields = { [Name in FieldName]?: z.output<(typeof FIELDS)[Name]["schema"]> } & {
  /** What the import itself found out. */
  merci?: Pick<MerciInfo, "turns" | "opening">;
};
export const FIELD_NAMES = Object.keys(FIELDS) as FieldName[];

export const traitsOf = (name: FieldName): Field => FIELDS[name];

export function readField<Name extends FieldName>(name: Name, value: unknown): Fields[Name] {
  if (value == null) return undefined;
  const { schema, expected } = traitsOf(name);
  const result = schema.safeParse(value);
  if (result.success) return result.data as Fields[Name];
  if (typeof value === "string" && isAmbiguousNumber(value)) {
    throw new UserError(`the comma in ${value} may mark decimals or thousands: write it with a point, or with neither`);
  }
  throw new UserError(`it should be ${expected}, but is ${excerpt(JSON.stringify(value).slice(0, 400), 40)}`);
}
