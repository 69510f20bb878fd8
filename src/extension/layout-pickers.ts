import { basename } from "node:path";
import { WEIGHTS_FORM, weightsIn } from "../traces/rewards/components";
import { FIELD_NAMES, type FieldName } from "../traces/fields/fields";
import { FORMATS } from "../traces/formats/known-formats";
import type { Suggestions } from "../traces/import";
import type { LayoutOptions } from "../traces/formats/record-layout";
import { asLabelText } from "../views/escape";
import { askForText, askForValue, pick, type Option } from "./pickers";

export type Fields = Record<string, string>;

/** Each is one question, which any of its fields may answer. */
const QUESTIONS: [fields: FieldName[], what: string][] = [
  [["response"], "the model's response"],
  [["messages", "question", "prompt"], "the prompt"],
  [["reward"], "the reward"],
  [["group"], "the group's name (without one, traces are grouped by prompt)"],
  [["step"], "the training step"],
];

const PROMPT_FIELDS = {
  question: "the question alone, which is then put into the chat template",
  messages: "a list of chat messages",
  prompt: "exactly the text that the model was given, template and all",
};

function pickPromptField(): Promise<string> {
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

export async function pickFields(path: string, suggestions: Suggestions): Promise<Fields> {
  const chosen: Fields = {};
  for (const [fields, what] of QUESTIONS) {
    const isNeeded = fields[0] === "response";
    const offered = fields.flatMap((field) => (suggestions[field] ?? []).map((one) => ({ field, ...one })));
    offered.sort((a, b) => Number(b.isProven ?? 0) - Number(a.isProven ?? 0));
    const options = offered
      .filter((one, at) => offered.findIndex((other) => other.path === one.path) === at)
      .filter((one) => !Object.values(chosen).includes(one.path))
      .map(({ field, path: found, preview }): Option<Fields> => ({
        label: asLabelText(found),
        detail: asLabelText(preview),
        choose: () => ({ [field]: found }),
      }));
    if (options.length === 0 && !["response", "messages", "reward"].includes(fields[0]!)) continue;
    const title = `Which field of ${basename(path)} is ${what}?`;
    const typed = async (): Promise<Fields> => {
      const found = await askForText(title, "a.b[].c");
      return { [fields.length > 1 ? await pickPromptField() : fields[0]!]: found };
    };
    const others: Option<Fields>[] = [
      { label: "$(edit) Another path…", choose: typed },
      ...(isNeeded ? [] : [{ label: "$(circle-slash) None", choose: () => ({}) }]),
    ];
    Object.assign(chosen, await pick(title, "Files of this shape will be read the same way.", [...options, ...others]));
  }
  return chosen;
}

export function describeLayout({ fields = {}, rewardWeights, filter, format, wholeEpisode }: LayoutOptions): string {
  const pairs = (values: object): string[] => Object.entries(values).map(([name, value]) => `${name}=${value}`);
  const weights = rewardWeights && (Array.isArray(rewardWeights) ? rewardWeights : pairs(rewardWeights));
  return [
    ...pairs(fields).map((pair) => `the field ${pair}`),
    weights && `the reward weights ${weights.join(",")}`,
    filter && `the lm-eval filter ${filter}`,
    wholeEpisode && "whole episodes",
    format && `the format ${format}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function pickName(title: string, names: readonly string[]): Promise<string> {
  return pick(
    title,
    "",
    names.map((label) => ({ label, choose: () => label })),
  );
}

/** The options after one change. `likelyFields` asks about each field in turn. */
export function pickChange(
  path: string,
  now: LayoutOptions,
  likelyFields: () => Promise<Fields>,
): Promise<LayoutOptions> {
  const oneField = async (): Promise<LayoutOptions> => {
    const chosen = await pickName("Which field?", FIELD_NAMES);
    const name = chosen === "prompt" ? await pickPromptField() : chosen;
    // The prompt's three fields are one choice.
    const others = Object.entries(now.fields ?? {}).filter(
      ([other]) => !(other in PROMPT_FIELDS && name in PROMPT_FIELDS),
    );
    return { fields: { ...Object.fromEntries(others), [name]: await askForText(`Where is the ${name}?`, "a.b[].c") } };
  };
  const changes: [label: string, ask: () => Promise<LayoutOptions>][] = [
    [
      "Weigh the reward's components…",
      async () => ({ rewardWeights: await askForValue("The trainer's reward weights", WEIGHTS_FORM, weightsIn) }),
    ],
    ["Choose among the likely fields…", async () => ({ fields: await likelyFields(), format: undefined })],
    ["Say where one field is…", oneField],
    [
      "Name the format…",
      async () => ({
        format: await pickName(
          "Which format?",
          FORMATS.map(({ name }) => name),
        ),
      }),
    ],
    ["Start each response at the first assistant's turn", () => Promise.resolve({ wholeEpisode: true })],
    [
      "Take the rewards of another lm-eval filter…",
      async () => ({ filter: await askForText("Which filter?", "flexible-extract") }),
    ],
  ];
  const chosen = describeLayout(now);
  return pick<LayoutOptions>(
    `How should ${basename(path)} be read?`,
    chosen || "By default, the format is recognised from the file's content.",
    [
      ...changes.map(([label, ask]) => ({
        label,
        choose: async () => ({ ...now, ...(await ask()) }),
      })),
      ...(chosen ? [{ label: "Forget these choices", choose: () => ({}) }] : []),
    ],
  );
}
