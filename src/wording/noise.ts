import { counted, excerpt } from "../common/text";
import type { MarkOf, NoiseKind } from "../merci/noise/marks";
import type { RareCharacter, Rarity } from "../merci/noise/rare";
import type { ScoredTrace } from "../runs/analysis";
import { textOf } from "../inspect/spans";

const RARITIES: Record<Rarity, string> = {
  replacement: "the replacement character for broken text",
  "private-use": "a private-use character",
  unassigned: "an unassigned character",
  control: "a control character",
  emoji: "an emoji",
  "foreign-script": "a letter of a script that is foreign to this trace",
};

function describeRare({ codePoint, rarity }: RareCharacter): string {
  return `U+${codePoint.toString(16).toUpperCase().padStart(4, "0")} is ${RARITIES[rarity]}`;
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
    name: ({ tag }) => `${excerpt(tag || "code", 13)} block`,
    description: ({ tag, closed }) =>
      `Code: ${tag ? `tagged ${excerpt(tag, 30)}` : "no tag"}${closed ? "" : ", never closed"}`,
    reason: ({ tag, closed }) =>
      `it lies in a code block ${tag ? `tagged "${excerpt(tag, 60)}"` : "with no tag"}${closed ? "" : ", which is never closed"}`,
  },
  tool: {
    ...{ label: "tool", noun: "tool output", verdict: "Dropped as tool output", colour: "213, 94, 0" },
    name: () => "tool output",
    description: ({ tag }) => `Tool output: marked ${tag}`,
    reason: ({ tag }) => `the marker "${tag}" shows that the policy did not write it`,
  },
  repetition: {
    ...{ label: "loop", noun: "repetition", verdict: "Dropped as repetition", colour: "204, 121, 167" },
    name: () => "loop",
    description: ({ start, timesBefore, firstStart }, window, trace) =>
      `Loop: “${excerpt(textOf(trace, { start, end: start + window }), 40)}” stood ${counted(timesBefore, "time")} before, ` +
      `first at token ${firstStart + 1}`,
    reason: ({ timesBefore, firstStart }, window) =>
      `it lies in a window of ${window} tokens that stood ${counted(timesBefore, "time")} before, first at token ${firstStart + 1}`,
  },
  rare: {
    ...{ label: "rare", noun: "rare text", verdict: "Dropped as a rare character", colour: "0, 114, 178" },
    name: () => "rare text",
    description: (mark) => `Rare: ${describeRare(mark)}`,
    reason: describeRare,
  },
  rule: {
    ...{
      label: "your rule",
      noun: "your rules",
      verdict: "Dropped by your rule",
      colour: "240, 228, 66",
    },
    name: ({ name }) => `rule “${excerpt(name, 20)}”`,
    description: ({ name }) => `Your rule: ${excerpt(name, 60)}`,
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
