import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { seenBefore } from "../../src/jobs/seen-before";
import { mean } from "../../src/method/statistics";
import { fileOf, fixture, fresh, linesOf, recorder, tiny } from "../support/files";
import { traceFor } from "../support/made-up";

const model = tiny("qwen2");
const some = (name, fields) => [1, 2, 3].map((number) => traceFor(`${name}${number}`, fields));

async function fitted(rows, request = { model }, reporter = recorder()) {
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
const meanCount = (lines) => mean(lines.flatMap((line) => line.inverse_counts.map((u) => 1 / u - 1)));
const head = await fitted([...some("a"), ...some("x"), ...some("y")]);

describe("fit --from", () => {
  it("adds visits, and leaves the earlier head alone", async () => {
    const [before, reporter] = [readFileSync(head), recorder()];
    const again = await fitted(some("a"), { from: head }, reporter);
    const third = await fitted([...some("a"), ...some("b")], { from: again });
    const added = async (name, later) =>
      meanCount(await scored(some(name), { head: later })) - meanCount(await scored(some(name), { head }));
    expect(await added("a", again)).toBeCloseTo(1, 0.3);
    expect(await added("a", third)).toBeCloseTo(2, 0);
    expect(await added("b", third)).toBeCloseTo(1, 0.3);
    expect(await added("x", again)).toBeCloseTo(0, 0.6);
    expect(readFileSync(head).equals(before)).toBe(true);
    expect(reporter.warnings).toEqual([expect.stringContaining("had counted 3 of these traces already")]);
    expect((await scored([...some("x"), ...some("b")], { head: third })).every(({ merci }) => merci.fitted_on)).toBe(
      true,
    );
  });

  it("refuses what would mix two counts", async () => {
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
    expect(meanCount(at(run, 10)) - meanCount(fixed)).toBeCloseTo(2, 0);
  });

  it("starts from nothing where it has no head", async () => {
    const run = await scored(rows, { model, online: true });
    expect([2, 9, 10].map((step) => meanCount(at(run, step)))).toEqual([0, 1, 2].map((n) => expect.closeTo(n, 0.3)));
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
    expect(readdirSync(dirname(out))).toEqual(["file", "file.head.safetensors"]);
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
    const { neighbours, share } = await seenBefore(
      { head: later, trace: seen, tokens: { start: 20, end: 21 } },
      recorder(),
    );
    expect(neighbours[0]).toMatchObject({ group: "a2", isSameTrace: false, similarity: expect.closeTo(1, 1) });
    expect(traceFor("a2").response).toContain(neighbours[0].pieces.join("").replaceAll("…", ""));
    expect(share).toBe(1);
    const other = await seenBefore({ head: later, trace: added, tokens: { start: 3, end: 4 } }, recorder());
    expect(other.neighbours[0]).toMatchObject({ group: "b1", isSameTrace: true });
  });

  const fourier = fixture("heads", "fourier-audit", "seen.head.safetensors");

  it("finds the very state among the visits beside a fourier head", async () => {
    // That head has counted this trace four times.
    const changed = { ...traceFor(1), response: `${traceFor(1).response} new` };
    const [seen, same] = await scored([changed, traceFor(2)], { head: fourier, model });
    const ask = (trace, start) =>
      seenBefore({ head: fourier, model, trace, tokens: { start, end: start + 1 } }, recorder());
    const { neighbours, count, share } = await ask(seen, 20);
    expect(neighbours[0]).toMatchObject({
      group: "1",
      token: 20,
      times: 4,
      isSameTrace: false,
      similarity: expect.closeTo(1, 3),
    });
    expect(neighbours[0].pieces.join("")).toBe(traceFor(1).response);
    expect(neighbours.map(({ counts }) => counts)).toEqual(
      neighbours.map(({ counts }) => counts).sort((a, b) => b - a),
    );
    expect([Math.floor(count + 0.01), share]).toEqual([4, 1]);
    expect((await ask(same, 3)).neighbours[0]).toMatchObject({ group: "2", token: 3, isSameTrace: true });
  });

  it("says so where a fourier head's visits are missing, damaged or another head's", async () => {
    const alone = fresh("head.safetensors");
    copyFileSync(fourier, alone);
    const ask = () => seenBefore({ head: alone, model, trace: traceFor(1), tokens: { start: 0, end: 1 } }, recorder());
    await expect(ask()).rejects.toThrow("are not stored");
    const bytes = readFileSync(`${fourier}.visits`);
    writeFileSync(`${alone}.visits`, bytes.fill(0, bytes.length >> 1, (bytes.length >> 1) + 512));
    await expect(ask()).rejects.toThrow("does not match its checksum");
    copyFileSync(fixture("version-1", "counting", "head.safetensors.visits"), `${alone}.visits`);
    await expect(ask()).rejects.toThrow("belongs to another head");
  });
});
