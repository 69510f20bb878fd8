import { stretchesWhere } from "../../method/filters";
import { markOverlaps, textOfTokens } from "../../method/noise/marks";
import { markRepetition } from "../../method/noise/repetition";
import type { UserRule } from "../../method/noise/user-rules";
import { rememberLast } from "../../method/remember";

// Looser cousins of the noise rules. They decide nothing: they only point at what those rules may have missed.

const CODE_LINES = [
  /(?:def|class) \w+.*:/,
  /import [\w.]+(?: as \w+|(?:, [\w.]+)*)/,
  /from [\w.]+ import .+/,
  /for [\w, ]+ in [\w.]+(?:\(.*\))?:/,
  /print\(.*\)/,
  /[ \t]+return\b.*/,
  // Not d_2 = \sqrt{…}, which is maths.
  /[a-z]{2,}(?:_[a-z0-9]+)+ [-+*/]?= [^\\\n]+/,
  />>> .+/,
  /Traceback \(most recent call last\):/,
  /[A-Z]\w*Error: .+/,
];
/** GSM8K's calculator. */
const CALCULATOR = /<<[^<>\n=]{1,80}=[^<>\n]{1,40}>>/;
const PATTERN = `^[ \\t]{0,40}(?:${CODE_LINES.map(({ source }) => source).join("|")})[ \\t]*$|${CALCULATOR.source}`;
const UNFENCED = new RegExp(PATTERN, "gm");

/** It drops what `looksLikeCode` finds. */
export const UNFENCED_RULE: UserRule = { name: "unfenced code", action: "drop", pattern: `(?m)${PATTERN}` };

/** For each token, whether it lies in what looks like a line of code or a tool's output. */
export const looksLikeCode = rememberLast((tokens: readonly string[]): boolean[] => {
  const spans = [...textOfTokens(tokens).matchAll(UNFENCED)].map(({ index, 0: text }) => ({
    start: index,
    end: index + text.length,
  }));
  return markOverlaps(tokens, spans).map(Boolean);
});

const LOOP = { window: 12, times: 3, minTokens: 64 };

/** For each token, whether it lies in a long stretch that repeats once its numbers are ignored. */
export const looksLikeLoop = rememberLast((tokens: readonly string[]): boolean[] => {
  const marks = markRepetition(
    tokens.map((token) => token.replace(/\d+/g, "0")),
    LOOP.window,
    LOOP.times,
  );
  const inLoop = tokens.map(() => false);
  for (const { start, end } of stretchesWhere(tokens.length, (token) => marks[token])) {
    if (end - start >= LOOP.minTokens) inLoop.fill(true, start, end);
  }
  return inLoop;
});

export const STATES_AN_ANSWER = /\\boxed\s*\{|<answer>|<\/think>|^#### |\bfinal answer\b|\bthe answer is\b/im;
