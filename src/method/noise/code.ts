import { blocksOf, nextTagged, PLACEHOLDER, type Block } from "./tags";
import { findToolOutput } from "./tool-output";

const CODE_TAG = /<(code|python|sql|bash|shell|execute|tool_call|tool_use|function_call)>/g;
/** The fence that a tag holds says which language it is. */
const INNER_FENCE = /^<[a-z_]+>[ \r\n]*`{3,}([A-Za-z0-9+#]+)\r?\n/;
const BACKTICK_FENCE = /`{3,}/g;
const TILDE_OPENING = /^(\s*)(~{3,})(.*)$/s;
/** One word. Ending like a sentence makes it prose: "put it between ``` fences." */
const TAG = /^(?:[^\s`]*[^\s`.,;:!?)])?$/;

interface Line {
  at: number;
  text: string;
}

function* linesFrom(text: string, from: number): Generator<Line> {
  for (let at = from, end; at < text.length; at = end + 1) {
    end = text.indexOf("\n", at);
    if (end < 0) end = text.length;
    yield { at, text: text.slice(at, end).trimEnd() };
  }
}

interface Fence {
  column: number;
  mark: string;
  tag: string;
  /** Where it closes, if that is on its own line. */
  end?: number;
}

/** As in ```sql SELECT 1```. A sentence that names the two fences has nothing of substance between them. */
function oneLineBlock(line: string, [first, second]: readonly RegExpExecArray[]): Fence | null {
  if (!first || !second) return null;
  const content = line.slice(first.index + first[0].length, second.index);
  const tag = /^([a-z][a-z0-9+#]*) (?![-+*/=])/.exec(content)?.[1] ?? "";
  const isProse = PLACEHOLDER.test(content.slice(tag.length)) || /^[ ,.].*[a-zA-Z,] $/s.test(content.slice(tag.length));
  return isProse ? null : { column: first.index, mark: first[0], tag, end: second.index + second[0].length };
}

function openingFence(line: string): Fence | null {
  if (!line.includes("```") && !line.includes("~~~")) return null;
  const tildes = TILDE_OPENING.exec(line);
  if (tildes && TAG.test(tildes[3]!.trim())) {
    return { column: tildes[1]!.length, mark: tildes[2]!, tag: tildes[3]!.trim() };
  }
  const runs = [...line.matchAll(BACKTICK_FENCE)];
  const [last, whole] = [runs.at(-1), oneLineBlock(line, runs)];
  if (!last || whole) return whole;
  const tag = line.slice(last.index + last[0].length).trim();
  const closesInlineCode = tag === "" && runs.length % 2 === 0;
  return TAG.test(tag) && !closesInlineCode ? { column: last.index, mark: last[0], tag } : null;
}

/** Where in a line the block ends, if it does. A fence with one word after it would open another, and closes nothing. */
function closingIn(line: string, mark: string): number | null {
  if (line.endsWith(mark)) return line.length;
  const beforeTag = line.indexOf(`${mark}</`);
  if (beforeTag >= 0) return beforeTag + mark.length;
  const opening = new RegExp(`^[ \\t]*${mark}+`).exec(line)?.[0];
  const rest = line.slice(opening?.length).trim();
  return opening && (rest.startsWith("<") || !TAG.test(rest)) ? opening.length : null;
}

function nextFenced(text: string, from: number): Block | null {
  if (!text.includes("```", from) && !text.includes("~~~", from)) return null;
  let open: (Fence & { start: number }) | null = null;
  for (const line of linesFrom(text, from)) {
    const end = open ? closingIn(line.text, open.mark) : null;
    if (open && end !== null) return { start: open.start, end: line.at + end, tag: open.tag, closed: true };
    const fence: Fence | null = open ? null : openingFence(line.text);
    if (!fence) continue;
    open = { ...fence, start: line.at + fence.column };
    if (fence.end) return { start: open.start, end: line.at + fence.end, tag: fence.tag, closed: true };
  }
  return open && { start: open.start, end: text.length, tag: open.tag, closed: false };
}

function blocksInTurn(turn: string): Block[] {
  return blocksOf([(from) => nextFenced(turn, from), (from) => nextTagged(turn, from, CODE_TAG)]).map((block) => ({
    ...block,
    tag: INNER_FENCE.exec(turn.slice(block.start, block.start + 60))?.[1] ?? block.tag,
  }));
}

/** Fenced blocks, and those in tags. A tool's output ends any that is open, and the fences inside it open nothing. */
export function findCodeBlocks(text: string, toolOutput = findToolOutput(text)): Block[] {
  const edges = [{ start: 0, end: 0 }, ...toolOutput];
  return edges.flatMap(({ end: from }, at) =>
    blocksInTurn(text.slice(from, edges[at + 1]?.start)).map((block) => ({
      ...block,
      start: from + block.start,
      end: from + block.end,
    })),
  );
}
