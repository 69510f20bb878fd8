import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { findHead } from "../../src/counters/identity";
import { headLeftBy } from "../../src/counters/source";
import { fit } from "../../src/jobs/fit";
import { merge } from "../../src/jobs/merge";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { seenBefore } from "../../src/jobs/seen-before";
import { known, mean, sum } from "../../src/method/statistics";
import { openSafetensors } from "../../src/model/tensor/safetensors";
import { fileOf, fixture, fresh, linesOf, merciLens, parseLines, recorder, tiny } from "../support/files";
import { gibberish, traceFor } from "../support/made-up";

const model = tiny("qwen2");
const many = (name, count, fields) => Array.from({ length: count }, (_, at) => traceFor(`${name}${at}`, fields, 60));
const copies = (trace, times) => new Array(times).fill(trace);

async function fitted(rows, request = { model }) {
  const out = fresh("head.safetensors");
  await fit({ inputs: [fileOf(rows)], out, ...request }, recorder());
  return out;
}
async function scored(rows, { out = fresh(), ...request }, reporter = recorder()) {
  await score({ inputs: [fileOf(rows)], out, ...request }, reporter);
  return linesOf(out);
}
const countOf = (line) => mean(known(line.inverse_counts).map((u) => 1 / u - 1));
const countUnder = async (head, trace) => countOf((await scored([trace], { head }))[0]);
const metadataOf = (head) => JSON.parse(openSafetensors(head).metadata.merci);
const closeTo = (lines, digits = 4) => lines.map((line) => line.inverse_counts.map((u) => expect.closeTo(u, digits)));

const background = many("background", 16);
const base = await fitted(background);
const probe = traceFor("probe", {}, 60);
const before = await countUnder(base, probe);

