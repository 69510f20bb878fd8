import { UserError } from "../../common/errors";
import { seededRandom } from "../../common/random";
import type { Reporter } from "../../common/reporter";
import { counted } from "../../common/text";
import { Client } from "../../model/servers/client";
import type { Completion } from "../../model/servers/completion";
import { concurrently } from "../../model/servers/concurrently";
import { DIALECTS } from "../../model/servers/dialects";
import { Refusal } from "../../model/servers/failures";
import { findServedModel } from "../../model/servers/served-model";
import { ServerSampler, type ServerPrompt } from "../../model/servers/server-sampler";
import type { Prompt } from "../../rollouts/prompts";
import type { SampleRequest } from "../sample-request";
import { unusable, warnOfBarePrompts, type Answer, type Growing, type Policy, type Slot } from "./policy";

/** Every server takes a seed below this. */
const SEEDS = 2 ** 31;

function responseOf({ text, reasoning, finishReason }: Omit<Completion, "ids">): string {
  if (!reasoning) return text;
  // Reasoning that was cut short never closed its tag.
  return `<think>${reasoning}${text || finishReason === "stop" ? "</think>" : ""}${text}`;
}

/** A refusal is about one prompt. Other failures are the server's, and say so already. */
function naming<Value>(prompt: Prompt, work: Promise<Value>): Promise<Value> {
  return work.catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    throw new UserError(
      `${prompt.place} cannot be sampled: ${error.message} Check that prompt, and that the server generates text.`,
    );
  });
}

async function prepare(prompt: Prompt, sampler: ServerSampler, context: number): Promise<ServerPrompt> {
  const { template } = prompt;
  const source = template.prompt ?? template.messages ?? "";
  if (source.length === 0) throw unusable(prompt, "it is empty");
  const prepared = await naming(prompt, sampler.prepare(source));
  const length = ("ids" in prepared && prepared.ids?.length) || 0;
  if (length >= context)
    throw unusable(
      prompt,
      `it has ${counted(length, "token")}, and the server's context is ${context.toLocaleString("en")}`,
    );
  return prepared;
}

/** Samples on an OpenAI-compatible server, with a request and a seed for each answer. */
export async function openServerPolicy(
  request: SampleRequest & { server: string },
  prompts: readonly Prompt[],
  reporter: Reporter,
): Promise<Policy> {
  const client = new Client(request, reporter);
  const found = await findServedModel(client, request.servedModel ?? request.policy);
  const served = { ...found, context: Math.min(found.context, request.context ?? Infinity) };
  const known = DIALECTS.has(served.software);
  if (!known) {
    reporter.warn(
      `${client.address} is not vLLM, SGLang or llama.cpp, so it may apply a top-k or a penalty of its own.`,
    );
  }
  warnOfBarePrompts(prompts, served.id, reporter);
  const sampler = await ServerSampler.open(client, served, request);
  const prepared = new Array<ServerPrompt>(prompts.length);
  const preparing = concurrently(prompts.entries(), client.concurrency, async ([index, prompt]) => ({
    index,
    ready: await prepare(prompt, sampler, served.context),
  }));
  let done = 0;
  for await (const { index, ready } of preparing) {
    prepared[index] = ready;
    reporter.progress({ stage: "Tokenizing", done: ++done, total: prompts.length, unit: "prompts" });
  }

  const cramped = prepared.filter((one) => "ids" in one && (one.ids?.length ?? 0) + request.maxTokens > served.context);
  if (cramped.length > 0) {
    reporter.warn(
      `The server takes ${counted(served.context, "token")} for a prompt and its answer together, so answers to ` +
        `${counted(cramped.length, "prompt")} may be cut off before ${counted(request.maxTokens, "token")}.`,
    );
  }

  async function answer(slot: Slot, onGrowth: (slot: Slot, soFar: Growing) => void): Promise<[Slot, Answer]> {
    const seed = Math.floor(SEEDS * seededRandom("sample", request.seed, slot.prompt, slot.answer)());
    let parts = 0;
    const sampling = sampler.sample(prepared[slot.prompt]!, seed, (soFar) =>
      onGrowth(slot, { tokens: ++parts, finished: soFar.finishReason !== "", text: () => responseOf(soFar) }),
    );
    const sampled = await naming(prompts[slot.prompt]!, sampling);
    const fields = {
      response: responseOf(sampled),
      finish_reason: sampled.finishReason,
      ...(sampled.reasoning && { reasoning_content: sampled.reasoning }),
      ...(sampled.promptIds && { prompt_ids: sampled.promptIds }),
      ...(sampled.ids && { response_ids: sampled.ids }),
    };
    return [slot, { fields, tokens: sampled.tokens ?? parts }];
  }

  return {
    settings: {
      policy: { name: request.policy, fingerprint: served.fingerprint },
      server: { software: known ? served.software : "other", model: served.id },
      stop: request.stop,
    },
    given: prepared.map((prompt) => ("text" in prompt ? { prompt: prompt.text, prompt_ids: prompt.ids } : {})),
    sample: (slots, onGrowth) => concurrently(slots, client.concurrency, (slot) => answer(slot, onGrowth)),
    release: () => Promise.resolve(client.dropRequests()),
  };
}
