import { beforeAll, afterAll, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { openLocalStates } from "../../src/model/local-states";
import { encodeSafetensors, openSafetensors, readTensor } from "../../src/model/tensor/safetensors";
import { sampleBatch } from "../../src/model/sampling";
import { allRows } from "../../src/model/tensor/tensor";
import { VocabularyProjection } from "../../src/model/vocabulary";
import { fileOf, fixture, fresh, linesOf, recorder } from "./files";

/** What scripts/make_references.py recorded from PyTorch. */
export function referenceOf(name) {
  const { metadata, tensors } = openSafetensors(fixture("references", `${name}.safetensors`));
  return { ...JSON.parse(metadata.facts), ...Object.fromEntries([...tensors].map(([k, v]) => [k, readTensor(v)])) };
}

export function headOf(tensors, metadata = {}) {
  return fileOf(Buffer.concat(encodeSafetensors(tensors, metadata)), "head.safetensors");
}

export const filled = (value, ...dims) => ({ data: new Float32Array(dims.reduce((a, b) => a * b)).fill(value), dims });

/** The largest error of any one row, relative to that row's length. */
export function worstError(actual, expected) {
  expect(actual.length).toBe(expected.length);
  const errors = expected.map(
    (row, index) => Math.hypot(...row.map((x, i) => x - actual[index][i])) / Math.hypot(...row),
  );
  return Math.max(...errors);
}

export async function statesOf(decoder, promptIds, ids, chunkTokens = undefined) {
  const rows = [];
  const { cache } = await decoder.runPrompt(promptIds, promptIds.length + ids.length);
  for await (const { hidden } of decoder.prefill(cache, ids, chunkTokens)) rows.push(...allRows(hidden));
  return rows;
}

/** Each sequence's states, as scoring reads them. */
export async function readAll(checkpoint, sequences, options = {}, { reporter = recorder(), isDone } = {}) {
  const reader = await openLocalStates(checkpoint, options, reporter);
  const states = [];
  for await (const { sequence, chunks } of reader.read(sequences, () => {}, isDone)) {
    states[sequences.indexOf(sequence)] = chunks.flatMap(allRows);
  }
  await reader.release();
  return states;
}

/** Two groups and a stray, with answers that part late, repeat, end inside another, or are empty. */
export function branchingSequences(longest) {
  const random = seededRandom("branches");
  const words = (share) => Array.from({ length: Math.ceil(share * longest) }, () => 3 + Math.floor(200 * random()));
  const [first, second, answer] = [words(0.7), words(0.1), words(1)];
  const answers = [answer, [...answer.slice(0, 70), ...words(0.6)], answer, answer.slice(0, 9), words(0.8), []];
  return [
    ...answers.map((ids) => ({ promptIds: first, ids })),
    ...[words(0.05), words(0.9)].map((ids) => ({ promptIds: second, ids })),
    { promptIds: [], ids: words(0.2) },
  ];
}

export function itMatchesTransformers(source, referenceName) {
  const reference = referenceOf(referenceName);
  let checkpoint, decoder;
  beforeAll(async () => {
    checkpoint = await openCheckpoint(source, recorder());
    decoder = await Decoder.load(checkpoint);
  });
  afterAll(() => decoder?.release());

  it("renders and tokenizes as transformers does", async () => {
    if (checkpoint.chatTemplate) expect(checkpoint.chatTemplate(reference.messages)).toBe(reference.prompt);
    expect(await checkpoint.tokenizer.encodePrompt(reference.prompt)).toEqual(reference.prompt_ids);
    expect((await checkpoint.tokenizer.encodeResponse(reference.response)).ids).toEqual(reference.response_ids);
  });

  it.each([512, 7, 1])("gives its hidden states within 1e-4, in chunks of %i", async (chunkTokens) => {
    const states = await statesOf(decoder, reference.prompt_ids, reference.response_ids, chunkTokens);
    expect(worstError(states, allRows(reference.hidden))).toBeLessThan(1e-4);
  });

  it("gives its hidden states within 1e-4 far into a long text", async () => {
    const states = await statesOf(decoder, [], reference.long_ids);
    const sampled = reference.long_rows.map((row) => states[row]);
    expect(worstError(sampled, allRows(reference.long_hidden))).toBeLessThan(1e-4);
  });

  if (reference.middle) {
    it("gives its states after half of the layers, also when they are run one by one", async () => {
      const reader = await openLocalStates(checkpoint, { memory: 1e-9 }, recorder());
      const found = [];
      const sequence = { promptIds: reference.prompt_ids, ids: reference.response_ids };
      for await (const states of reader.read([sequence], () => {})) found.push(states);
      await reader.release();
      expect(worstError(found[0].middle.flatMap(allRows).slice(-8), allRows(reference.middle))).toBeLessThan(1e-4);
      expect(worstError(found[0].chunks.flatMap(allRows), allRows(reference.hidden))).toBeLessThan(1e-4);
    });
  }

  it("samples its greedy tokens, in a batch", async () => {
    const projection = await VocabularyProjection.load(checkpoint);
    const options = { temperature: 0, topP: 1, maxTokens: 16, stopIds: new Set() };
    const prefix = await decoder.runPrompt(reference.prompt_ids);
    const samples = await sampleBatch({ decoder, projection }, prefix, [seededRandom(1), seededRandom(2)], options);
    await projection.release();
    expect(samples.map(({ ids }) => ids)).toEqual([reference.greedy_ids, reference.greedy_ids]);
  });

  it("gives its log-probabilities and entropies", async () => {
    const out = fresh();
    const head = headOf({ weight: filled(0.1, 2, checkpoint.architecture.shape.hidden) });
    const inputs = [fileOf([{ prompt: reference.prompt, response: reference.response }])];
    await score({ inputs, model: source, policy: source, head, out }, recorder());
    const [{ merci }] = linesOf(out);
    const expected = [reference.log_probs.data, reference.entropies.data];
    expect(worstError([merci.log_probs, merci.entropies], expected)).toBeLessThan(1e-4);
  });
}