describe("a kernel head", () => {
  it("is the default, in one file of format 2", () => {
    expect([readdirSync(dirname(base)), metadataOf(base)]).toMatchObject([
      ["head.safetensors"],
      { version: 2, recipe: "kernel" },
    ]);
  });

  it.each([1, 4, 16])("counts %i exact revisits as about that many", async (times) => {
    const added = (await countUnder(await fitted(copies(probe, times), { from: base }), probe)) - before;
    expect(added / times).toBeGreaterThan(0.9);
    expect(added / times).toBeLessThan(1.3);
  });

  it("gives the same u with any seed while the visits fit", async () => {
    const other = await fitted(background, { model, seed: 7 });
    expect((await scored([probe], { head: other })).map((line) => line.inverse_counts)).toEqual(
      closeTo(await scored([probe], { head: base })),
    );
  });

  it("stores no more than its capacity, and keeps the count of what it joins", async () => {
    const rows = [...many("more", 60), ...copies(probe, 8)];
    const [whole, thin] = [await fitted(rows, { from: base }), await fitted(rows, { from: base, capacity: 500 })];
    expect(openSafetensors(thin).tensors.get("masses").shape).toEqual([500]);
    expect((await countUnder(thin, probe)) / (await countUnder(whole, probe))).toBeCloseTo(1, 0.4);
  });

  it("halves a visit after its half-life", async () => {
    const early = await fitted(copies({ ...probe, step: 2 }, 8), { from: base, halfLife: 3 });
    const late = await fitted([{ prompt: "p", response: "a", step: 8 }], { from: early });
    expect((await countUnder(late, probe)) / (await countUnder(early, probe))).toBeCloseTo(1 / 4, 1.5);
  });

  it("merges to the count of all the parts, with their common start once", async () => {
    const [first, second, out] = [copies(probe, 3), many("second", 4), fresh()];
    await merge({ heads: [await fitted(first, { from: base }), await fitted(second, { from: base })], out });
    const together = await fitted([...first, ...second], { from: base });
    const asked = [probe, second[0], background[0]];
    expect((await scored(asked, { head: out })).map((line) => line.inverse_counts)).toEqual(
      closeTo(await scored(asked, { head: together })),
    );
    await expect(merge({ heads: [base, await fitted(second)], out: fresh() })).rejects.toThrow(
      "set up on different traces",
    );
    await expect(merge({ heads: [base, fixture("version-1", "head.safetensors")], out: fresh() })).rejects.toThrow(
      "cannot be merged",
    );
  });

  describe("merged with one that has some of the same traces", () => {
    const [first, both, second] = ["first", "both", "second"].map((name) => many(name, 4, { step: 2 }));
    async function merged(parts, request = {}) {
      const [heads, out] = [[], fresh()];
      for (const rows of parts) heads.push(await fitted(rows, { from: base, ...request }));
      return { ...(await merge({ heads, out, capacity: 10_000 })), out };
    }

    it.each([{}, { alone: true }, { halfLife: 2 }])("counts them once, with %o", async (request) => {
      const later = many("later", 2, { step: 4 });
      const parts = [
        [...first, ...both],
        [...both, ...second, ...later],
      ];
      const { out, shared } = await merged(parts, request);
      const together = await fitted([...first, ...parts[1]], { from: base, ...request });
      expect([shared, metadataOf(out).fit]).toEqual([4, metadataOf(together).fit]);
      const asked = [first[0], both[0], second[0]];
      expect((await scored(asked, { head: out })).map((line) => line.inverse_counts)).toEqual(
        closeTo(await scored(asked, { head: together }), 3),
      );
    });

    it("still counts equal responses within a step, and at another step", async () => {
      const at = (step, times) => copies({ ...probe, step }, times);
      const { out } = await merged([at(1, 2), [...at(1, 3), ...at(2, 1)]]);
      const together = await fitted([...at(1, 3), ...at(2, 1)], { from: base });
      expect(metadataOf(out).fit).toEqual(metadataOf(together).fit);
      expect(await countUnder(out, probe)).toBeCloseTo(await countUnder(together, probe), 3);
    });

    it("counts them about once where the heads have joined their visits", async () => {
      const shared = many("shared", 40, { step: 2 });
      const { visits } = await merged(
        [
          [...first, ...shared],
          [...shared, ...second],
        ],
        { capacity: 1000 },
      );
      const together = await fitted([...first, ...shared, ...second], { from: base });
      expect(visits / metadataOf(together).fit.visits).toBeCloseTo(1, 1);
    });
  });

  it("lists the visits that make up a count, largest first", async () => {
    const echo = { ...probe, group: "echo", step: 12, response: `${probe.response} more` };
    const head = await fitted(copies(echo, 5), { from: base });
    const [line] = await scored([probe], { head });
    const { count, neighbours } = await seenBefore({ head, trace: line, tokens: { start: 30, end: 40 } }, recorder());
    expect(count).toBeCloseTo(countOf({ inverse_counts: line.inverse_counts.slice(30, 40) }), 3);
    expect(neighbours[0]).toMatchObject({ group: "echo", step: 12, prompt: probe.prompt.trim(), times: 5 });
    expect(neighbours[0].pieces.join("")).toContain(probe.response.slice(25, 35));
    const shares = neighbours.map(({ counts }) => counts);
    expect([shares, sum(shares) <= count + 1e-6]).toEqual([shares.toSorted((a, b) => b - a), true]);
    const [{ why }] = parseLines(merciLens("explain", fileOf([line]), "--json", "--why").stdout);
    expect(why.join(" ")).toMatch(
      /Text like “.+” was seen about \d+ times before\. The closest text that the head has counted is “.+” \(group echo, step 12\)/,
    );
  });

  it("keeps no text with --alone", async () => {
    const head = await fitted([{ ...probe, group: "SECRET" }, ...background], { model, alone: true });
    expect(["SECRET", probe.response.slice(5, 20)].filter((text) => readFileSync(head).includes(text))).toEqual([]);
  });
});

