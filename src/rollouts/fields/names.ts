import { keyForm } from "./paths";

// What the names of keys say about their values. Each pattern is for a name as `nameOf` gives it.

/** A key in lower case, with its words joined by _. */
export const nameOf = (key: string): string => keyForm(key.replace(/(?<=[a-z])(?=[A-Z])|[^\p{L}\d]/gu, "_"));

/** A name that has one of these words. */
export const words = (list: string): RegExp => new RegExp(`(?:^|_)(?:${list})s?(?:_?\\d+)?(?:_|$)`);
/** A name that is one of these. */
export const exactly = (list: string): RegExp => new RegExp(`^(?:${list})s?(?:_?\\d+)?$`);

export const RESPONSE_WORDS = "response|completion|generation|rollout|output|reply|resp";
export const RESPONSE_NAME = exactly(
  `(?:(?:model|llm|raw|full|full_model|generated|assistant)_)?(?:${RESPONSE_WORDS})(?:_text|_[ab])?|generated_text`,
);
const BY_A_MODEL = words("model|llm|generated|predicted|sampled|policy");
export const ASKED = words("q|question|problem|query|instruction|prompt|input|task");

const WRITTEN = new RegExp(`^(?:${RESPONSE_WORDS}|gen|generated|pred|predict|prediction)s?\\d*$`);
const MODIFIER =
  /^(?:model|llm|lm|ai|generated|predicted|sampled|policy|assistant|agent|student|actual|raw|full|final|decoded|all|list|text|str|content|[ab]|\d+)$/;

/** Every word of the name must fit, as in `raw_model_output`, which rules out `output_format` and `response_time`. */
export function isResponseName(name: string): boolean {
  const parts = name.split("_").filter(Boolean);
  const isNoun = (part: string): boolean =>
    WRITTEN.test(part) || (BY_A_MODEL.test(name) && /^(?:answer|solution|text|code)s?$/.test(part));
  return parts.some(isNoun) && parts.every((part) => isNoun(part) || MODIFIER.test(part));
}

const REFERENCE = words(
  "solution|gt|gold|golden|ground_truth|reference|ref|refr|target|label|expected|canonical|oracle|correct",
);

export const isReference = (names: readonly string[]): boolean =>
  names.some((name) => REFERENCE.test(name) && !BY_A_MODEL.test(name)) || names.join() === "answer";

/** What a judge, a tool or an environment wrote. */
export const BY_ANOTHER = words(
  "judge|judgment|judgement|grader|grading|critic|critique|verifier|evaluator|feedback|teacher|" +
    "tool|observation|obs|env|exec|execution|stdout|stderr|error|user|human|test",
);

/** A run's settings, and the worked examples in them. */
export const SETTINGS = words("config|cfg|args|param|setting|kwargs|template|shot|fewshot|demo|demonstration|icl");

/** A list with such a name holds the parts of one episode, and not several rollouts. */
export const STEPS = exactly(
  "(?:\\w+_)?(?:step|turn|round|iteration|event|action|call|message|span|transition|interaction)|" +
    "(?:\\w+_)?(?:trajectory|traj|history|conversation|dialog|dialogue|transcript|trace|log)(?!s)",
);
