import { FIELD_NAMES, type FieldName, type Fields } from "./fields";
import type { JsonObject } from "./records";
import { rebuildMessages } from "./stripped-chat";

export interface Format {
  name: string;
  /** Where each field is found. A record is of this format when it has text at `response`, and the `signs`. */
  paths: Partial<Record<FieldName, string>> & { response: string };
  /** For each list, one of its keys must be in the record. */
  signs?: string[][];
  /** Mends what paths cannot express. */
  refine?: (fields: Fields, record: JsonObject) => Fields;
}

/** `question` is not one of our fields, but with no prompt it is plainly what was asked. */
function questionForPrompt(fields: Fields, { question, system }: JsonObject): Fields {
  const hasPrompt = (fields.prompt ?? fields.messages ?? fields.question ?? fields.prompt_ids) !== undefined;
  if (hasPrompt || typeof question !== "string") return fields;
  return { ...fields, question, system: fields.system ?? (typeof system === "string" ? system : undefined) };
}

export const NATIVE_FORMAT: Format = {
  name: "merci",
  paths: {
    ...Object.fromEntries(FIELD_NAMES.filter((name) => name !== "question" && name !== "system").map((n) => [n, n])),
    response: "response",
  },
  refine: questionForPrompt,
};

const SPECIAL_TOKEN = /<[|｜][^<>\n]+[|｜]>/;

function refineVerl({ question: input, group: uid, ...fields }: Fields): Fields {
  // Newer trainers write {prompt}_{rollout}_{output}.
  const group = uid?.replace(/_\d+_\d+$/, "");
  if (input === undefined || SPECIAL_TOKEN.test(input)) return { ...fields, group, prompt: input };
  const messages = rebuildMessages(input);
  return messages ? { ...fields, group, messages } : { ...fields, group, question: input };
}

/** Tried in this order. */
export const FORMATS: readonly Format[] = [
  NATIVE_FORMAT,
  {
    name: "verl",
    // Instruction data sets have `input` and `output` too, but their outputs are references, not rollouts.
    signs: [["input"], ["score", "step", "gts"]],
    paths: {
      question: "input",
      response: "output",
      answer: "gts",
      reward: "score",
      step: "step",
      correct: "acc",
      group: "uid",
    },
    refine: refineVerl,
  },
  {
    name: "qwen-math",
    signs: [["question"]],
    paths: {
      group: "idx",
      question: "question",
      system: "system",
      response: "code[]",
      answer: "gt",
      reward: "score[]",
      correct: "score[]",
    },
  },
  {
    name: "gsm8k-solutions",
    signs: [["question"]],
    paths: { question: "question", response: "*.solution", reward: "*.is_correct", correct: "*.is_correct" },
  },
];
