import type { MerciInfo } from "./merci-info";

export type PromptFidelity = NonNullable<MerciInfo["prompt"]>;

export interface Message {
  role: string;
  content: string;
  [field: string]: unknown;
}

/** One line of a trace file or a run file. Fields that we do not know ride along. */
export interface Trace {
  group: string;
  step?: number;
  prompt?: string;
  messages?: Message[];
  response: string;
  reward?: number;
  advantage?: number;
  answer?: string;
  correct?: boolean;
  prompt_ids?: number[];
  response_ids?: number[];
  response_mask?: number[];
  tokens?: string[] | null;
  inverse_counts?: (number | null)[] | null;
  merci?: MerciInfo;
  [field: string]: unknown;
}

export function promptTextOf(trace: Pick<Trace, "prompt" | "messages">): string {
  return trace.prompt ?? trace.messages?.map((message) => message.content).join("\n\n") ?? "";
}

export function promptFidelityOf(trace: Trace): PromptFidelity {
  if (trace.merci?.prompt) return trace.merci.prompt;
  if (trace.prompt !== undefined || trace.prompt_ids) return "exact";
  return trace.messages ? "rebuilt" : "bare";
}

/** The file logged token ids and no text, which a model's tokenizer has yet to give. */
export function hasOnlyIds({ response, response_ids: ids = [], tokens }: Trace): boolean {
  return response === "" && ids.length > 0 && !tokens;
}

/** What transformers gives a chat template besides the messages. */
export function templateInputsOf({ tools, documents, info, merci }: Trace): Record<string, unknown> {
  const listIn = (value: unknown): unknown[] | null => (Array.isArray(value) && value.length > 0 ? value : null);
  return {
    // verifiers keeps them under `info`.
    tools: listIn(tools) ?? listIn((info as { oai_tools?: unknown } | undefined)?.oai_tools),
    documents: listIn(documents),
    ...(merci?.opening && { enable_thinking: !merci.opening.includes("</think>") }),
  };
}

export function groupKeyOf({ step, group }: Pick<Trace, "step" | "group">): string {
  return JSON.stringify([step ?? null, group]);
}

export function keyOfGroup({ name, step }: { name: string; step: number | null }): string {
  return groupKeyOf({ group: name, step: step ?? undefined });
}

export function* jsonLines(records: Iterable<unknown>): Generator<string> {
  for (const record of records) yield `${JSON.stringify(record)}\n`;
}

/** For each UTF-16 unit of the response, whether an earlier measurement masked it; null where that masked nothing. */
export function maskedCharacters({ tokens, inverse_counts: counts, response }: Trace): boolean[] | null {
  if (!tokens || !Array.isArray(counts) || !counts.includes(null) || tokens.join("") !== response) return null;
  return tokens.flatMap((token, index) => new Array<boolean>(token.length).fill(counts[index] === null));
}
