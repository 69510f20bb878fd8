import { expect, it } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { seededRandom } from "../../src/common/random";
import { audit } from "../../src/jobs/audit";
import { fit } from "../../src/jobs/fit";
import { fileOf, fixture, fresh, linesOf, recorder } from "../support/files";
import { canUseModel } from "../support/pretrained";
import { headOf } from "../support/reference";

const model = DEFAULT_MODEL;
const available = await canUseModel(model, "the audit on a pretrained backbone");
// The starts of the traces that scripts/make_heads.py trained its head on, and those between them.
const [seen, unseen] = [0, 1].map((parity) =>
  fileOf(
    linesOf(fixture("sampled.jsonl"))
      .slice(0, 24)
      .filter((_, index) => index % 2 === parity)
      .map(({ group, prompt, response }) => ({ group, prompt, response: response.slice(0, 240) })),
  ),
);

async function kernel() {
  const out = fresh();
  await fit({ inputs: [seen], model, out }, recorder());
  return out;
}

function random() {
  const draw = seededRandom("weights");
  // Scaled so that u is of the right size, and only its order can give it away.
  return headOf({ weight: { data: new Float32Array(20 * 576).map(() => (draw() - 0.5) / 15), dims: [20, 576] } });
}

it.runIf(available).each([
  ["our kernel head", kernel, /counts|ranks/],
  ["a head of random weights", random, /fails/],
  ["a head trained with new coins at every step", () => fixture("heads", "new-coins.safetensors"), /fails/],
])("judges %s", async (_, make, result) => {
  const {
    audit: { verdict, counting },
  } = await audit({ inputs: [seen], unseen: [unseen], model, head: await make(), tokens: 100 }, recorder());
  expect(counting.pairs).toBeGreaterThan(50);
  expect(verdict.result).toMatch(result);
});
