/** The text around each stored visit, in a slot of fixed size, so that the capacity bounds the text too. */

export const EXCERPT_BYTES = 104;
/** Where the token starts, where it ends, where the text ends, and at which ends it was cut. */
const HEADER = 4;
const BEFORE = 64;
const CUT = { start: 1, end: 2 };

/** Masked text is not stored either. An ellipsis stands where it was. */
export function excerptsOf(tokens: readonly string[], counted: readonly boolean[]): Uint8Array {
  const pieces = tokens.map((token, at) => (counted[at] ? token : counted[at + 1] ? "…" : ""));
  const text = Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
  const slots = new Uint8Array(counted.filter(Boolean).length * EXCERPT_BYTES);
  let [end, slot] = [0, 0];
  pieces.forEach((piece, token) => {
    const start = end;
    end += Buffer.byteLength(piece);
    if (!counted[token]) return;
    const from = Math.max(0, start - BEFORE);
    const to = Math.min(text.length, from + EXCERPT_BYTES - HEADER);
    const cuts = (from > 0 ? CUT.start : 0) | (to < text.length ? CUT.end : 0);
    slots.set([start - from, Math.min(end, to) - from, to - from, cuts], slot);
    text.copy(slots, slot + HEADER, from, to);
    slot += EXCERPT_BYTES;
  });
  return slots;
}

export function readExcerpt(slots: Uint8Array, row: number): [before: string, token: string, after: string] {
  const slot = Buffer.from(slots.subarray(row * EXCERPT_BYTES, (row + 1) * EXCERPT_BYTES));
  const [start, end, last, cuts] = slot as unknown as [number, number, number, number];
  const part = (from: number, to: number): string => slot.toString("utf8", HEADER + from, HEADER + to);
  // A cut may go through a character or a word.
  return [
    cuts & CUT.start ? part(0, start).replace(/^\uFFFD*(?:\w{1,12}\b)?/, "…") : part(0, start),
    part(start, end),
    cuts & CUT.end ? part(end, last).replace(/(?: \w{1,12})?\uFFFD*$/, "…") : part(end, last),
  ];
}
