import { range } from "d3-array";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { stepsOf, treesOf } from "../../src/model/forward/plan";
import { openSampler } from "../../src/model/sampler";
import { recorder, tiny } from "../support/files";
import { branchingSequences, readAll, statesOf, worstError } from "../support/reference";

const open = (name) => openCheckpoint(tiny(name), recorder());
const LAYER_BY_LAYER = { memory: 1e-9 };

describe.each([
  ["qwen3", 400],
  ["mistral", 400],
  ["gpt2", 100],
])("the prefix tree of %s", (name, longest) => {
  const sequences = branchingSequences(longest);

  it("gives each sequence the states that it has alone, and the same ones layer by layer", async () => {
    const checkpoint = await open(name);
    const together = await readAll(checkpoint, sequences);
    const decoder = await Decoder.load(checkpoint);
    for (const [index, { promptIds, ids }] of sequences.entries()) {
      expect(worstError(together[index], await statesOf(decoder, promptIds, ids))).toBeLessThan(1e-4);
    }
    await decoder.release();

    const reporter = recorder();
    expect(await readAll(checkpoint, sequences, LAYER_BY_LAYER, { reporter })).toEqual(together);
    expect(reporter.stages[0].stage).toContain("layer by layer");
  });
});

it("gives a resumed job exactly the numbers of a whole one", async () => {
  const [checkpoint, sequences] = [await open("qwen2"), branchingSequences(400)];
  const whole = await readAll(checkpoint, sequences);
  for (const left of [1, 4, 7]) {
    const resumed = await readAll(checkpoint, sequences, {}, { isDone: (one) => one !== sequences[left] });
    expect(resumed.flat()).toEqual(whole[left]);
  }
});

it("computes each distinct prefix once", () => {
  const ids = fc.array(fc.nat(1), { maxLength: 9 });
  fc.assert(
    fc.property(fc.array(fc.record({ promptIds: ids, ids })), (sequences) => {
      const texts = sequences.map(({ promptIds, ids }) => [...promptIds, ...ids].join(""));
      const prefixes = new Set(texts.flatMap((text) => range(text.length).map((end) => text.slice(0, end + 1))));
      const steps = [...treesOf(sequences)].flatMap((tree) => stepsOf(tree, { heads: 4 }, () => true));
      expect(steps.flatMap((step) => step.ids)).toHaveLength(prefixes.size);
    }),
  );
});

it("samples an answer in a batch that shrinks as it does alone, and never layer by layer", async () => {
  const checkpoint = await open("mistral");
  const sampler = await openSampler(checkpoint, {}, recorder());
  const options = { temperature: 1, topP: 1, maxTokens: 40, stopIds: new Set(range(12).map((id) => 20 * id)) };
  const sample = (seeds) =>
    sampler.sample(
      [5, 6, 7],
      seeds.map((seed) => seededRandom(seed)),
      options,
    );
  const batch = await sample(range(20));
  expect(new Set(batch.map(({ ids }) => ids.length)).size).toBeGreaterThan(5);
  for (const seed of [0, 7, 15, 19]) expect(await sample([seed])).toEqual([batch[seed]]);
  await sampler.release();
  await expect(openSampler(checkpoint, LAYER_BY_LAYER, recorder())).rejects.toThrow("needs all of it in memory");
});
