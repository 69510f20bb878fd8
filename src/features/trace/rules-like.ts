import { asPattern } from "../../common/escape";
import { greatest, rollups } from "d3-array";
import { excerpt } from "../../common/text";
import { findMatches, patternProblem, type UserRule } from "../../method/noise/user-rules";
import type { TextSpan } from "../../method/noise/tags";

/** A rule that has no action yet, and what it matches in words. */
export type RuleIdea = Pick<UserRule, "name" | "tags" | "pattern"> & { description: string };

const NAME_LENGTH = 30;
const OPENING_WORDS = 3;
const LOOP_LINES = 4;

/** The same text with any numbers, and any amount of white space. */
function loosely(text: string): string {
  const pieces = text.trim().split(/([0-9]+|[ \t\r\n]+)/);
  return pieces.map((piece, at) => (at % 2 === 0 ? asPattern(piece) : /\d/.test(piece) ? "\\d+" : "\\s+")).join("");
}

function tagsAround(text: string, { start, end }: TextSpan): RuleIdea[] {
  const names = [...text.matchAll(/<([A-Za-z][\w-]*)>/g)].filter(({ index }) => index < end).map((match) => match[1]!);
  return [...new Set(names.reverse())]
    .map((tag): RuleIdea & { tags: [string, string] } => ({
      name: `<${tag}>`,
      tags: [`<${tag}>`, `</${tag}>`],
      description: `Everything from <${tag}> to </${tag}>`,
    }))
    .filter((idea) =>
      findMatches(text, { ...idea, action: "drop" }).some((span) => span.start < end && start < span.end),
    );
}

/** In a tool call, the lines of code are inside one JSON string, where a backslash and an n end each. */
function linesLike(text: string, at: number): RuleIdea {
  const lineAround = (whole: string, offset: number, separator: RegExp): [line: string, offset: number] => {
    const before = whole.slice(0, offset).split(separator).at(-1)!;
    return [before + whole.slice(offset).split(separator, 1)[0]!, before.length];
  };
  const [raw, column] = lineAround(text, at, /\n/);
  const isEscaped = raw.startsWith('{"') && raw.includes("\\n");
  const words = (isEscaped ? lineAround(raw, column, /\\n|": "/)[0] : raw).trim().split(/\s+/);
  // A mark such as # says what kind of line it is, whatever follows.
  const opening = words.slice(0, /[\p{L}\d]/u.test(words[0]!) ? OPENING_WORDS : 1).join(" ");
  const [start, rest] = isEscaped ? ['(?:\\\\n|": ") *', '(?:[^"\\\\\\n]|\\\\[^n])*'] : ["(?m)^[ \\t]*", ".*"];
  return {
    name: `lines like ${excerpt(opening, NAME_LENGTH)}`,
    pattern: start + loosely(opening) + rest,
    description: `Lines that start with “${excerpt(opening, NAME_LENGTH)}”${isEscaped ? " in a tool call" : ""}`,
  };
}

/** Rules that would match the selected part of a response, and text like it. */
export function rulesLike(text: string, selection: TextSpan): RuleIdea[] {
  const selected = text.slice(selection.start, selection.end).trim();
  const middle = text.indexOf(selected, selection.start) + Math.floor(selected.split("\n")[0]!.length / 2);
  const patterns = [
    { name: excerpt(selected, NAME_LENGTH), pattern: loosely(selected), description: "This text, with any numbers" },
    linesLike(text, middle),
  ];
  return [...patterns.filter(({ pattern }) => !patternProblem(pattern!)), ...tagsAround(text, selection)];
}

/** For a loop whose lines or sentences differ only in their numbers. */
export function ruleForLoop(text: string): UserRule | undefined {
  const parts = text.split(/\n|(?<=\D[.;]) /).filter((part) => part.trim());
  const [pattern, alike] =
    greatest(
      rollups(parts, (same) => same, loosely),
      ([, same]) => same.length,
    ) ?? [];
  if (!alike || alike.length < LOOP_LINES || patternProblem(pattern!)) return undefined;
  const inARow = `(?:${pattern}\\s*){${LOOP_LINES},}`;
  const rule: UserRule = { name: `loop of ${excerpt(alike[0]!, NAME_LENGTH)}`, action: "drop", pattern: inARow };
  // A loop of several lines never has one of them twice in a row.
  return !patternProblem(inARow) && findMatches(text, rule).length > 0 ? rule : { ...rule, pattern: pattern! };
}

/** A rule that is already there takes the new action. Otherwise the new one is added, under a name of its own. */
export function withRule(rules: readonly UserRule[], rule: UserRule): UserRule[] {
  const isSame = ({ tags, pattern }: UserRule): boolean =>
    pattern === rule.pattern && String(tags) === String(rule.tags);
  if (rules.some(isSame)) return rules.map((other) => (isSame(other) ? { ...rule, name: other.name } : other));
  let { name } = rule;
  for (let copy = 2; rules.some((other) => other.name === name); copy++) name = `${rule.name} ${copy}`;
  return [...rules, { ...rule, name }];
}

const PARTS: ((rule: UserRule) => Partial<UserRule>)[] = [
  ({ action }) => ({ action }),
  ({ tags, pattern }) => (tags ? { tags } : { pattern: pattern! }),
  ({ off }) => (off ? { off } : {}),
];

/**
 * The rules of a what-if, which were `tried` when the saved ones were `then`, with the edits that made those into `now`.
 * Where both changed the same part of a rule, the edit wins.
 */
export function withEditsSince(
  tried: readonly UserRule[],
  then: readonly UserRule[],
  now: readonly UserRule[],
): UserRule[] {
  const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  if (isSame(then, now)) return [...tried];
  const namesake = (rules: readonly UserRule[], { name }: UserRule): UserRule | undefined =>
    rules.find((rule) => rule.name === name);
  const kept = now.flatMap((saved) => {
    const [before, own] = [namesake(then, saved), namesake(tried, saved)];
    if (!before) return [saved];
    const isUnedited = (part: (typeof PARTS)[number]): boolean => isSame(part(before), part(saved));
    if (!own) return PARTS.every(isUnedited) ? [] : [saved];
    const parts = PARTS.map((part) => part(isUnedited(part) ? own : saved));
    // With its keys in another order, an unchanged rule would be taken for a what-if.
    if (PARTS.every((part, at) => isSame(part(saved), parts[at]))) return [saved];
    return [Object.assign({ name: saved.name }, ...parts) as UserRule];
  });
  return tried.filter((rule) => !namesake(then, rule)).reduce(withRule, kept);
}
