/** Cuts a response into sections, by the words that open its paragraphs. */
import type { SectionKind } from "./kinds";

export type { SectionKind };

/** Its `start` and `end` are positions in the response. */
export interface Section {
  start: number;
  end: number;
  kind: SectionKind;
}

const CHECK = /\b(?:verify|double-check|let(?: me|'s) (?:just )?(?:check|confirm|make sure))/i;
const OTHER_WAY = /^Alternatively|\b(?:another|different) (?:way|approach|method)/i;

/** In order, without gaps. Neighbours may be of one kind. An empty response has none. */
export function sectionsOf(response: string): Section[] {
  const sections: Section[] = [];
  const thought = response.indexOf("</think>");
  const end = thought < 0 ? response.length : thought;
  for (let start = 0; start < end;) {
    const gap = response.indexOf("\n\n", start);
    const next = gap < 0 ? end : Math.min(end, gap + 2);
    const opening = response.slice(start, Math.min(next, start + 100));
    const last = sections.at(-1);
    const kind = !last ? "solve" : OTHER_WAY.test(opening) ? "other-way" : CHECK.test(opening) ? "check" : last.kind;
    if (kind === last?.kind) last.end = next;
    else sections.push({ start, end: next, kind });
    start = next;
  }
  if (end < response.length) sections.push({ start: end, end: response.length, kind: "answer" });
  return sections;
}
