import { excerpt } from "../../common/text";
import type { FieldName } from "./fields";
import type { JsonObject } from "../containers/json";
import { leavesOf, type Leaf } from "./leaves";
import { ASKED, exactly, isReference, RESPONSE_NAME, RESPONSE_WORDS, words } from "./names";
import { scalar } from "./numbers";
import { messagesIn } from "../chat/messages";
import { responseText } from "../chat/turns";

export interface Suggestion {
  path: string;
  preview: string;
  /** Its name says that it is a reference solution. The preview says so too. */
  isReference?: true;
  /** For a response: how much its name and its look say that it is one, from 1 to 4. */
  rank?: number;
  /** It gave plausible traces when it was tried. */
  isProven?: true;
}

export type Suggestions = Partial<Record<FieldName, Suggestion[]>>;

const isText = (value: unknown): boolean => typeof value === "string";
const isLabel = (value: unknown): boolean =>
  (isText(value) && String(value).length <= 200) || typeof value === "number";
const isNumber = (value: unknown): boolean => typeof scalar(value) === "number";
const isTurns = (value: unknown): value is JsonObject[] => messagesIn(value) !== undefined;

/** For each field, what its value looks like, and its likely names, the likeliest first. */
const CLUES: Partial<Record<FieldName, [fits: (value: unknown) => boolean, ...names: RegExp[]]>> = {
  question: [isText, exactly("question|problem|query|instruction"), ASKED],
  prompt: [isText, exactly("prompt"), words("prompt|input")],
  messages: [isTurns, /./],
  system: [isText, words("system")],
  reasoning: [isText, words("reasoning|thinking|thought")],
  reward: [isNumber, exactly("reward|score"), words("reward|score"), words("r|return|grade|acc|accuracy|correct")],
  advantage: [isNumber, words("advantage|adv")],
  correct: [isNumber, words("correct|correctness|acc|passed")],
  group: [
    isLabel,
    words("group"),
    /(?:prompt|question|problem|task|doc)_?(?:id|idx|index)$/,
    words("id|uid|qid|idx|index"),
  ],
  step: [isNumber, words("step|iteration|iter")],
  answer: [isLabel, words("gt|gold|ground_truth|expected|target|label|reference"), words("answer|solution")],
  finish_reason: [isText, words("finish_reason|stop_reason|finish")],
};

function suggestionOf({ path, value }: Leaf): Suggestion {
  const text = responseText(value) ?? JSON.stringify(value);
  return { path, preview: excerpt(text.slice(0, 400), 100) };
}

/** The fields whose very names say that they hold responses. */
export function namedResponses(record: JsonObject): { path: string; text: string }[] {
  return leavesOf([record]).flatMap((leaf) => {
    const text = responseText(leaf.value);
    return text && leaf.names.length === 1 && RESPONSE_NAME.test(leaf.names[0]!) ? [{ path: leaf.path, text }] : [];
  });
}

function responses(leaves: Leaf[]): Suggestion[] {
  const texts = leaves.filter(({ value }) => responseText(value) !== undefined);
  const lengthOf = ({ value }: Leaf): number => responseText(value)!.length;
  const rank = (leaf: Leaf): number => {
    const [name = "", isTurn] = [leaf.names.at(-1), !isText(leaf.value)];
    if (RESPONSE_NAME.test(name)) return 4;
    if (ASKED.test(name) && !words(RESPONSE_WORDS).test(name)) return 0;
    const isNamed =
      isTurn || leaf.names.some((one) => words(`${RESPONSE_WORDS}|prediction|trace|trajectory|text|content`).test(one));
    return isNamed && (isTurn || lengthOf(leaf) > 20 || /text|content/.test(name))
      ? 3
      : /\s/.test(String(leaf.value))
        ? 2
        : 1;
  };
  const ranked = texts.toSorted((a, b) => rank(b) - rank(a) || lengthOf(b) - lengthOf(a));
  const likely = ranked.filter((leaf) => !isReference(leaf.names));
  const marked = ranked.filter((leaf) => isReference(leaf.names)).map(suggestionOf);
  return [
    ...likely.filter((leaf) => rank(leaf) > 0).map((leaf) => ({ ...suggestionOf(leaf), rank: rank(leaf) })),
    ...marked.map(({ path, preview }) => ({
      path,
      preview: `Probably a reference, not a rollout: ${preview}`,
      isReference: true as const,
    })),
  ];
}

/** The likely paths of each field in these records, best first. */
export function suggestionsFor(records: readonly JsonObject[]): Suggestions {
  const leaves = leavesOf(records);
  const others = Object.entries(CLUES).map(([field, [fits, ...names]]) => {
    // Reasoning is joined to the response, so a reference is as wrong there.
    const fitting = leaves.filter((leaf) => fits(leaf.value) && !(field === "reasoning" && isReference(leaf.names)));
    const named = names.flatMap((name) => fitting.filter((leaf) => name.test(leaf.names.at(-1) ?? "")));
    return [field, [...new Set(named)].map(suggestionOf)] as const;
  });
  return Object.fromEntries(
    [["response", responses(leaves)] as const, ...others].filter(([, found]) => found.length > 0),
  );
}
