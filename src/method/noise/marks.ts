import { rememberLast } from "../remember";
import type { Settings } from "../settings";
import { findCodeBlocks } from "./code";
import { findOffTopic, type OffTopicSentence } from "./off-topic";
import { findCandidates, rareAmong, type RareCharacter } from "./rare";
import { markRepetition, type RepeatedWindow } from "./repetition";
import type { Block, TextSpan } from "./tags";
import { findToolOutput } from "./tool-output";
import { findMatches, type Action, type RuleMatch, type UserRule } from "./user-rules";

/** What each kind of noise says of a token that it marks. */
export interface MarkOf {
  code: Block;
  tool: Block;
  repetition: RepeatedWindow;
  rare: RareCharacter;
  "off-topic": OffTopicSentence;
  rule: RuleMatch;
}

export type NoiseKind = keyof MarkOf;
/** By token. Where a kind marks nothing, its list may be empty. */
export type NoiseMarks = { [Kind in NoiseKind]: (MarkOf[Kind] | undefined)[] };

export const textOfTokens = rememberLast((tokens: readonly string[]) => tokens.join(""));

const toolOutputIn = rememberLast((tokens: readonly string[]) => findToolOutput(textOfTokens(tokens)));

/** All of them, also those that are the answer. */
export const codeBlocksIn = rememberLast((tokens: readonly string[]) =>
  findCodeBlocks(textOfTokens(tokens), toolOutputIn(tokens)),
);

const marksOfTools = rememberLast((tokens: readonly string[]) => markSpans(tokens, toolOutputIn(tokens)));

/** Keyed by their JSON, since equal rules reach a worker as new objects with every message. */
const marksOfRules = rememberLast((tokens: readonly string[], json: string) => {
  const marks: Partial<Record<Action, NoiseMarks["rule"]>> = {};
  for (const rule of JSON.parse(json) as UserRule[]) {
    if (rule.off) continue;
    const own = shareWithEmptyTokens(tokens, markOverlaps(tokens, findMatches(textOfTokens(tokens), rule)));
    marks[rule.action] = marks[rule.action]?.map((mark, token) => mark ?? own[token]) ?? own;
  }
  return marks;
});

/** For each action that a rule has, the first such rule that matches each token. */
export function markRules(
  tokens: readonly string[],
  rules: readonly UserRule[],
): Partial<Record<Action, NoiseMarks["rule"]>> {
  return rules.length === 0 ? {} : marksOfRules(tokens, JSON.stringify(rules));
}

const marksOfCode = rememberLast((tokens: readonly string[], answerTags: string) => {
  const spared = answerTags.toLowerCase().split("\n");
  const blocks = codeBlocksIn(tokens).filter(({ tag }) => tag === "" || !spared.includes(tag.toLowerCase()));
  return markSpans(tokens, blocks);
});

const marksOfRepetition = rememberLast((tokens: readonly string[], size: number, times: number) =>
  shareWithEmptyTokens(tokens, markRepetition(tokens, size, times)),
);

const rareCandidates = rememberLast((tokens: readonly string[], prompt: string) =>
  findCandidates(textOfTokens(tokens), prompt),
);

const marksOfRare = rememberLast((tokens: readonly string[], prompt: string, scriptShare: number) =>
  markSpans(tokens, rareAmong(rareCandidates(tokens, prompt), scriptShare)),
);

export const offTopicIn = rememberLast((tokens: readonly string[], prompt: string) =>
  findOffTopic(textOfTokens(tokens), prompt, [...codeBlocksIn(tokens), ...toolOutputIn(tokens)]),
);

export const marksOfOffTopic = rememberLast((tokens: readonly string[], prompt: string) =>
  markSpans(tokens, offTopicIn(tokens, prompt)),
);

interface NoiseRule<Kind extends NoiseKind> {
  /** The setting that turns it on. The user's rules each have a switch of their own. */
  setting?: Extract<keyof Settings, `${string}Filter`>;
  /** Two marks that touch are two regions. */
  isBlock?: true;
  mark(tokens: readonly string[], prompt: string, settings: Settings): NoiseMarks[Kind];
}

/** In the order that names a decision when several apply. features/trace/wording/noise.ts says how each is shown. */
export const NOISE_RULES: { [Kind in NoiseKind]: NoiseRule<Kind> } = {
  code: {
    setting: "codeFilter",
    isBlock: true,
    mark: (tokens, _, { answerTags }) => marksOfCode(tokens, answerTags.join("\n")),
  },
  tool: { setting: "toolFilter", isBlock: true, mark: (tokens) => marksOfTools(tokens) },
  repetition: {
    setting: "repetitionFilter",
    mark: (tokens, _, { repeatWindow, repeatCount }) => marksOfRepetition(tokens, repeatWindow, repeatCount),
  },
  rare: { setting: "rareFilter", mark: (tokens, prompt, { scriptShare }) => marksOfRare(tokens, prompt, scriptShare) },
  // It is not the paper's, so while it is off, nothing that it would mark counts as noise.
  "off-topic": {
    setting: "offTopicFilter",
    isBlock: true,
    mark: (tokens, prompt, { offTopicFilter }) => (offTopicFilter ? marksOfOffTopic(tokens, prompt) : []),
  },
  rule: { isBlock: true, mark: (tokens, _, { rules }) => markRules(tokens, rules).drop ?? [] },
};

export const NOISE_KINDS = Object.keys(NOISE_RULES) as NoiseKind[];

export function forEveryKind<Value>(valueOf: (kind: NoiseKind) => Value): Record<NoiseKind, Value> {
  return Object.fromEntries(NOISE_KINDS.map((kind) => [kind, valueOf(kind)])) as Record<NoiseKind, Value>;
}

/** Each of the paper's kinds is marked, whether or not its rule is on. What a rule of the user's spares has no mark. */
export function markNoise(tokens: readonly string[], prompt: string, settings: Settings): NoiseMarks {
  const { spare } = markRules(tokens, settings.rules);
  return forEveryKind((kind) => {
    const marks = NOISE_RULES[kind].mark(tokens, prompt, settings);
    return spare ? marks.map((mark, token) => (spare[token] ? undefined : mark)) : marks;
  }) as NoiseMarks;
}

export function activeNoiseKinds(settings: Settings): NoiseKind[] {
  return NOISE_KINDS.filter((kind) => settings.noiseFilter && settings[NOISE_RULES[kind].setting ?? "noiseFilter"]);
}

/** For each token, 1 if any of these kinds marks it. */
export function markedByAny(noise: NoiseMarks, kinds: readonly NoiseKind[], length: number): Uint8Array {
  const marked = new Uint8Array(length);
  for (const kind of kinds) {
    const marks = noise[kind];
    for (let token = 0; token < marks.length; token++) if (marks[token] !== undefined) marked[token] = 1;
  }
  return marked;
}

function markSpans<Span extends TextSpan>(tokens: readonly string[], spans: readonly Span[]): (Span | undefined)[] {
  return spans.length === 0 ? [] : shareWithEmptyTokens(tokens, markOverlaps(tokens, spans));
}

/** `spans` are sorted and do not overlap each other. */
export function markOverlaps<Span extends TextSpan>(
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
  for (let index = marks.length - 2; index >= 0; index--) {
    if (marks[index + 1] !== undefined && tokens[index] === "") marks[index] ??= marks[index + 1];
  }
  return marks;
}
