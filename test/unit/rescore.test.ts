import { expect, it } from "vitest";
import { findHead } from "../../src/cfn/identity";
import { rescore } from "../../src/engine/rescore";
import { score } from "../../src/engine/score";
import { draftOf } from "../../src/views/draft";
import { fileOf, fixture, fresh, linesOf, recorder, tiny } from "../support/files";
import { measured } from "../support/lab";

const instruments = { model: tiny("qwen2"), head: fixture("heads", "mlp.safetensors"), activation: "gelu" };

async function fromScratch(trace) {
  const out = fresh();
  await score({ ...instruments, inputs: [fileOf([trace])], out }, recorder());
  return linesOf(out)[0];
}

it("reads only from the first changed token, and gives what scoring from scratch gives", async () => {
  const edits = [
    ["p", "qzqzqzqzqz", 10],
    ["p", "qzqzqzwwqz", 4],
    ["p", "qzqz", 0],
    ["p", "qzqzww", 2],
    ["other", "qzqzww", 6],
  ];
  for (const [prompt, response, expected] of edits) {
    const trace = { group: "g", prompt, response };
    const { line, computed } = await rescore({ ...instruments, trace }, recorder());
    expect(computed).toBe(expected);
    expect(line.inverse_counts).toEqual((await fromScratch(trace)).inverse_counts.map((u) => expect.closeTo(u, 4)));
  }
});

it("finds a run's head and its activation again, and no other", async () => {
  const { fingerprint } = (await fromScratch({ response: "a" })).merci.head;
  const linear = fixture("heads", "linear.safetensors");
  expect(findHead([fresh(), linear, instruments.head], { fingerprint })).toEqual({
    head: instruments.head,
    activation: "gelu",
  });
  expect(findHead([linear], { fingerprint })).toBeUndefined();
});

it("keeps the trainer's mask through edits before it, inside it and after it", async () => {
  const original = measured(
    [
      ["qq", 1],
      ["ZXZX", null],
      ["ww", 1],
    ],
    { group: "g" },
  );
  const { line } = await rescore({ ...instruments, trace: draftOf("kqqZXKZXwk", original) }, recorder());
  expect(line.tokens.filter((_, token) => line.inverse_counts[token] === null).join("")).toBe("ZXKZX");
});
