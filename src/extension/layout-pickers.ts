import { basename } from "node:path";
import { WEIGHTS_FORM, weightsIn } from "../rollouts/rewards/components";
import { FIELD_NAMES } from "../rollouts/fields/fields";
import { FORMATS } from "../rollouts/formats/known-formats";
import type { Paths } from "../rollouts/fields/trial";
import type { LayoutOptions } from "../rollouts/formats/record-layout";
import { pickPromptField, PROMPT_FIELDS } from "./field-pickers";
import { askForText, askForValue, pick } from "./pickers";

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

/** The options after one change. `likelyFields` has the user choose them all. */
export function pickChange(
  path: string,
  now: LayoutOptions,
  likelyFields: () => Promise<Paths>,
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
