import { workSpace } from "../../common/work-space";
import { codeBlocksIn, textOfTokens } from "../../method/noise/marks";

export const TEXT_KINDS = ["prose", "maths", "numbers", "tags", "code"] as const;

const [PROSE, MATHS, NUMBERS, TAGS, CODE] = [0, 1, 2, 3, 4];
/** A $ before a digit is a price, and closes no formula. */
const FORMULA = /\$\$[^$]{1,2000}\$\$|\$[^$\n]{1,300}\$(?!\d)|\\\([^]{0,500}?\\\)|\\\[[^]{0,1000}?\\\]/g;
const TAG = /<\/?[a-z_]{3,30}>|<\|[^<>|\n]{1,40}\|>/gi;

/** What a token outside any formula is, by its first character. */
const BY_CHARACTER = new Uint8Array(0x10000).fill(NUMBERS, 0x30, 0x3a);
for (const sign of "=+^\\{}/<>×÷≤≥≠√π−") BY_CHARACTER[sign.charCodeAt(0)] = MATHS;

const regionSpace = workSpace(Uint8Array);

/** For each token, its place in TEXT_KINDS. Digits are numbers inside a formula too, but not inside code. */
export function kindsOfTokens(tokens: readonly string[]): Uint8Array {
  const text = textOfTokens(tokens);
  const regions = regionSpace(text.length + 1).fill(PROSE);
  for (const { 0: formula, index } of text.matchAll(FORMULA)) regions.fill(MATHS, index, index + formula.length);
  for (const { 0: tag, index } of text.matchAll(TAG)) regions.fill(TAGS, index, index + tag.length);
  for (const { start, end } of codeBlocksIn(tokens)) regions.fill(CODE, start, end);
  const kinds = new Uint8Array(tokens.length);
  for (let token = 0, start = 0; token < tokens.length; token++) {
    const end = start + tokens[token]!.length;
    while (start < end - 1 && text.charCodeAt(start) <= 0x20) start++;
    const region = regions[start]!;
    const own = start < end ? BY_CHARACTER[text.charCodeAt(start)]! : PROSE;
    kinds[token] = region >= TAGS || own === PROSE ? region : own;
    start = end;
  }
  return kinds;
}
