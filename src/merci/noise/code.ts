/** A fenced block, in UTF-16 offsets from its opening fence to the end of its closing one. */
export interface CodeBlock {
  start: number;
  end: number;
  tag: string;
  closed: boolean;
}

const LINE = /[^\n]+/g;
const BACKTICK_FENCE = /`{3,}/g;
const TILDE_OPENING = /^(\s*)(~{3,})(.*)$/s;
/** One word. Ending like a sentence makes it prose: "put it between ``` fences." */
const TAG = /^(?:[^\s`]*[^\s`.,;:!?)])?$/;

interface Fence {
  column: number;
  mark: string;
  tag: string;
}

function openingFence(line: string): Fence | null {
  const tildes = TILDE_OPENING.exec(line);
  if (tildes && TAG.test(tildes[3]!.trim())) {
    return { column: tildes[1]!.length, mark: tildes[2]!, tag: tildes[3]!.trim() };
  }
  const runs = [...line.matchAll(BACKTICK_FENCE)];
  const last = runs.at(-1);
  if (!last) return null;
  const tag = line.slice(last.index + last[0].length).trim();
  const closesInlineCode = tag === "" && runs.length % 2 === 0;
  return TAG.test(tag) && !closesInlineCode ? { column: last.index, mark: last[0], tag } : null;
}

export function findCodeBlocks(text: string): CodeBlock[] {
  const blocks: CodeBlock[] = [];
  let open: { block: CodeBlock; mark: string } | null = null;
  for (const match of text.matchAll(LINE)) {
    const line = match[0].trimEnd();
    if (!open) {
      const fence = openingFence(line);
      if (!fence) continue;
      const block = { start: match.index + fence.column, end: text.length, tag: fence.tag, closed: false };
      blocks.push(block);
      open = { block, mark: fence.mark };
    } else if (line.endsWith(open.mark)) {
      open.block.end = match.index + line.length;
      open.block.closed = true;
      open = null;
    }
  }
  return blocks;
}
