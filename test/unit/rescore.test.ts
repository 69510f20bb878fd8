import { copyFileSync, cpSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { findHead } from "../../src/counters/identity";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { draftOf } from "../../src/features/trace/draft";
import { fileOf, fixture, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";
import { measured } from "../support/lab";

const scorerChoice = { model: tiny("qwen2"), head: fixture("heads", "mlp.safetensors"), activation: "gelu" };

async function fromScratch(trace) {
  const out = fresh();
  await score({ ...scorerChoice, inputs: [fileOf([trace])], out }, recorder());
  return linesOf(out)[0];
}

const closeTo = ({ inverse_counts: counts }) => counts.map((u) => expect.closeTo(u, 4));

it.each([{}, { memory: 1e-9 }])(
  "reads only from the first changed token, and gives what scoring gives, with %j",
  async (options) => {
    const edits = [
      ["p", "qzqzqzqzqz", 10],
      ["p", "qzqzqzwwqz", 4],
      ["p", "qzqz", 0],
      ["p", "qzqzww", 2],
      ["other", "qzqzww", 6],
    ];
    for (const [prompt, response, expected] of edits) {
      const trace = { group: "g", prompt, response };
      const { line, computed } = await rescore({ ...scorerChoice, ...options, trace }, recorder());
      expect(computed).toBe(expected);
      expect(line.inverse_counts).toEqual(closeTo(await fromScratch(trace)));
    }
  },
);

it("reads the whole text again on an ONNX export", async () => {
  const model = variantOf("qwen2");
  rmSync(join(model, "model.safetensors"));
  cpSync(tiny("qwen2-onnx"), model, { recursive: true });
  for (const response of ["qzqz", "qzqzww"]) {
    const trace = { group: "g", prompt: "p", response };
    const { line, computed } = await rescore({ ...scorerChoice, model, trace }, recorder());
    expect([computed, line.merci.precision]).toEqual([response.length, "as exported"]);
    expect(line.inverse_counts).toEqual(closeTo(await fromScratch(trace)));
  }
});

it("notices another precision, and a head that was replaced", async () => {
  const request = { ...scorerChoice, head: fresh("head.safetensors"), trace: { group: "g", response: "qzqz" } };
  const headOfRescoring = async (changes = {}) =>
    (await rescore({ ...request, ...changes }, recorder())).line.merci.head;
  copyFileSync(scorerChoice.head, request.head);
  const before = await headOfRescoring();
  copyFileSync(fixture("heads", "linear.safetensors"), request.head);
  utimesSync(request.head, 1, 1);
  expect((await headOfRescoring()).fingerprint).not.toBe(before.fingerprint);
  await expect(headOfRescoring({ precision: "fp16" })).rejects.toThrow("fp16 is for GPUs");
});

it("finds a run's head and its activation again, and no other", async () => {
  const { fingerprint } = (await fromScratch({ response: "a" })).merci.head;
  const linear = fixture("heads", "linear.safetensors");
  expect(findHead([fresh(), linear, scorerChoice.head], { fingerprint })).toEqual({
    head: scorerChoice.head,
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
  const { line } = await rescore({ ...scorerChoice, trace: draftOf("kqqZXKZXwk", original) }, recorder());
  expect(line.tokens.filter((_, token) => line.inverse_counts[token] === null).join("")).toBe("ZXKZX");
});
