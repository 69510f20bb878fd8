import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer as NativeTokenizer } from "tokenizers";
import { fingerprint } from "../common/digest";
import { messageOf, UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { piecesFromIds, piecesFromOffsets } from "./pieces";

/** Token ids, and the text that each stands for. */
export interface Tokenized {
  ids: number[];
  pieces: string[];
}

export class Tokenizer {
  readonly fingerprint: string;
  private readonly native: NativeTokenizer;

  constructor(folder: string) {
    const path = join(folder, "tokenizer.json");
    const json = readFileSync(path, "utf8");
    try {
      this.native = NativeTokenizer.fromString(json);
    } catch (error) {
      throw new UserError(`${path} is not a tokenizer that can be read (${messageOf(error)}). Restore the file.`);
    }
    // Trainers save these switched on, and they would silently cut or pad a trace.
    this.native.disableTruncation();
    this.native.disablePadding();
    this.fingerprint = fingerprint(json);
  }

  idOf(token: string): number | null {
    return this.native.tokenToId(token);
  }

  /** With the tokenizer's opening special tokens, once: a chat template may have written them already. */
  async encodePrompt(text: string): Promise<number[]> {
    const encoding = await this.native.encode(text, null, { addSpecialTokens: true });
    const ids = encoding.getIds();
    const textStart = encoding.getSpecialTokensMask().indexOf(0);
    const opening = ids.slice(0, Math.max(0, textStart));
    return opening.every((id, index) => ids[textStart + index] === id) ? ids.slice(opening.length) : ids;
  }

  async encodeResponse(text: string): Promise<Tokenized> {
    const encoding = await this.native.encode(text, null, { addSpecialTokens: false });
    return { ids: encoding.getIds(), pieces: piecesFromOffsets(text, encoding.getOffsets()) };
  }

  decode(ids: readonly number[], specialTokens: "keep" | "skip" = "keep"): Promise<string> {
    return this.native.decode([...ids], specialTokens === "skip");
  }

  /** The ids' pieces, if this tokenizer reads them as the text, with special tokens or without; otherwise null. */
  async align(ids: readonly number[], text: string): Promise<Tokenized | null> {
    for (const specialTokens of ["keep", "skip"] as const) {
      if ((await this.decode(ids, specialTokens)) !== text) continue;
      return { ids: [...ids], pieces: await piecesFromIds(text, ids, (part) => this.decode(part, specialTokens)) };
    }
    return null;
  }
}

/** `bos_token` and the like, which tokenizer files hold as text or as {content}. */
export function readSpecialTokens(folder: string): Record<string, string> {
  const entries = ["special_tokens_map.json", "tokenizer_config.json"]
    .map((name) => join(folder, name))
    .filter(existsSync)
    .flatMap((path) => Object.entries(readJsonFile(path)))
    .map(([name, value]) => [name, (value as { content?: unknown } | null)?.content ?? value] as const);
  return Object.fromEntries(
    entries.filter((entry): entry is [string, string] => entry[0].endsWith("_token") && typeof entry[1] === "string"),
  );
}
