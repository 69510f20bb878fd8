import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";
import { messageOf, UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import type { TextSpan } from "./tags";

export const ACTIONS = ["drop", "mask", "spare"] as const;
export type Action = (typeof ACTIONS)[number];

/** It has either `tags` or a `pattern`. */
export interface UserRule {
  name: string;
  action: Action;
  tags?: [opening: string, closing: string];
  /** In RE2's syntax, which cannot backtrack and which the trainer reads in the same way. */
  pattern?: string;
  off?: boolean;
}

export interface RuleMatch extends TextSpan {
  name: string;
}

const KEYS = ["name", "action", "tags", "pattern", "off"];
/** A search takes time in proportion to this and to the text. */
const MAX_PROGRAM_SIZE = 1000;
const MAX_MS_A_TRACE = 2000;
/** A character with all that may be composed with it: marks, and the vowels and final consonants of Hangul. */
const CLUSTER = /.[\p{M}\u1160-\u11FF]*/gsu;

const compiled = new LRUCache<string, RE2JS>({ max: 200, memoMethod: (pattern) => RE2JS.compile(pattern.normalize()) });

/** Why a pattern cannot be used, as the end of a sentence; null if it can. */
export function patternProblem(pattern: string): string | null {
  try {
    const program = compiled.memo(pattern);
    if (program.programSize() > MAX_PROGRAM_SIZE) return "is too large to search quickly. Use smaller repeat counts";
    return program.matcher("").find() ? "matches empty text. Use + in place of *" : null;
  } catch (error) {
    const hint = /\(\?<?[=!]|\\[1-9]/.test(pattern) ? ". Look-around and back-references are not supported" : "";
    return `is not valid (${excerpt(messageOf(error), 160)})${hint}`;
  }
}

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";

function ruleProblem(rule: Record<string, unknown>): string | null {
  const { name, action, tags, pattern, off = false } = rule;
  const unknown = Object.keys(rule).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) return `has the key "${excerpt(unknown, 40)}", and the keys are ${KEYS.join(", ")}`;
  if (!isText(name)) return "needs a name";
  if (!ACTIONS.includes(action as Action)) return `needs an action: ${ACTIONS.join(", ")}`;
  if (typeof off !== "boolean") return 'needs true or false for "off"';
  if ((tags === undefined) === (pattern === undefined)) return 'needs either "tags" or a "pattern"';
  if (tags === undefined) {
    const problem = isText(pattern) ? patternProblem(pattern) : "is not text";
    return problem && `has a pattern that ${problem}`;
  }
  return Array.isArray(tags) && tags.length === 2 && tags.every(isText) ? null : "needs an opening and a closing tag";
}

/** What is wrong with a list of rules; null if nothing is. */
export function rulesProblem(rules: unknown): string | null {
  if (!Array.isArray(rules)) return "they are not a list";
  const names = new Set<unknown>();
  for (const [at, rule] of rules.map((one) => ({ ...one }) as Record<string, unknown>).entries()) {
    const problem = ruleProblem(rule) ?? (names.has(rule["name"]) ? "has the name of an earlier one" : null);
    if (problem) return `rule ${isText(rule["name"]) ? `"${excerpt(rule["name"], 60)}"` : at + 1} ${problem}`;
    names.add(rule["name"]);
  }
  return null;
}

/** The rules that a run file records. Any that cannot be used are left out. */
export function recordedRules(rules: readonly unknown[] = []): UserRule[] {
  return rules.filter((rule): rule is UserRule => rulesProblem([rule]) === null);
}

/** An opening tag that is never closed matches nothing. */
function* betweenTags(text: string, tags: [string, string]): Generator<TextSpan> {
  const [opening, closing] = [tags[0].normalize(), tags[1].normalize()];
  for (let start = text.indexOf(opening); start >= 0;) {
    const close = text.indexOf(closing, start + opening.length);
    if (close < 0) return;
    const end = close + closing.length;
    yield { start: opening === closing ? start : text.lastIndexOf(opening, close - opening.length), end };
    start = text.indexOf(opening, end);
  }
}

function* alongPattern(text: string, { name, pattern }: UserRule): Generator<TextSpan> {
  const deadline = performance.now() + MAX_MS_A_TRACE;
  for (const matcher = compiled.memo(pattern!).matcher(text); matcher.find();) {
    if (performance.now() > deadline) {
      throw new UserError(
        `The rule "${excerpt(name, 60)}" is too slow: it takes seconds on one trace. Simplify its pattern.`,
      );
    }
    if (matcher.end() > matcher.start()) yield { start: matcher.start(), end: matcher.end() };
  }
}

/** From spans of the text's composed form to spans of the text, each widened to whole clusters. */
function* beforeComposing(text: string, spans: Iterable<TextSpan>): Generator<TextSpan> {
  const sources = [...text.matchAll(CLUSTER)].flatMap(({ 0: cluster, index: start }) =>
    new Array<TextSpan>(cluster.normalize().length).fill({ start, end: start + cluster.length }),
  );
  let reached = 0;
  for (const span of spans) {
    const [start, end] = [Math.max(reached, sources[span.start]!.start), sources[span.end - 1]!.end];
    if (end > start) yield { start, end };
    reached = end;
  }
}

/** In order, and apart from each other. An accented letter matches whether it is written as one character or as two. */
export function findMatches(text: string, rule: UserRule): RuleMatch[] {
  const composed = text.normalize();
  const spans = rule.tags ? betweenTags(composed, rule.tags) : alongPattern(composed, rule);
  return [...(composed === text ? spans : beforeComposing(text, spans))].map((span) => ({ ...span, name: rule.name }));
}
