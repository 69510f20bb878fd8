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

/** What was asked, without the chat template where the messages are known. */
export function questionOf(trace: Trace): string {
  return trace.messages?.findLast((message) => message.role === "user")?.content ?? promptTextOf(trace);
}

export function promptFidelityOf(trace: Trace): PromptFidelity {
  if (trace.merci?.prompt) return trace.merci.prompt;
  if (trace.prompt !== undefined || trace.prompt_ids) return "exact";
  return trace.messages ? "rebuilt" : "bare";
}

export function groupKeyOf({ step, group }: Pick<Trace, "step" | "group">): string {
  return JSON.stringify([step ?? null, group]);
}

export function* jsonLines(records: Iterable<unknown>): Generator<string> {
  for (const record of records) yield `${JSON.stringify(record)}\n`;
}

/** For each UTF-16 unit of the response, whether an earlier measurement masked it; null where that masked nothing. */
export function maskedCharacters({ tokens, inverse_counts: counts, response }: Trace): boolean[] | null {
  if (!tokens || !Array.isArray(counts) || !counts.includes(null) || tokens.join("") !== response) return null;
  return tokens.flatMap((token, index) => new Array<boolean>(token.length).fill(counts[index] === null));
}
