import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { Visits } from "../../src/counters/fourier/visits";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { seenBefore } from "../../src/jobs/seen-before";
import { mean } from "../../src/merci/statistics";
import { identity } from "../../src/tensor/tensor";
import { fileOf, fixture, fresh, linesOf, recorder, tiny } from "../support/files";
import { traceFor } from "../support/made-up";

const model = tiny("qwen2");
const some = (name, fields) => [1, 2, 3].map((number) => traceFor(`${name}${number}`, fields));

async function fitted(rows, request = { model, features: 2048 }, reporter = recorder()) {
  const out = fresh("head.safetensors");
  await fit({ inputs: [fileOf(rows)], out, ...request }, reporter);
  return out;
}
async function scored(rows, request, reporter = recorder()) {
  const out = request.out ?? fresh();
  await score({ inputs: [fileOf(rows)], out, ...request }, reporter);
  return linesOf(out);
}
const meanU = (lines) => mean(lines.flatMap((line) => line.inverse_counts));
const head = await fitted([...some("a"), ...some("x"), ...some("y")]);

describe("fit --from", () => {
  it("adds visits with new coins, and leaves the earlier head alone", async () => {
    const [before, reporter] = [readFileSync(head), recorder()];
    const again = await fitted(some("a"), { from: head }, reporter);
    const third = await fitted([...some("a"), ...some("b")], { from: again });
    const ratio = async (name, later) =>
      meanU(await scored(some(name), { head: later })) / meanU(await scored(some(name), { head }));
    // The same coins again would raise u instead.
    expect(await ratio("a", again)).toBeCloseTo(2 / 3, 0.8);
    expect(await ratio("a", third)).toBeCloseTo(2 / 4, 0.8);
    expect(await ratio("b", third)).toBeCloseTo(1 / 2, 0.6);
    expect(await ratio("x", again)).toBeCloseTo(1, 0.8);
    expect(readFileSync(head).equals(before)).toBe(true);
    expect(reporter.warnings).toEqual([expect.stringContaining("had counted 3 of these traces already")]);
    expect((await scored([...some("x"), ...some("b")], { head: third })).every(({ merci }) => merci.fitted_on)).toBe(
      true,
    );
  });

  it("refuses what would mix two counts", async () => {
    const alone = await fitted(some("a"), { model, features: 256, alone: true });
    expect(readdirSync(dirname(alone))).toEqual(["head.safetensors"]);
    await expect(fitted(some("b"), { from: alone })).rejects.toThrow("has no");
    copyFileSync(`${head}.sums`, `${alone}.sums`);
    await expect(fitted(some("b"), { from: alone })).rejects.toThrow("belongs to another head");
    await expect(fitted(some("b"), { from: head, model: tiny("llama") })).rejects.toThrow("other weights");
    await expect(fitted(some("b"), { from: fixture("heads", "mlp.safetensors") })).rejects.toThrow(
      "not fitted by Merci Lens",
    );
    await expect(fitted(some("b"), { from: head, out: head, force: true })).rejects.toThrow("is also an input");
  });
});

describe("score --online", () => {
  // Out of order in the file, and the same traces at every step.
  const rows = [10, 2, 9].flatMap((step) => some("b", { step }));
  const at = (lines, wanted) => lines.filter(({ step }) => step === wanted);

  it("scores each step before it counts it", async () => {
    const run = await scored(rows, { head, online: true });
    expect(run.map(({ step, merci }) => [step, merci.origin, merci.head.after_step, merci.fitted_on])).toEqual(
      [
        [10, 9],
        [2, undefined],
        [9, 2],
      ].flatMap(([step, after]) => new Array(3).fill([step, "replayed", after, undefined])),
    );
    const fixed = await scored(some("b"), { head });
    expect(meanU(at(run, 2))).toBeCloseTo(meanU(fixed), 3);
    const continued = await fitted(some("b"), { from: head });
    expect(meanU(at(run, 9))).toBeCloseTo(meanU(await scored(some("b"), { head: continued })), 3);
    expect(meanU(at(run, 10)) / meanU(fixed)).toBeCloseTo(1 / 3, 0.8);
  });

  it("starts from nothing where it has no head", async () => {
    const run = await scored(rows, { model, online: true, features: 2048 });
    expect([2, 9, 10].map((step) => meanU(at(run, step)))).toEqual(
      [1, 1 / 2, 1 / 3].map((u) => expect.closeTo(u, 0.7)),
    );
  });

  it.each([2, 5, 8])("resumes to the same run from trace %i, without reading finished steps again", async (stopAt) => {
    const [out, resumed, whole] = [fresh(), recorder(), recorder()];
    const failing = {
      ...recorder(),
      progress: ({ stage, done }) => expect(stage !== "Scoring" || done < stopAt).toBe(true),
    };
    await expect(scored(rows, { head, online: true, out }, failing)).rejects.toThrow();
    expect(await scored(rows, { head, online: true, out }, resumed)).toEqual(
      await scored(rows, { head, online: true }, whole),
    );
    const tokensRead = ({ stages }) => stages.at(-1).tokens;
    expect(tokensRead(resumed) < tokensRead(whole)).toBe(stopAt > 3);
    expect(readdirSync(dirname(out))).toEqual(["file"]);
  });

  it("needs steps, and all of each", async () => {
    await expect(scored(some("b"), { head, online: true })).rejects.toThrow("has no step");
    await expect(scored(rows, { head, online: true, shard: { index: 1, of: 2 } })).rejects.toThrow(
      "cannot take --shard",
    );
  });
});

