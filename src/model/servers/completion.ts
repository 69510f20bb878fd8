import { createParser } from "eventsource-parser";
import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { counted } from "../../common/text";
import type { Client, ReadReply } from "./client";
import { Setback } from "./failures";
import { bodyOf, complaintIn } from "./http";

/** The finish reason of an answer that llama.cpp gave up. */
const BROKEN_TEXT = "invalid_utf8";
/** Finish reasons that are the server's doing, and not the model's. */
const INTERRUPTIONS = ["abort", "error"];

/** Those that carry the role, the finish reason or the usage, and no token. */
const SPARE_EVENTS = 8;
/** A proxy may send a token in parts. */
const EVENTS_PER_TOKEN = 8;

const ids = z.array(z.number()).nullish();
const words = z.string().nullish();
const turn = z.object({ content: words, reasoning: words, reasoning_content: words }).nullish();

const choice = z.object({
  text: words,
  delta: turn,
  message: turn,
  finish_reason: words,
  token_ids: ids,
  prompt_token_ids: ids,
  logprobs: z.object({ content: z.array(z.object({ id: z.number().optional() })).nullish() }).nullish(),
});

const part = z.object({
  error: z.unknown().optional(),
  choices: z.array(choice).nullish(),
  prompt_token_ids: ids,
  usage: z.object({ completion_tokens: z.number().nullish() }).nullish(),
});

/** One answer, as the server gave it. */
export interface Completion {
  text: string;
  /** What the server took out of the text as reasoning. */
  reasoning: string;
  finishReason: string;
  /** Those that the server showed, with any stop token. They are all of them only if there are `tokens`. */
  ids: number[];
  tokens?: number | undefined;
  promptIds?: number[] | undefined;
}

/** The data of each event, or the whole body from a server that does not stream. */
async function* partsOf(reply: IncomingMessage): AsyncGenerator<string> {
  if (!reply.headers["content-type"]?.includes("event-stream")) {
    yield (await bodyOf(reply)).toString();
    return;
  }
  const arrived: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
  for await (const text of reply.setEncoding("utf8")) {
    parser.feed(text as string);
    yield* arrived.splice(0).filter((data) => data !== "[DONE]");
  }
}

function append(completion: Completion, { choices, usage, prompt_token_ids: promptIds }: z.infer<typeof part>): void {
  const [first] = choices ?? [];
  const said = first?.delta ?? first?.message;
  completion.text += first?.text ?? said?.content ?? "";
  completion.reasoning += said?.reasoning ?? said?.reasoning_content ?? "";
  completion.finishReason ||= first?.finish_reason ?? "";
  for (const id of first?.token_ids ?? first?.logprobs?.content?.flatMap(({ id }) => id ?? []) ?? []) {
    completion.ids.push(id);
  }
  completion.tokens = usage?.completion_tokens ?? completion.tokens;
  completion.promptIds ??= first?.prompt_token_ids ?? promptIds ?? undefined;
}

/** Streams one answer to a body that has `prompt` or `messages`. After a retry, `onGrowth` sees it begin again. */
export function complete(
  client: Client,
  body: object,
  brokenText: RegExp | undefined,
  onGrowth: (soFar: Completion) => void,
): Promise<Completion> {
  const path = "messages" in body ? "/v1/chat/completions" : "/v1/completions";
  const begun = (): Completion => ({ text: "", reasoning: "", finishReason: "", ids: [] });
  let completion = begun();
  const { max_tokens: most = Infinity } = body as { max_tokens?: number };

  const read: ReadReply<Completion> = async (reply, heard) => {
    completion = begun();
    let events = 0;
    for await (const data of partsOf(reply)) {
      // Past the limit, more events no longer show that an end is coming.
      if (++events <= most + SPARE_EVENTS) heard();
      const parsed = client.expect(part, data, path);
      if (parsed.error != null) {
        const complaint = client.quote(complaintIn(data));
        throw new Setback(`failed during an answer (${complaint})`, complaint);
      }
      append(completion, parsed);
      if (completion.ids.length > most + 1 || events > EVENTS_PER_TOKEN * (most + SPARE_EVENTS)) {
        throw new UserError(
          `${client.address}${path} goes on past the limit of ${counted(most, "token")}. Check that the server honours max_tokens.`,
        );
      }
      onGrowth(completion);
    }
    if (["", ...INTERRUPTIONS].includes(completion.finishReason)) throw new Setback("broke off an answer");
    return completion;
  };
  return client.request(path, { ...body, stream: true, stream_options: { include_usage: true } }, read, (complaint) =>
    brokenText?.test(complaint) ? { ...completion, finishReason: BROKEN_TEXT } : undefined,
  );
}
