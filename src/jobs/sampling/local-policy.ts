import { UserError } from "../../common/errors";
import { seededRandom } from "../../common/random";
import type { Reporter } from "../../common/reporter";
import { counted } from "../../common/text";
import { largestOf } from "../../method/statistics";
import { openCheckpoint, type Checkpoint } from "../../model/checkpoint";
import { withLimitedContext } from "../../model/context";
import { openSampler } from "../../model/sampler";
import type { Prompt } from "../../rollouts/prompts";
import { checkFits, renderPrompt } from "../encode";
import type { Outputs } from "../outputs";
import type { SampleRequest } from "../sample-request";
import { unusable, warnOfBarePrompts, type Policy } from "./policy";

async function encodePrompt(source: Prompt, policy: Checkpoint): Promise<{ prompt: string; prompt_ids: number[] }> {
  try {
    const { prompt } = renderPrompt(source.template, policy);
    const ids = await policy.tokenizer.encodePrompt(prompt);
    if (ids.length === 0) throw new UserError("it is empty");
    // There must be room for one token of the answer.
    checkFits([...ids, 0], policy);
    return { prompt, prompt_ids: ids };
  } catch (error) {
    throw error instanceof UserError ? unusable(source, error.message) : error;
  }
}

async function stopIdsOf({ stop = [] }: SampleRequest, policy: Checkpoint): Promise<Set<number>> {
  const stopIds = new Set(policy.stopIds);
  for (const token of stop) {
    const { ids } = await policy.tokenizer.encodeResponse(token);
    const id = policy.tokenizer.idOf(token) ?? (ids.length === 1 ? ids[0] : undefined);
    if (id === undefined) {
      throw new UserError(`${JSON.stringify(token)} is ${counted(ids.length, "token")}, and a stop token must be one.`);
    }
    stopIds.add(id);
  }
  return stopIds;
}

/** Samples on this machine, a whole group at a time. */
export async function openLocalPolicy(
  request: SampleRequest,
  prompts: readonly Prompt[],
  outputs: Outputs,
  reporter: Reporter,
): Promise<Policy> {
  const { groupSize, seed, temperature, topP, maxTokens } = request;
  const checkpoint = withLimitedContext(await openCheckpoint(request.policy, reporter), request);
  outputs.spareModel(checkpoint);
  const { identity, tokenizer } = checkpoint;
  const given = await Promise.all(prompts.map((prompt) => encodePrompt(prompt, checkpoint)));
  if (checkpoint.chatTemplate) warnOfBarePrompts(prompts, identity.name, reporter);
  else if (prompts.some(({ template }) => template.prompt === undefined)) {
    reporter.warn(`${identity.name} has no chat template, so it is given the bare text of each question.`);
  }
  const stopIds = await stopIdsOf(request, checkpoint);
  const promptTokens = largestOf(given.map(({ prompt_ids: ids }) => ids.length));
  const demand = { prompts: prompts.length, groupSize, promptTokens, maxTokens };
  const sampler = await openSampler(checkpoint, request, reporter, demand);
  const { device, precision } = sampler;

  return {
    settings: { policy: identity, stop_ids: [...stopIds], device, precision },
    given,
    async *sample(slots, onGrowth) {
      for (const prompt of new Set(slots.map((slot) => slot.prompt))) {
        const streams = Array.from({ length: groupSize }, (_, answer) => seededRandom("sample", seed, prompt, answer));
        const options = { temperature, topP, maxTokens, stopIds };
        const samples = await sampler.sample(given[prompt]!.prompt_ids, streams, options, (growing) => {
          for (const [answer, { ids, finishReason }] of growing.entries()) {
            const finished = finishReason === "stop" || ids.length >= maxTokens;
            onGrowth({ prompt, answer }, { tokens: ids.length, finished, text: () => tokenizer.decode(ids) });
          }
        });
        for (const [answer, { ids, finishReason }] of samples.entries()) {
          const fields = { response: await tokenizer.decode(ids), finish_reason: finishReason, response_ids: ids };
          yield [
            { prompt, answer },
            { fields, tokens: ids.length },
          ];
        }
      }
    },
    release: () => sampler.release(),
  };
}
