import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { findHead } from "../../src/counters/identity";
import { openHead } from "../../src/counters/open";
import { score } from "../../src/jobs/score";
import { inverseCount } from "../../src/method/inverse-count";
import { encodeSafetensors, openSafetensors, readTensor } from "../../src/model/tensor/safetensors";
import { allRows } from "../../src/model/tensor/tensor";
import { fileOf, fixture, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";
import { referenceOf } from "../support/reference";

const form = (name) => fixture("heads", "forms", name);
const tensorsOf = (path) =>
  Object.fromEntries([...openSafetensors(path).tensors].map(([name, t]) => [name, readTensor(t)]));
const outputs = tensorsOf(form("outputs.safetensors"));
const reference = referenceOf("qwen2");

async function expectOutputs(choice, expected) {
  const counter = await (await openHead(choice)).load();
  const { u } = await counter.measure({ chunks: [reference.hidden] }, {});
  expect(u.map(Math.sqrt)).toEqual(allRows(expected).map((coins) => expect.closeTo(Math.sqrt(inverseCount(coins)), 5)));
}

it.each([
  ["linear.pt", {}],
  ["strided.pt", {}],
  ...["mlp.bin", "legacy.pt", "parameters.pt", "checkpoint.pt", "bf16.pt"].map((name) => [
    name,
    { activation: "relu" },
  ]),
  ["square.safetensors", { activation: "tanh", layers: ["up", "down"] }],
  ...["rows.onnx", "batches.onnx", "fixed.onnx"].map((name) => [name, {}]),
])("gives PyTorch's √u within 1e-5 from %s", (name, wiring) =>
  expectOutputs({ head: form(name), ...wiring }, outputs[name]),
);

describe("a whole CFN checkpoint", () => {
  function withHead(rename) {
    const folder = variantOf("qwen2");
    const backbone = Object.entries(tensorsOf(join(folder, "model.safetensors"))).map(([name, t]) => [rename(name), t]);
    const tensors = { ...Object.fromEntries(backbone), ...tensorsOf(form("score.safetensors")) };
    writeFileSync(join(folder, "model.safetensors"), Buffer.concat(encodeSafetensors(tensors, {})));
    return folder;
  }
  function besideHead() {
    const folder = variantOf("qwen2");
    copyFileSync(form("score.safetensors"), join(folder, "cfn_head.safetensors"));
    return folder;
  }

  it.each([
    ["among its weights", () => withHead((name) => name)],
    ["beside a wrapped backbone", () => withHead((name) => `backbone.${name}`)],
    ["in a file of its own", besideHead],
  ])("needs no --model with the head %s", async (_, make) => {
    const [head, out] = [make(), fresh()];
    await expectOutputs({ head }, outputs.whole);
    await score(
      { inputs: [fileOf([{ prompt: reference.prompt, response: reference.response }])], head, out },
      recorder(),
    );
    const [{ inverse_counts: counts, merci }] = linesOf(out);
    expect(counts).toEqual(allRows(outputs.whole).map((coins) => expect.closeTo(inverseCount(coins), 5)));
    expect(findHead([tiny("qwen2"), head], merci.head)).toEqual({ head });
  });

  it("is refused with no head, or with two", async () => {
    await expect(openHead({ head: tiny("qwen2") })).rejects.toThrow("holds no head");
    const folder = besideHead();
    copyFileSync(form("linear.pt"), join(folder, "head.pt"));
    await expect(openHead({ head: folder })).rejects.toThrow("several heads (cfn_head.safetensors, head.pt)");
  });
});

describe("what cannot be known", () => {
  const square = { head: form("square.safetensors"), activation: "tanh" };

  it("is asked for", async () => {
    await expect(openHead({ head: form("mlp.bin") })).rejects.toMatchObject({ kind: "needs-activation" });
    await expect(openHead(square)).rejects.toMatchObject({ kind: "needs-layers", choices: ["down", "up"] });
    await expect(openHead({ ...square, layers: ["up"] })).rejects.toThrow("must name each layer");
    await expect(openHead({ head: form("mlp.bin"), activation: "relu", layers: ["2", "0"] })).rejects.toThrow(
      "do not fit",
    );
  });

  it("is part of the head's identity", async () => {
    const identityOf = async (layers) => (await openHead({ ...square, layers })).identity;
    const [one, other] = [await identityOf(["up", "down"]), await identityOf(["down", "up"])];
    expect(one.fingerprint).not.toBe(other.fingerprint);
    expect(findHead([square.head], other)).toEqual({ ...square, layers: ["down", "up"] });
  });
});

it.each([
  ["holds a whole pickled torch.nn.modules.linear.Linear", () => form("module.pt")],
  ["several state dicts (head, prior)", () => form("two.pt")],
  ["is not an ONNX model", () => fileOf(readFileSync(form("fixed.onnx")).subarray(0, 3000), "head.onnx")],
  ["rows.onnx.data", () => fileOf(readFileSync(form("rows.onnx")), "rows.onnx")],
  ["no config.json", () => ((path) => (mkdirSync(path), path))(fresh())],
])("refuses: %s", (message, head) => expect(openHead({ head: head() })).rejects.toThrow(message));

it("refuses a head of another width with both numbers, in every form", async () => {
  const model = variantOf("qwen2", { hidden_size: 64 });
  for (const name of ["linear.pt", "rows.onnx", "score.safetensors"]) {
    const out = fresh();
    const scoring = score({ inputs: [fileOf([{ response: "a" }])], model, head: form(name), out }, recorder());
    await expect(scoring).rejects.toThrow(/states 32 wide.* are 64 wide/);
  }
});
