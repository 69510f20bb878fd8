import { UserError } from "../../common/errors";
import { counted } from "../../common/text";
import type { Client } from "./client";
import { complete, type Completion } from "./completion";
import { DIALECTS } from "./dialects";
import type { ServedModel } from "./served-model";
import { openServedTokenizer, type Messages, type ServedTokenizer } from "./served-tokenizer";

export interface ServerSampling {
  temperature: number;
  topP: number;
  maxTokens: number;
  stop?: string[] | undefined;
}

/** With ids, the text is what they stand for. Messages are left only where the server hides its template. */
export type ServerPrompt = { text: string; ids?: number[] } | { messages: Messages };

export interface ServerAnswer extends Omit<Completion, "ids"> {
  /** Without the stop token, and only where they are known to be the answer's. */
  ids?: number[];
}

async function stopIdsOf(stop: readonly string[], tokenizer: ServedTokenizer): Promise<number[]> {
  const stopIds: number[] = [];
  for (const token of stop) {
    const ids = await tokenizer.encode(token);
    if (ids.length !== 1) {
      throw new UserError(`${JSON.stringify(token)} is ${counted(ids.length, "token")}, and a stop token must be one.`);
    }
    stopIds.push(...ids);
  }
  return stopIds;
}

/**
 * Where the server lends its tokenizer, a prompt is made into ids first and those are sent. So it is known exactly
 * what the model saw, and no parser of reasoning or tool calls comes between the model and its answer.
 */
export class ServerSampler {
  private constructor(
    private readonly client: Client,
    private readonly served: ServedModel,
    private readonly tokenizer: ServedTokenizer | null,
    private readonly options: ServerSampling,
    private readonly stopping: { stop?: string[]; stop_token_ids?: number[] },
  ) {}

  static async open(client: Client, served: ServedModel, options: ServerSampling): Promise<ServerSampler> {
    const tokenizer = await openServedTokenizer(client, served);
    const { stop = [] } = options;
    const stopIds = tokenizer && (await stopIdsOf(stop, tokenizer));
    const stopping = stopIds && DIALECTS.get(served.software)?.stopsAtIds ? { stop_token_ids: stopIds } : { stop };
    return new ServerSampler(client, served, tokenizer, options, stop.length > 0 ? stopping : {});
  }

  async prepare(source: string | Messages): Promise<ServerPrompt> {
    const { tokenizer } = this;
    if (!tokenizer) return typeof source === "string" ? { text: source } : { messages: source };
    const ids = await (typeof source === "string" ? tokenizer.encodePrompt(source) : tokenizer.encodeChat(source));
    return { text: typeof source === "string" ? source : await tokenizer.decode(ids), ids };
  }

  async sample(prompt: ServerPrompt, seed: number, onGrowth: (soFar: Completion) => void): Promise<ServerAnswer> {
    const { temperature, topP, maxTokens } = this.options;
    const dialect = DIALECTS.get(this.served.software);
    const promptIds = "text" in prompt ? prompt.ids : undefined;
    const body = {
      model: this.served.id,
      ...("text" in prompt ? { prompt: promptIds ?? prompt.text } : prompt),
      ...{ seed, temperature, top_p: topP },
      max_tokens: Math.min(maxTokens, this.served.context - (promptIds?.length ?? 0)),
      ...this.stopping,
      ...dialect?.sampling,
    };
    const { ids, ...answer } = await complete(this.client, body, dialect?.brokenText, onGrowth);
    if (ids.length !== answer.tokens || answer.reasoning) return answer;
    return this.withIds(answer, answer.finishReason === "stop" ? ids.slice(0, -1) : ids);
  }

  private async withIds(answer: ServerAnswer, ids: number[]): Promise<ServerAnswer> {
    // Decoded whole, as in local sampling: a stream leaves out special tokens and a last, unfinished character.
    const text = await this.tokenizer?.decode(ids);
    // Text to stop at may begin inside a token.
    if (this.stopping.stop && text !== answer.text) return answer;
    return { ...answer, text: text ?? answer.text, ids, tokens: ids.length };
  }
}
