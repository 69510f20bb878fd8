import { UserError } from "../../common/errors";
import type { Fields } from "../fields/fields";
import { NATIVE_FORMAT } from "./known-formats";
import type { Extract } from "../fields/extract";
import { isObject, type JsonObject } from "../containers/json";
import { merciInfoSchema, RUN_FORMAT_VERSION, type MerciInfo } from "../merci-info";
import type { Trace } from "../trace";
import { withReasoning } from "../chat/turns";

const OUR_KEYS = [...Object.keys(NATIVE_FORMAT.paths), "tokens", "inverse_counts", "merci"];

/** No part of a file from a later release can be trusted to mean what it does here. */
export class NewerFormatError extends UserError {}

function readMerciInfo(value: unknown): MerciInfo | undefined {
  if (value == null) return undefined;
  if (isObject(value) && Number(value["version"]) > RUN_FORMAT_VERSION) {
    throw new NewerFormatError(
      `it has run format ${Number(value["version"])}, and this release reads up to ${RUN_FORMAT_VERSION}`,
    );
  }
  // pandas writes null for a key that only some rows have.
  const result = merciInfoSchema.safeParse(isObject(value) ? withoutMissing(value) : value);
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  throw new UserError(`"${["merci", ...issue.path].join(".")}": ${issue.message}`);
}

function withoutMissing(record: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value != null));
}

function promptFields({ prompt, messages, question, system }: Fields): Partial<Trace> {
  const turns = Array.isArray(prompt) ? prompt : messages;
  if (typeof prompt === "string") return { prompt, messages: turns };
  if (turns || question === undefined) return { messages: turns };
  if (!system) return { prompt: question, merci: { prompt: "bare" } };
  return {
    messages: [
      { role: "system", content: system },
      { role: "user", content: question },
    ],
  };
}

function isMeasurement({ tokens, inverse_counts: counts }: JsonObject): boolean {
  return (
    counts !== undefined && (tokens === null || (Array.isArray(tokens) && tokens.every((t) => typeof t === "string")))
  );
}

/** Puts one extract into our layout. Leftovers ride along, and move under `source` where a name is ours. */
export function assembleTrace({ fields, leftovers, rewards }: Extract, group: string): Trace {
  if (fields.response === undefined) throw new UserError("it has no response");
  const { merci: promptInfo, ...prompt } = promptFields(fields);
  const { step, reward, advantage, answer, correct, finish_reason, prompt_ids, response_ids, response_mask } = fields;
  const response = withReasoning(fields.response, fields.reasoning);
  const [first] = fields.merci?.turns ?? [];
  if (first) first.length += response.length - fields.response.length;
  const trace = withoutMissing({
    ...{ group, step, ...prompt, response, reward, rewards, advantage, answer, correct, finish_reason },
    ...{ prompt_ids, response_ids, response_mask },
  });

  const { merci, ...rest } = leftovers;
  const measured = isMeasurement(rest) ? ["tokens", "inverse_counts"] : [];
  const collides = ([key]: [string, unknown]): boolean =>
    (OUR_KEYS.includes(key) || Object.hasOwn(trace, key)) && !measured.includes(key);
  const carried = Object.fromEntries(Object.entries(rest).filter((entry) => !collides(entry)));
  const moved = Object.entries(rest).filter((entry) => collides(entry) && entry[1] !== (trace[entry[0]] ?? null));
  if (moved.length > 0) {
    const earlier = isObject(rest["source"]) ? rest["source"] : withoutMissing({ source: rest["source"] });
    carried["source"] = { ...earlier, ...Object.fromEntries(moved) };
  }
  const info = { ...readMerciInfo(merci), ...fields.merci, ...promptInfo };
  return { ...trace, ...carried, ...(Object.keys(info).length > 0 && { merci: info }) } as Trace;
}
