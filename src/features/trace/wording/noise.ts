import { capitalised, counted, excerpt } from "../../../common/text";
import type { MarkOf, NoiseKind } from "../../../method/noise/marks";
import type { RareCharacter, Rarity } from "../../../method/noise/rare";
import type { ScoredTrace } from "../../../runs/analysis";
import { textOf } from "../spans";

const RARITIES: Record<Rarity, string> = {
  replacement: "the replacement character for broken text",
  "private-use": "a private-use character",
  unassigned: "an unassigned character",
  control: "a control character",
  emoji: "an emoji",
  "foreign-script": "a letter of a script that this trace hardly uses otherwise",
};

function describeRare({ codePoint, rarity }: RareCharacter): string {
  return `U+${codePoint.toString(16).toUpperCase().padStart(4, "0")} is ${RARITIES[rarity]}`;
}

function describeOffTopic({ terms, foreign }: MarkOf["off-topic"]): string {
  return `${foreign === terms ? "none" : `only ${terms - foreign}`} of its ${terms} key words can be traced to the prompt or the working`;
}

interface Words<Mark> {
  /** In legends and on switches. */
  label: string;
  /** In a sentence. */
  noun: string;
  verdict: string;
  /** From Okabe and Ito's palette for colour-blind readers. */
  colour: string;
  /** A region in a word or two, and in a line; and why one token is marked. */
  name(mark: Mark): string;
  description(mark: Mark, window: number, trace: ScoredTrace): string;
  reason(mark: Mark, window: number): string;
}

/** How each entry of NOISE_RULES is shown. */
export const NOISE_WORDS: { [Kind in NoiseKind]: Words<MarkOf[Kind]> } = {
  code: {
    ...{ label: "code", noun: "code", verdict: "Dropped as code", colour: "0, 158, 115" },
    name: ({ tag }) => `${capitalised(excerpt(tag || "code", 13))} block`,
    description: ({ tag, closed }) =>
      `A code block ${tag ? `tagged ${excerpt(tag, 30)}` : "with no tag"}${closed ? "" : ", never closed"}`,
    reason: ({ tag, closed }) =>
      `it lies in a code block ${tag ? `tagged "${excerpt(tag, 60)}"` : "with no tag"}${closed ? "" : ", which is never closed"}`,
  },
  tool: {
    ...{ label: "tool output", noun: "tool output", verdict: "Dropped as tool output", colour: "213, 94, 0" },
    name: () => "Tool output",
    description: ({ tag }) => `Tool output, recognised by the marker ${tag}`,
    reason: ({ tag }) => `the marker "${tag}" shows that the policy did not write it`,
  },
  repetition: {
    ...{ label: "loop", noun: "loops", verdict: "Dropped as a loop", colour: "204, 121, 167" },
    name: () => "Loop",
    description: ({ start, timesBefore, firstStart }, window, trace) =>
      `A loop: “${excerpt(textOf(trace, { start, end: start + window }), 40)}” already came ${counted(timesBefore, "time")} in this response, ` +
      `first at token ${firstStart + 1}`,
    reason: ({ timesBefore, firstStart }, window) =>
      `it is one of ${window} tokens in a row that already came ${counted(timesBefore, "time")} in this response, first at token ${firstStart + 1}`,
  },
  rare: {
    ...{
      label: "rare character",
      noun: "rare characters",
      verdict: "Dropped as a rare character",
      colour: "0, 114, 178",
    },
    name: () => "Rare character",
    description: (mark) => `A rare character: ${describeRare(mark)}`,
    reason: describeRare,
  },
  "off-topic": {
    ...{ label: "off topic", noun: "off-topic sentences", verdict: "Dropped as off topic", colour: "140, 140, 140" },
    name: () => "Off topic",
    description: (mark) => `An off-topic sentence: ${describeOffTopic(mark)}`,
    reason: (mark) => `its sentence is off topic: ${describeOffTopic(mark)}`,
  },
  rule: {
    ...{
      label: "your rule",
      noun: "your rules",
      verdict: "Dropped by your rule",
      colour: "240, 228, 66",
    },
    name: ({ name }) => `Rule “${excerpt(name, 20)}”`,
    description: ({ name }) => `Text that matches your rule “${excerpt(name, 60)}”`,
    reason: ({ name }) => `it matches the rule "${excerpt(name, 60)}"`,
  },
};

/** The words for what marks one token as one kind of noise. */
export function wordsAt<Kind extends NoiseKind>(
  kind: Kind,
  trace: ScoredTrace,
  token: number,
  window: number,
): Record<"name" | "description" | "reason", string> {
  const words: Words<MarkOf[Kind]> = NOISE_WORDS[kind];
  const mark = trace.scored.noise[kind][token] as MarkOf[Kind];
  return {
    name: words.name(mark),
    description: words.description(mark, window, trace),
    reason: words.reason(mark, window),
  };
}
