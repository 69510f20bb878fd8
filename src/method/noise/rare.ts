import { foreignScriptOf } from "./scripts";

export type Rarity = "replacement" | "private-use" | "unassigned" | "control" | "emoji" | "foreign-script";

export interface RareCharacter {
  /** UTF-16 offsets in the response. */
  start: number;
  end: number;
  codePoint: number;
  rarity: Rarity;
  /** For a foreign letter, its script's share of the response's letters. */
  scriptShare?: number;
}

const LETTER = /\p{L}/u;
const LETTERS = /\p{L}/gu;
const NOT_PLAIN_ASCII = /[^\t\n -~]/gu;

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

/** For each script that the prompt lacks, its share of the response's letters. */
function unpromptedScripts(response: string, prompt: string): Map<string, number> {
  const counts = lettersByScript(response);
  if (counts.size === 0) return counts;
  const inPrompt = lettersByScript(prompt);
  const letters = response.match(LETTERS)?.length ?? 0;
  const shareOf = (script: string): number => (inPrompt.has(script) ? 1 : (counts.get(script) ?? 0) / letters);
  // Korean is written with some Han letters, so they are as much at home as Hangul is.
  const withHangul = (script: string): number => Math.max(shareOf(script), script === "Hani" ? shareOf("Hang") : 0);
  return new Map(
    [...counts.keys()].filter((script) => !inPrompt.has(script)).map((script) => [script, withHangul(script)]),
  );
}

/** Every character that is rare at some threshold for scripts. */
export function findCandidates(response: string, prompt: string): RareCharacter[] {
  if (!/[^\t\n -~]/.test(response)) return [];
  const shares = unpromptedScripts(response, prompt);
  const found: RareCharacter[] = [];
  for (const { 0: character, index: start } of response.matchAll(NOT_PLAIN_ASCII)) {
    const place = { start, end: start + character.length, codePoint: character.codePointAt(0)! };
    const rarity = RARITIES.find(([, pattern]) => pattern.test(character))?.[0];
    const scriptShare = LETTER.test(character) ? shares.get(foreignScriptOf(character) ?? "") : undefined;
    if (rarity) found.push({ ...place, rarity });
    else if (scriptShare !== undefined) found.push({ ...place, rarity: "foreign-script", scriptShare });
  }
  return found;
}

export function rareAmong(candidates: readonly RareCharacter[], threshold: number): RareCharacter[] {
  return candidates.filter(({ scriptShare }) => scriptShare === undefined || scriptShare < threshold);
}
