import type { TextSpan } from "../../method/noise/tags";

/** The editor would rewrite or hide these, and every later offset would be off. */
const STAND_INS: Record<string, string> = { "\r": "␍", "\u2028": "␤", "\u2029": "¶", "\u0085": "␤", "\0": "␀" };
const REWRITTEN = new RegExp(`[${Object.keys(STAND_INS).join("")}]`, "g");
const LINE_BREAK = "↵";

/** Builds a document's text, and says where each part of it went. */
export class PageWriter {
  text = "";

  write(text: string): TextSpan {
    const start = this.text.length;
    this.text += text.replace(REWRITTEN, (character) => STAND_INS[character]!);
    return { start, end: this.text.length };
  }

  line(text = ""): TextSpan {
    const span = this.write(text);
    this.write("\n");
    return span;
  }

  /** A token that is only a line break would have nothing to tint or to point at. */
  token(text: string): TextSpan {
    return this.write(text.startsWith("\n") ? `${LINE_BREAK}${text}` : text);
  }
}
