/** A stretch of text in UTF-16 offsets. */
export interface TextSpan {
  start: number;
  end: number;
}

/** From an opening tag or fence to the end of its closing one, or else to the end of the text. */
export interface Block extends TextSpan {
  tag: string;
  closed: boolean;
}

/** What stands between two marks that a sentence only names, as in "between <code> and </code>". */
export const PLACEHOLDER = /^[ .…]*(?:and|or)?[ .…]*$/;
const LOOK_AROUND = 40;

function isMentioned(before: string, after: string): boolean {
  const isQuoted = /["'`]$/.test(before) && after[0] === before.at(-1);
  return isQuoted || (/[a-zA-Z,] $/.test(before) && /^[ ,.)]/.test(after));
}

/**
 * The first block at or after `from` that opens with a match of `opening`, a global pattern whose first group is the
 * tag's name. A tag that prose only mentions opens nothing.
 */
export function nextTagged(text: string, from: number, opening: RegExp): Block | null {
  for (opening.lastIndex = from; ;) {
    const match = opening.exec(text);
    if (!match) return null;
    const [start, inside, tag] = [match.index, opening.lastIndex, match[1]!];
    const [before, after] = [text.slice(Math.max(0, start - LOOK_AROUND), start), text.slice(inside, inside + 2)];
    if (isMentioned(before, after)) continue;
    const either = new RegExp(`<(/?)${tag}>`, "g");
    either.lastIndex = inside;
    const next = either.exec(text);
    if (next?.[1]) {
      const content = text.slice(inside, next.index);
      if (content === "" || !PLACEHOLDER.test(content)) return { start, end: either.lastIndex, tag, closed: true };
    } else if (/(?:^|[\n>])[ \t]*$/.test(before) ? !/^(?: [a-z]|[,.])/.test(after) : /^\r?\n/.test(after)) {
      return { start, end: next?.index ?? text.length, tag, closed: false };
    }
  }
}

/** The blocks that several finders give, in order. What lies inside one block opens no other. */
export function blocksOf(finders: readonly ((from: number) => Block | null)[]): Block[] {
  const blocks: Block[] = [];
  let next = finders.map((find) => find(0));
  for (;;) {
    const [first] = next.filter((block) => block !== null).sort((a, b) => a.start - b.start);
    if (!first) return blocks;
    blocks.push(first);
    next = next.map((block, at) => (block && block.start < first.end ? finders[at]!(first.end) : block));
  }
}
