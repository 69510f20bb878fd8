import { Gathered, type Bookmark, type Content, type ReadRecord } from "./record";
import type { Source } from "./source";

const [LF, CR] = [0x0a, 0x0d];

/** Lines end at CR or LF alone: U+2028 may stand inside a JSON string. `source` starts where `from` ends. */
export async function* readJsonLines(source: Source, from?: Bookmark): AsyncGenerator<ReadRecord, void> {
  const pending = new Gathered();
  let position = from?.position ?? 0;
  let { offset, line } = from?.end ?? { offset: 0, line: 1 };
  let lastReturn = -Infinity;
  const placed = (content: Content, end: number, length: number): ReadRecord => ({
    place: `line ${line}`,
    position: ++position,
    end: source.isPlain ? { offset: end, line } : undefined,
    extent: source.isPlain ? { offset: end - length, length } : undefined,
    ...content,
  });

  for await (const chunk of source.chunks) {
    const find = (byte: number, start: number): number => {
      const at = chunk.indexOf(byte, start);
      return at < 0 ? chunk.length : at;
    };
    let [feed, carriageReturn] = [-1, -1];
    for (let start = 0, end; start < chunk.length; start = end + 1) {
      end = start;
      if (chunk[start] !== LF && chunk[start] !== CR) {
        if (feed < start) feed = find(LF, start);
        if (carriageReturn < start) carriageReturn = find(CR, start);
        end = Math.min(feed, carriageReturn);
        pending.add(chunk.subarray(start, end));
        if (end === chunk.length) break;
      }
      const { size } = pending;
      const content = size > 0 && pending.take();
      if (content) yield placed(content, offset + end, size);
      if (chunk[end] === CR) lastReturn = offset + end;
      if (chunk[end] === CR || lastReturn !== offset + end - 1) line++;
    }
    offset += chunk.length;
  }
  const { size } = pending;
  const last = pending.take();
  if (last) yield placed("problem" in last ? { ...last, unfinished: true } : last, offset, size);
}
