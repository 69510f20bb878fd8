import { basename } from "node:path";
import { tryFieldsApart } from "../service/client";
import type { FieldName } from "../rollouts/fields/fields";
import { PREVIEW_LABELS, type Paths, type Preview } from "../rollouts/fields/trial";
import type { Suggestions } from "../rollouts/import";
import { asLabelText } from "../common/escape";
import { askForText, pick, type Option } from "./pickers";

export const PROMPT_FIELDS = {
  question: "the question alone, which is then put into the chat template",
  messages: "a list of chat messages",
  prompt: "exactly the text that the model was given, template and all",
};

export function pickPromptField(): Promise<string> {
  const options = Object.entries(PROMPT_FIELDS).map(([label, description]) => ({
    label,
    description,
    choose: () => label,
  }));
  return pick(
    "What does that field hold?",
    "A token's novelty depends on all the text before it, including the prompt.",
    options,
  );
}

type Part = keyof Preview;

/** The question about each part of a trace, which any of its fields may answer. */
const QUESTIONS: Record<Part, { fields: FieldName[]; what: string }> = {
  response: { fields: ["response"], what: "the model's response" },
  prompt: { fields: ["messages", "question", "prompt"], what: "the prompt" },
  reward: { fields: ["reward"], what: "the reward" },
  answer: { fields: ["answer"], what: "the expected answer, which responses are graded against" },
  group: { fields: ["group"], what: "the group's name (without one, traces are grouped by prompt)" },
  step: { fields: ["step"], what: "the training step" },
};

/** These were found beside the response, and may not fit another. */
const WITH_RESPONSE: FieldName[] = ["reasoning", "advantage"];

/** The fields after one question. `hint` is shown where the user may type to filter. */
async function askFor(part: Part, path: string, suggestions: Suggestions, now: Paths, hint = ""): Promise<Paths> {
  const { fields, what } = QUESTIONS[part];
  const replaced = part === "response" ? [...fields, ...WITH_RESPONSE] : fields;
  const kept = Object.fromEntries(Object.entries(now).filter(([field]) => !replaced.includes(field as FieldName)));
  const offered = fields.flatMap((field) => (suggestions[field] ?? []).map((one) => ({ field, ...one })));
  offered.sort((a, b) => Number(b.isProven ?? 0) - Number(a.isProven ?? 0));
  const options = offered
    .filter((one, at) => offered.findIndex((other) => other.path === one.path) === at)
    .filter((one) => part === "response" || one.path !== now["response"])
    .map(({ field, path: found, preview }): Option<Paths> => ({
      label: asLabelText(found),
      detail: asLabelText(preview),
      choose: () => ({ [field]: found }),
    }));
  const title = `Which field of ${basename(path)} is ${what}?`;
  const typed = async (): Promise<Paths> => {
    const found = await askForText(title, "a.b[].c");
    return { [part === "prompt" ? await pickPromptField() : fields[0]!]: found };
  };
  const chosen = await pick(title, hint, [
    ...options,
    { label: "$(edit) Another path…", choose: typed },
    ...(part === "response" ? [] : [{ label: "$(circle-slash) None", choose: () => ({}) }]),
  ]);
  return { ...kept, ...chosen };
}

/** A file with no likely group or step is not asked about them. They can still be given in the review. */
async function askForEach(path: string, suggestions: Suggestions, doubt: string): Promise<Paths> {
  let fields = await askFor("response", path, suggestions, {}, doubt);
  for (const part of ["prompt", "reward", "answer", "group", "step"] as const) {
    if ((part !== "group" && part !== "step") || suggestions[part]) {
      fields = await askFor(part, path, suggestions, fields);
    }
  }
  return fields;
}

/** Shows the first trace as these fields read it. Gives the part that the user wants changed, or null to accept them. */
async function review(path: string, fields: Paths): Promise<Part | null> {
  const trial = await tryFieldsApart(path, fields);
  const parts = (Object.keys(PREVIEW_LABELS) as Part[]).map((part): Option<Part> => {
    const given = [...(part === "response" ? ["reasoning"] : []), ...QUESTIONS[part].fields];
    const paths = given.flatMap((field) => fields[field] ?? []);
    return {
      label: PREVIEW_LABELS[part],
      ...(paths.length > 0 && { description: asLabelText(`from ${paths.join(" and ")}`) }),
      ...("preview" in trial && { detail: asLabelText(trial.preview[part] ?? "(none)") }),
      choose: () => part,
    };
  });
  if ("problem" in trial) return pick(`Which field of ${basename(path)} should change?`, trial.problem, parts);
  const accept = { label: "$(check) Read it this way", description: "and other files of this shape too" };
  return pick<Part | null>(
    `The first trace of ${basename(path)} would be read like this`,
    "If a line is wrong, pick it to choose another field.",
    [{ ...accept, choose: () => null }, ...parts],
  );
}

/** Starts from our own reading where that passed every check, and otherwise asks for each field. */
export async function pickFields(path: string, suggestions: Suggestions): Promise<Paths> {
  const ours = await tryFieldsApart(path, null);
  let fields = "fields" in ours ? ours.fields : await askForEach(path, suggestions, ours.problem);
  for (let part; (part = await review(path, fields));) fields = await askFor(part, path, suggestions, fields);
  return fields;
}
