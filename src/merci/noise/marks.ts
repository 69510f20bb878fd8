import { rememberLast } from "../remember";
import type { Settings } from "../settings";
import { findCodeBlocks, type CodeBlock } from "./code";
import { findCandidates, rareAmong, type RareCharacter } from "./rare";
import { markRepetition, type RepeatedWindow } from "./repetition";

/** In the order that names a decision when several apply. */
export const NOISE_KINDS = ["code", "repetition", "rare"] as const;
export type NoiseKind = (typeof NOISE_KINDS)[number];

/** For each kind of noise and each token, what marked it. */
export interface NoiseMarks {
  code: (CodeBlock | undefined)[];
  repetition: (RepeatedWindow | undefined)[];
  rare: (RareCharacter | undefined)[];
}

const marksOfCode = rememberLast((tokens: readonly string[], answerTags: string) => {
  const spared = answerTags.toLowerCase().split("\n");
  const blocks = findCodeBlocks(tokens.join("")).filter(({ tag }) => tag === "" || !spared.includes(tag.toLowerCase()));
  return shareWithEmptyTokens(tokens, markOverlaps(tokens, blocks));
});

const marksOfRepetition = rememberLast((tokens: readonly string[], size: number, times: number) =>
  shareWithEmptyTokens(tokens, markRepetition(tokens, size, times)),
);

const rareCandidates = rememberLast((tokens: readonly string[], prompt: string) =>
  findCandidates(tokens.join(""), prompt),
);

const marksOfRare = rememberLast((tokens: readonly string[], prompt: string, scriptShare: number) =>
  shareWithEmptyTokens(tokens, markOverlaps(tokens, rareAmong(rareCandidates(tokens, prompt), scriptShare))),
);

/** Every kind is marked, whether or not its rule is on. */
export function markNoise(tokens: readonly string[], prompt: string, settings: Settings): NoiseMarks {
  return {
    code: marksOfCode(tokens, settings.answerTags.join("\n")),
    repetition: marksOfRepetition(tokens, settings.repeatWindow, settings.repeatCount),
    rare: marksOfRare(tokens, prompt, settings.scriptShare),
  };
}

export function activeNoiseKinds(settings: Settings): NoiseKind[] {
  return NOISE_KINDS.filter((kind) => settings.noiseFilter && settings[`${kind}Filter`]);
}

/** `spans` are sorted and do not overlap each other. */
export function markOverlaps<Span extends { start: number; end: number }>(
  tokens: readonly string[],
  spans: readonly Span[],
): (Span | undefined)[] {
  let next = 0;
  let end = 0;
  return tokens.map((token) => {
    const start = end;
    end += token.length;
    while (next < spans.length && spans[next]!.end <= start) next++;
    const span = spans[next];
    return span && span.start < end ? span : undefined;
  });
}

/** An empty token holds the first bytes of the next token's character. */
function shareWithEmptyTokens<Mark>(tokens: readonly string[], marks: (Mark | undefined)[]): (Mark | undefined)[] {
  for (let index = tokens.length - 2; index >= 0; index--) {
    if (tokens[index] === "") marks[index] ??= marks[index + 1];
  }
  return marks;
}