describe("score with no head", () => {
  const group = (name, step, size = 4) => many(name, size, { group: name, prompt: name, step });
  const first = [...group("a", 1), ...group("b", 1), ...group("c", 1)];
  const rows = [...first, ...copies({ ...first[0], step: 2 }, 2), ...group("d", 2), { ...first[0], step: 3 }];

  it("counts a trace against the others of a first step, and never against itself", async () => {
    const out = fresh();
    const [own] = await scored(first, { model, out });
    expect(own.merci).toMatchObject({ origin: "replayed", head: { recipe: "kernel", coins: 0, leaves_out: true } });
    const withItself = await countUnder(headLeftBy(out), first[0]);
    const itself = (await countUnder(await fitted([first[0]], { from: headLeftBy(out) }), first[0])) - withItself;
    expect(countOf(own)).toBeCloseTo(withItself - itself, 2);
  });

  it("counts an exact copy as another trace", async () => {
    const run = await scored([...first, first[0]], { model });
    expect(run.at(-1).inverse_counts).toEqual(run[0].inverse_counts);
    expect(countOf(run[0]) - countOf(run[1])).toBeGreaterThan(0.7);
  });

  it("counts each later step against the earlier ones alone", async () => {
    const out = fresh();
    const [start, run] = [await scored(first, { model, out }), await scored(rows, { model })];
    expect(run.slice(0, first.length)).toEqual(start);
    const second = run.filter(({ step }) => step === 2);
    expect(second.map((line) => line.inverse_counts)).toEqual(closeTo(await scored(second, { head: headLeftBy(out) })));
    expect((countOf(run.at(-1)) - countOf(second[0])) / 2).toBeGreaterThan(0.9);
  });

  it.each([
    ["Reading the traces to count against", 5],
    ["Counting visits", 0],
    ["Scoring", 4],
    ["Scoring", 14],
    ["Scoring", 19],
  ])("resumes to the same run and head from %s, %i", async (stopIn, stopAt) => {
    const [inputs, out, whole] = [[fileOf(rows)], fresh(), fresh()];
    const request = { inputs, model, policy: model, capacity: 600 };
    const failing = {
      ...recorder(),
      progress: ({ stage, done }) => expect(stage !== stopIn || done < stopAt).toBe(true),
    };
    await expect(score({ ...request, out }, failing)).rejects.toThrow();
    await score({ ...request, out }, recorder());
    await score({ ...request, out: whole }, recorder());
    expect(linesOf(out)).toEqual(linesOf(whole));
    expect(readFileSync(headLeftBy(out)).equals(readFileSync(headLeftBy(whole)))).toBe(true);
    expect(readdirSync(dirname(out))).toEqual(["file", "file.head.safetensors"]);
  });

  it("leaves a head that rescores an edit, and tells its sources, as its step was counted", async () => {
    const out = fresh();
    const run = await scored(rows, { model, out });
    for (const trace of [run[0], run[first.length]]) {
      const choice = findHead([headLeftBy(out)], trace.merci.head);
      const edit = { group: trace.group, prompt: trace.prompt, response: trace.response + gibberish(10, "edit") };
      const { line } = await rescore({ ...choice, trace: edit, editOf: trace }, recorder());
      expect([line.inverse_counts.slice(0, trace.tokens.length)]).toEqual(closeTo([trace], 3));
      const { count, neighbours } = await seenBefore(
        { ...choice, trace, tokens: { start: 0, end: trace.tokens.length } },
        recorder(),
      );
      expect([count, neighbours.filter(({ step }) => step > 1)]).toEqual([expect.closeTo(countOf(trace), 2), []]);
    }
  });

  it("skips masked text, which then adds to no count", async () => {
    const masked = {
      ...probe,
      response: "qz".repeat(30),
      step: 1,
      response_mask: [...new Array(30).fill(1), ...new Array(30).fill(0)],
    };
    const out = fresh();
    const run = await scored([...first, masked], { model, out });
    expect(run.at(-1).inverse_counts.map((u) => Number(u !== null))).toEqual(masked.response_mask);
    expect(metadataOf(headLeftBy(out)).fit.visits).toBe(sum(run.slice(0, -1).map(({ tokens }) => tokens.length)) + 30);
  });

  it("says so where one trace has nothing to be counted against", async () => {
    const reporter = recorder();
    expect(new Set((await scored([probe], { model }, reporter))[0].inverse_counts)).toEqual(new Set([1]));
    expect(reporter.warnings).toEqual([expect.stringContaining("no others to be counted against")]);
  });

  it("refuses what would give a wrong count, or replace a head", async () => {
    await expect(scored(rows, {})).rejects.toThrow("Pass --model");
    await expect(scored([...rows, probe], { model })).rejects.toThrow("has no step");
    await expect(scored(rows, { model, shard: { index: 1, of: 2 } })).rejects.toThrow("only its own traces");
    await expect(scored(rows, { head: base, capacity: 100 })).rejects.toThrow("add --online");
    const out = fresh();
    writeFileSync(headLeftBy(out), readFileSync(base));
    await expect(scored(rows, { model, out })).rejects.toThrow("exists already");
    expect(existsSync(out)).toBe(false);
  });
});
