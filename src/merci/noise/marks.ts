import type { Settings } from "../settings";
import { findCodeBlocks, type CodeBlock } from "./code";
import { findRareCharacters, type RareCharacter } from "./rare";
import { findRepeatedWindows, type RepeatedWindow } from "./repetition";

/** In the order that names a decision when several apply. */
export const NOISE_KINDS = ["code", "repetition", "rare"] as const;
export type NoiseKind = (typeof NOISE_KINDS)[number];

/** For each kind of noise and each token, what marked it. */
export interface NoiseMarks {
  code: (CodeBlock | undefined)[];
  repetition: (RepeatedWindow | undefined)[];
  rare: (RareCharacter | undefined)[];
}

export function markNoise(tokens: readonly string[], prompt: string, settings: Settings): NoiseMarks {
  const response = tokens.join("");
  const answerTags = settings.answerTags.map((tag) => tag.toLowerCase());
  const blocks = findCodeBlocks(response).filter(({ tag }) => !answerTags.includes(tag.toLowerCase()));
  return {
    code: shareWithEmptyTokens(tokens, markOverlaps(tokens, blocks)),
    repetition: shareWithEmptyTokens(tokens, markRepetition(tokens, settings)),
    rare: shareWithEmptyTokens(
      tokens,
      markOverlaps(tokens, findRareCharacters(response, prompt, settings.scriptShare)),
    ),
  };
}

function markRepetition(tokens: readonly string[], settings: Settings): (RepeatedWindow | undefined)[] {
  const marks = new Array<RepeatedWindow | undefined>(tokens.length).fill(undefined);
  let markedUpTo = 0;
  for (const window of findRepeatedWindows(tokens, settings.repeatWindow, settings.repeatCount)) {
    const end = window.start + settings.repeatWindow;
    marks.fill(window, Math.max(window.start, markedUpTo), end);
    markedUpTo = end;
  }
  return marks;
}

/** `spans` are sorted and do not overlap each other. */
function markOverlaps<Span extends { start: number; end: number }>(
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
