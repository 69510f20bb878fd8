import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { isTorchFile, loadTorchFile, PickledObject, TorchTensor } from "../../src/common/torch/load";
import { Unpickler } from "../../src/common/torch/pickle";
import { fileOf, fixture } from "../support/files";

describe.each(["values.pt", "values-protocol-5.pt", "values-legacy.pt"])("%s, from torch.save", (name) => {
  const path = fixture("formats", name);
  const contents = (tensor) => [tensor.shape, [...tensor.values()]];

  it("follows strides and offsets into a shared storage", async () => {
    const { views } = await loadTorchFile(path);
    expect(Object.keys(views)).toEqual(["whole", "turned", "corner", "spread"]);
    expect(views.turned.shape).toEqual([4, 3]);
    expect([...views.turned.values()]).toEqual([0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]);
    expect([...views.corner.values()]).toEqual([6, 7, 10, 11]);
    expect([...views.spread.values()]).toEqual([0, 1, 0, 1]);
  });

  it("reads every precision, and integers exactly", async () => {
    const { types, ids } = await loadTorchFile(path);
    expect(types.map(({ dtype }) => dtype)).toEqual(["float64", "float16", "bfloat16", "float32"]);
    for (const tensor of types) expect(contents(tensor)).toEqual([[4], [1.5, -0.25, 2 ** -20, Infinity]]);
    expect([...ids.exactValues()]).toEqual([2 ** 24 + 1, -100, 2 ** 40]);
  });

  it("reads Python's values, and leaves classes inert", async () => {
    const value = await loadTorchFile(path);
    const bytes = Buffer.from([0, 255]);
    expect(value.plain).toEqual([null, true, -5, -(2 ** 40), 2n ** 70n, 0.5, "é 🎉", bytes, [7], 0.25, -3]);
    expect([value.polluted, value["__proto__"].polluted]).toEqual([undefined, true]);
    expect(Object.keys(value.state)).toEqual(["weight", "bias"]);
    expect(value.state.weight).toBeInstanceOf(TorchTensor);
    expect(value.args).toBeInstanceOf(PickledObject);
    expect(value.args).toMatchObject({ name: "argparse.Namespace", state: { rate: 0.1 } });
  });

  it("says so when it is cut short", async () => {
    const cut = fileOf(readFileSync(path).subarray(0, -9), name);
    expect(isTorchFile(cut)).toBe(true);
    await expect(loadTorchFile(cut)).rejects.toThrow(/cannot be read as a PyTorch file: .*cut short/);
  });
});

describe("a pickle", () => {
  /** A file in the old layout, with these opcodes for its value. */
  const holding = (opcodes) =>
    fileOf(
      Buffer.from(`\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.\x80\x02M\xe9\x03.\x80\x02}.${opcodes}.].`, "latin1"),
      "value.pt",
    );

  it("keeps a whole module's parameters", async () => {
    const { module } = await loadTorchFile(fixture("formats", "values.pt"));
    expect(module.name).toBe("torch.nn.modules.linear.Linear");
    expect([...module.state._parameters.weight.values()]).toEqual([1, 2]);
  });

  it("has its calls described, and not made", async () => {
    const value = await loadTorchFile(holding("cbuiltins\nprint\nU\x02hi\x85R"));
    expect(value).toMatchObject({ name: "builtins.print", args: ["hi"] });
  });

  it.each([
    ["holds itself", "]q\x00h\x00a"],
    ["nested over 200 deep", `]${"\x85".repeat(100_000)}`],
    ["repeats its values", `]q\x00${"h\x00\x86q\x00".repeat(60)}`],
    ["cut short", "X\xff\xff\xff\x7f"],
    ["damaged", "h\x07"],
  ])("is refused if it is %s", async (cause, opcodes) => {
    await expect(loadTorchFile(holding(opcodes))).rejects.toThrow(cause);
  });

  it("is told from other files by its content", () => {
    expect([fileOf("{}", "head.pt"), fixture("formats"), fixture("none")].map(isTorchFile)).toEqual([
      false,
      false,
      false,
    ]);
  });
});

it("reads an integer of more than 255 bytes", () => {
  // pickle.dumps(-(2**2400), 2)
  const pickle = Buffer.from(`80028b2d010000${"00".repeat(300)}ff2e`, "hex");
  expect(new Unpickler(pickle, () => null).next()).toBe(-(2n ** 2400n));
});
