/** Cutting a text into its tokens' pieces. Joined, the pieces are always exactly the text. */

const COMBINING_MARK = /\p{M}/u;
const INCOMPLETE = "\uFFFD";

/**
 * From a tokenizer's offsets, which count code points. Tokens of one character share an offset, and the last gets
 * the character. A normalizer can leave gaps: marks stay with their letter, and the rest goes to the next token.
 */
export function piecesFromOffsets(text: string, offsets: readonly (readonly number[])[]): string[] {
  const characters = [...text];
  let start = 0;
  return offsets.map(([, ownEnd], index) => {
    const nextStart = offsets[index + 1]?.[0];
    let end = nextStart === undefined ? characters.length : Math.max(start, Math.min(ownEnd!, nextStart));
    while (nextStart !== undefined && end < nextStart && COMBINING_MARK.test(characters[end]!)) end++;
    const piece = characters.slice(start, end).join("");
    start = end;
    return piece;
  });
}

/** In whole characters: two emoji can share the first half of a surrogate pair. */
function commonPrefixLength(a: string, b: string): number {
  let length = 0;
  for (const character of a) {
    if (!b.startsWith(character, length)) break;
    length += character.length;
  }
  return length;
}

/**
 * From ids that decode to the text. Each token is decoded behind the one before it, since decoders treat the start
 * of a text specially, and together with any that left a character unfinished.
 */
export async function piecesFromIds(
  text: string,
  ids: readonly number[],
  decode: (ids: number[]) => Promise<string>,
): Promise<string[]> {
  const pieces: string[] = [];
  let context = { from: 0, to: 0, text: "", endsAt: 0 };
  let start = 0;
  for (let index = 0; index < ids.length; index++) {
    const decoded = await decode(ids.slice(context.from, index + 1));
    const expected = context.text + text.slice(context.endsAt, context.endsAt + decoded.length);
    const reached = context.endsAt + commonPrefixLength(decoded, expected) - context.text.length;
    const end = index === ids.length - 1 ? text.length : Math.max(start, reached);
    pieces.push(text.slice(start, end));
    start = end;
    if (!decoded.endsWith(INCOMPLETE)) {
      const contextText = await decode(ids.slice(context.to, index + 1));
      context = { from: context.to, to: index + 1, text: contextText, endsAt: end };
    }
  }
  return pieces;
}