it("scores a step from a training folder with the last head saved before it", async () => {
  const [folder, later] = [fresh(), await fitted(some("b"), { from: head })];
  mkdirSync(join(folder, "checkpoint-5"), { recursive: true });
  copyFileSync(head, join(folder, "start.head.safetensors"));
  copyFileSync(later, join(folder, "checkpoint-5", "merci.head.safetensors"));
  const rows = [5, 6].map((step) => traceFor("b1", { step }));
  const run = await scored(rows, { head: folder });
  expect(run.map(({ merci }) => [merci.head.name, merci.head.after_step])).toEqual([
    ["start.head.safetensors", 0],
    ["checkpoint-5/merci.head.safetensors", 5],
  ]);
  expect(run[0].inverse_counts).toEqual((await scored(rows, { head }))[0].inverse_counts);
  expect(run[1].inverse_counts).toEqual((await scored(rows, { head: later }))[1].inverse_counts);
  rmSync(join(folder, "start.head.safetensors"));
  await expect(scored(rows, { head: folder })).rejects.toThrow("step 5 comes before the first of those checkpoints");
});

describe("seen before", () => {
  it("finds the very state, with its text, over several fits", async () => {
    const later = await fitted([...some("b"), traceFor("a2")], { from: head });
    const changed = { ...traceFor("a2"), response: `${traceFor("a2").response} new` };
    const [seen, added] = await scored([changed, traceFor("b1")], { head: later });
    const { neighbours, count, share } = await seenBefore(
      { head: later, trace: seen, tokens: { start: 20, end: 21 } },
      recorder(),
    );
    expect(neighbours[0]).toMatchObject({
      group: "a2",
      token: 20,
      times: 2,
      isSameTrace: false,
      similarity: expect.closeTo(1, 3),
    });
    expect(neighbours[0].pieces.join("")).toBe(traceFor("a2").response);
    expect(neighbours.map(({ counts }) => counts)).toEqual(
      neighbours.map(({ counts }) => counts).sort((a, b) => b - a),
    );
    expect([Math.floor(count + 0.01), share]).toEqual([2, 1]);
    const other = await seenBefore({ head: later, trace: added, tokens: { start: 3, end: 4 } }, recorder());
    expect(other.neighbours[0]).toMatchObject({ group: "b1", token: 3, isSameTrace: true });
  });

  it("says so where the states were not kept", async () => {
    const alone = await fitted(some("a"), { model, features: 256, alone: true });
    expect(existsSync(`${alone}.visits`)).toBe(false);
    await expect(
      seenBefore({ head: alone, trace: traceFor("a1"), tokens: { start: 0, end: 1 } }, recorder()),
    ).rejects.toThrow("are not stored");
  });

  it("keeps an even sample within its bound, whatever the order", async () => {
    const keptOf = async (numbers) => {
      const visits = new Visits({ mean: { data: new Float32Array(64), dims: [64] }, whitening: identity(64) }, 0, 8000);
      for (const number of numbers) {
        const trace = {
          fingerprint: String(number),
          place: "",
          group: "",
          prompt: "",
          promptIds: [],
          ids: [1],
          pieces: ["a"],
          counted: [true],
          times: 1,
        };
        await visits.add(trace, async () => [{ data: new Float32Array(64).fill(1), dims: [1, 64] }]);
      }
      expect(visits.share).toBe(0.1);
      return visits.traces.map(({ fingerprint }) => Number(fingerprint)).sort((a, b) => a - b);
    };
    const numbers = [...new Array(1000).keys()];
    const kept = await keptOf(numbers);
    expect(await keptOf(numbers.toReversed())).toEqual(kept);
    expect(Math.abs(mean(kept) - 500)).toBeLessThan(100);
  });
});
