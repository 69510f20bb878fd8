import { capitalised, excerpt } from "../../common/text";
import { findCodeBlocks } from "../../method/noise/code";
import { outsideTurns } from "../../runs/episode";
import type { Trace } from "../../rollouts/trace";
import type { PageWriter } from "./page-writer";
import type { TextSpan } from "../../method/noise/tags";

/** One turn as it stands on a page. */
export interface PageTurn {
  heading: TextSpan;
  body: TextSpan;
  /** The policy did not write it. */
  isOutside: boolean;
  isFolded: boolean;
}

interface Turn extends TextSpan {
  kind: "assistant" | "tool call" | "tool output" | "user";
  /** The tool that a call names. */
  tool?: string | undefined;
}

const JSON_STRING = /"(?:[^"\\\n]|\\.)*"/g;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", '"': '"', "\\": "\\" };
/** A tool's output of more characters than this starts folded. */
const FOLDED_FROM = 160;

/** Empty for a response that is all one turn. */
function turnsOf(trace: Trace): Turn[] {
  const { response } = trace;
  const outside = outsideTurns(trace).turns.map(({ start, end, role }): Turn => ({
    start,
    end,
    kind: role === "tool" ? "tool output" : "user",
  }));
  const calls = findCodeBlocks(response)
    .filter(
      ({ tag, start, end }) => tag === "tool_call" && !outside.some((turn) => turn.start < end && start < turn.end),
    )
    .map(({ start, end }): Turn => {
      const tool = /"name":\s*"([^"]+)"/.exec(response.slice(start, end))?.[1];
      return { start, end, kind: "tool call", tool };
    });
  const special = [...outside, ...calls].sort((a, b) => a.start - b.start);
  const between = (start: number, end: number): Turn[] =>
    response.slice(start, end).trim() ? [{ start, end, kind: "assistant" }] : [];
  return special.flatMap((turn, at) => [
    ...(at === 0 ? between(0, turn.start) : []),
    turn,
    ...between(turn.end, special[at + 1]?.start ?? response.length),
  ]);
}

/** What stands for each UTF-16 unit of the response, so that the code in a call has its own lines and quotes. */
function unescaped(response: string, turns: readonly Turn[]): string[] {
  const units = response.split("");
  for (const { start, end } of turns.filter(({ kind }) => kind === "tool call")) {
    for (const { 0: text, index } of response.slice(start, end).matchAll(JSON_STRING)) {
      for (const { 1: letter, index: at } of text.matchAll(/\\(.)/g)) {
        if (letter! in ESCAPES) [units[start + index + at], units[start + index + at + 1]] = ["", ESCAPES[letter!]!];
        if (letter === "n" && !text.startsWith('"\\n')) units[start + index] = '"\n';
      }
    }
  }
  return units;
}

/** Writes a response, with a heading for each turn where it has several. Without `tokens` it is plain text. */
export function writeResponse(
  page: PageWriter,
  trace: Trace,
  tokens: readonly string[] | undefined,
): { tokens: TextSpan[]; turns: PageTurn[]; characters: Int32Array } {
  const { response } = trace;
  const waiting = turnsOf(trace);
  const units = waiting.length > 0 ? unescaped(response, waiting) : null;
  const edges = [0, ...waiting.map(({ start }) => start)];
  const pieces = tokens ?? edges.map((start, at) => response.slice(start, edges[at + 1]));
  const turns: PageTurn[] = [];
  const characters = new Int32Array(response.length);
  let end = 0;
  const spans = pieces.map((piece) => {
    const start = end;
    end += piece.length;
    // A turn that the roles mark starts with the line break before it, which belongs above its heading.
    while (waiting[0] && waiting[0].start < end && piece.trim() !== "") {
      const { kind, tool, ...turn } = waiting.shift()!;
      const title = capitalised(kind) + (tool ? `: ${excerpt(tool, 40)}` : "");
      const isOutside = kind === "tool output" || kind === "user";
      if (!page.text.endsWith("\n")) page.line();
      const isFolded = kind === "tool output" && turn.end - turn.start > FOLDED_FROM;
      const preview = excerpt(response.slice(turn.start, turn.start + 400).replace(/^\s*(?:user\n)?<\w+>/, ""), 32);
      const heading = page.line(isFolded ? `${title}: ${preview}` : title);
      turns.push({ heading, body: { start: page.text.length, end: page.text.length }, isOutside, isFolded });
    }
    const shown = units ? units.slice(start, end).join("") : piece;
    const span = tokens ? page.token(shown) : page.write(shown);
    for (let at = end - 1, place = span.end; at >= start; at--) characters[at] = place -= units?.[at]?.length ?? 1;
    if (turns.length > 0) turns.at(-1)!.body.end = span.end;
    return span;
  });
  return { tokens: tokens ? spans : [], turns, characters };
}
