import { z } from "zod";
import type { Client } from "./client";
import { Refusal } from "./failures";
import { DIALECTS } from "./dialects";
import type { ServedModel } from "./served-model";

export type Messages = readonly { role: string; content: string }[];

/** The server's own tokenizer and chat template. */
export interface ServedTokenizer {
  encode(text: string): Promise<number[]>;
  /** With the tokenizer's opening special tokens, once. */
  encodePrompt(text: string): Promise<number[]>;
  encodeChat(messages: Messages): Promise<number[]>;
  decode(ids: readonly number[]): Promise<string>;
}

const tokens = z.object({ tokens: z.array(z.number()) }).transform((reply) => reply.tokens);
/** Each server has its own name for it. */
const text = z.union([
  z.object({ prompt: z.string() }).transform((reply) => reply.prompt),
  z.object({ text: z.string() }).transform((reply) => reply.text),
  z.object({ content: z.string() }).transform((reply) => reply.content),
]);

/** Null for a server that keeps it to itself, as one behind a gateway may. */
export async function openServedTokenizer(client: Client, served: ServedModel): Promise<ServedTokenizer | null> {
  const dialect = DIALECTS.get(served.software);
  if (!dialect) return null;
  const tokenize = (body: object): Promise<number[]> => client.json("/tokenize", { model: served.id, ...body }, tokens);
  const encode = (source: string): Promise<number[]> => tokenize(dialect.tokenizing(source, false));

  try {
    await encode("a");
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }

  async function encodePrompt(source: string): Promise<number[]> {
    const [bare, full] = [await encode(source), await tokenize(dialect!.tokenizing(source, true))];
    return full[0] === bare[0] && full.at(-1) === bare.at(-1) ? bare : full;
  }

  return {
    encode,
    encodePrompt,
    async encodeChat(messages) {
      if (!dialect.templateApart) return tokenize({ messages });
      return encodePrompt(await client.json("/apply-template", { model: served.id, messages }, text));
    },
    decode: (ids) => client.json("/detokenize", { model: served.id, tokens: ids, skip_special_tokens: false }, text),
  };
}
