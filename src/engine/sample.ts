import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { prepareOutput } from "../common/files";
import { seededRandom } from "../common/random";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { known, sum } from "../merci/statistics";
import { openCheckpoint, type Checkpoint } from "../model/checkpoint";
import { Decoder } from "../model/decoder";
import { sampleBatch, type Sample } from "../model/sampling";
import { VocabularyProjection } from "../model/vocabulary";
import { Journal } from "../runs/journal";
import { readPrompts, type Prompt } from "../traces/prompts";
import { answersCorrectly } from "../traces/reward";
import { RUN_FORMAT_VERSION } from "../traces/merci-info";
import type { Trace } from "../traces/trace";
import { checkFits, renderPrompt } from "./encode";
import type { SampleRequest, SampleResult } from "./sample-request";

/** The key/value cache grows with the batch, so a larger group goes in several. */
const MAX_BATCH = 16;

interface EncodedPrompt {
  template: Trace;
  text: string;
  ids: number[];
}

async function encodePrompt({ template, place }: Prompt, policy: Checkpoint): Promise<EncodedPrompt> {
  try {
    const { prompt: text } = renderPrompt(template, policy);
    const ids = await policy.tokenizer.encodePrompt(text);
    if (ids.length === 0) throw new UserError("it is empty");
    // There must be room for one token of the answer.
    checkFits([...ids, 0], policy);
    return { template, text, ids };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`${place} cannot be sampled: ${error.message}. Change or remove that prompt.`);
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

function warnOfMissingTemplate(prompts: readonly EncodedPrompt[], policy: Checkpoint, reporter: Reporter): void {
  const { name } = policy.identity;
  if (!policy.chatTemplate && prompts.some(({ template }) => template.prompt === undefined)) {
    reporter.warn(`${name} has no chat template, so it is given the bare text of each question.`);
  }
  const looksBare = ({ template }: EncodedPrompt): boolean => !/[<[]/.test(template.prompt ?? "<");
  if (policy.chatTemplate && prompts.some(looksBare)) {
    reporter.warn(
      `"prompt" is given to ${name} exactly as written. For its chat template, use "question" or "messages".`,
    );
  }
}

async function toTrace(prompt: EncodedPrompt, sample: Sample, policy: Checkpoint, sampling: object): Promise<Trace> {
  const response = await policy.tokenizer.decode(sample.ids);
  const { answer } = prompt.template;
  const correct = answer === undefined ? undefined : answersCorrectly(response, answer);
  return {
    ...prompt.template,
    prompt: prompt.text,
    response,
    ...(correct !== undefined && { reward: Number(correct), correct }),
    finish_reason: sample.finishReason,
    prompt_ids: prompt.ids,
    response_ids: sample.ids,
    merci: { version: RUN_FORMAT_VERSION, prompt: "exact", sampling: { policy: policy.identity, ...sampling } },
  };
}

export async function sample(request: SampleRequest, reporter: Reporter): Promise<SampleResult> {
  const { groupSize, seed, temperature, topP, maxTokens } = request;
  const read = await readPrompts(request.prompts);
  prepareOutput(request.out, [request.prompts], request.force ?? false);
  const policy = await openCheckpoint(request.policy, reporter);
  const prompts = await Promise.all(read.map((prompt) => encodePrompt(prompt, policy)));
  warnOfMissingTemplate(prompts, policy, reporter);
  const stopIds = await stopIdsOf(request, policy);
  const sampling = { seed, temperature, top_p: topP, max_tokens: maxTokens, stop_ids: [...stopIds] };

  reporter.progress({ stage: `Loading ${policy.identity.name}` });
  const model = { decoder: await Decoder.load(policy), projection: await VocabularyProjection.load(policy) };

  const sampleGroup = async ({ ids }: EncodedPrompt, index: number): Promise<Sample[]> => {
    const prefix = await model.decoder.runPrompt(ids);
    const room = Math.min(maxTokens, policy.architecture.shape.context - ids.length);
    const streams = Array.from({ length: groupSize }, (_, answer) => seededRandom("sample", seed, index, answer));
    const samples: Sample[] = [];
    while (samples.length < groupSize) {
      const batch = streams.slice(samples.length, samples.length + MAX_BATCH);
      const onStep = (length: number): void =>
        reporter.progress({
          stage: "Sampling",
          done: index,
          total: prompts.length,
          unit: `prompts, at token ${length}`,
        });
      samples.push(
        ...(await sampleBatch(model, prefix, batch, { temperature, topP, maxTokens: room, stopIds }, onStep)),
      );
    }
    return samples;
  };

  const journal = await Journal.open<Sample[]>(request.out);
  const traces: Trace[] = [];
  for (const [index, prompt] of prompts.entries()) {
    const key = fingerprint(JSON.stringify([policy.identity.fingerprint, sampling, groupSize, index, prompt.ids]));
    if (!journal.get(key)) journal.add(key, await sampleGroup(prompt, index));
    for (const one of journal.get(key)!) traces.push(await toTrace(prompt, one, policy, sampling));
  }
  await Promise.all([model.decoder.release(), model.projection.release()]);
  await journal.finish(traces);

  const rewards = known(traces.map(({ reward }) => reward));
  const tokens = sum(traces.map((trace) => trace.response_ids!.length));
  return { traces: traces.length, tokens, right: rewards.length > 0 ? sum(rewards) : null };
}
