import { foreignScriptOf } from "./scripts";

export type Rarity = "replacement" | "private-use" | "unassigned" | "control" | "emoji" | "foreign-script";

export interface RareCharacter {
  /** UTF-16 offsets in the response. */
  start: number;
  end: number;
  codePoint: number;
  rarity: Rarity;
}

const LETTER = /\p{L}/u;
const LETTERS = /\p{L}/gu;
const NOT_PLAIN_ASCII = /[^ -~]/gu;

const RARITIES: [Rarity, RegExp][] = [
  // Half of a surrogate pair reaches a tokenizer as U+FFFD.
  ["replacement", /[\uFFFD\p{Cs}]/u],
  ["private-use", /\p{Co}/u],
  ["unassigned", /\p{Cn}/u],
  ["control", /(?!\p{White_Space})\p{Cc}/u],
  ["emoji", /\p{Emoji_Presentation}/u],
];

function lettersByScript(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [character] of text.matchAll(NOT_PLAIN_ASCII)) {
    const script = LETTER.test(character) ? foreignScriptOf(character) : null;
    if (script) counts.set(script, (counts.get(script) ?? 0) + 1);
  }
  return counts;
}

function foreignScripts(response: string, prompt: string, scriptShare: number): Set<string> {
  const counts = lettersByScript(response);
  if (counts.size === 0) return new Set();
  const inPrompt = lettersByScript(prompt);
  const letters = response.match(LETTERS)?.length ?? 0;
  return new Set(
    [...counts].filter(([script, count]) => !inPrompt.has(script) && count / letters < scriptShare).map(([s]) => s),
  );
}

export function findRareCharacters(response: string, prompt: string, scriptShare: number): RareCharacter[] {
  const foreign = foreignScripts(response, prompt, scriptShare);
  const found: RareCharacter[] = [];
  for (const { 0: character, index: start } of response.matchAll(NOT_PLAIN_ASCII)) {
    const isForeign = LETTER.test(character) && foreign.has(foreignScriptOf(character) ?? "");
    const rarity = RARITIES.find(([, pattern]) => pattern.test(character))?.[0] ?? (isForeign && "foreign-script");
    if (rarity) found.push({ start, end: start + character.length, codePoint: character.codePointAt(0)!, rarity });
  }
  return found;
}
