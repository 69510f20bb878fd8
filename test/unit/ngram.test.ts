import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { NO_MODEL } from "../../src/common/wording-only";
import { findHead } from "../../src/counters/identity";
import { keysOf } from "../../src/counters/ngram/sequences";
import { Table } from "../../src/counters/ngram/table";
import { headLeftBy } from "../../src/counters/source";
import { summaryOf } from "../../src/features/trace/seen-before";
import { audit } from "../../src/jobs/audit";
import { clusterCommand } from "../../src/jobs/cluster-command";
import { fit } from "../../src/jobs/fit";
import { merge } from "../../src/jobs/merge";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { scoreTogether } from "../../src/jobs/score-together";
import { seenBefore } from "../../src/jobs/seen-before";
import { mean, sum } from "../../src/method/statistics";
import { openSafetensors } from "../../src/model/tensor/safetensors";
import { splitWords } from "../../src/model/words";
import { fileOf, fixture, fresh, linesOf, merciLens, recorder, tiny } from "../support/files";

vi.mock("onnxruntime-node", () => {
  throw new Error("A count of wording must not load the runtime.");
});

// Written by trainer/tests/make_ngram_vectors.py. The trainer's own tests replay the same file.
const vectors = linesOf(fixture("ngram-vectors.jsonl"));
const runs = vectors.filter(({ traces }) => traces);
const { traces } = runs[0];
const recipe = "ngram";

async function fitted(rows, request = {}) {
  const out = fresh("head.safetensors");
  await fit({ inputs: [fileOf(rows)], out, recipe, ...request }, recorder());
  return out;
}
async function scored(rows, { out = fresh(), ...request } = { recipe }, reporter = recorder()) {
  await score({ inputs: [fileOf(rows)], out, ...request }, reporter);
  return linesOf(out);
}
const near = (values, digits = 6) => values.map((value) => expect.closeTo(value, digits));
const countsOf = (line) => line.inverse_counts.map((u) => (u === null ? null : Math.round(1 / u - 1)));
const one = (response, fields) => ({ group: "g", prompt: "p", response, ...fields });
const whole = (line) => ({ start: 0, end: line.tokens.length });

describe("the Python trainer's test vectors", () => {
  it.each(vectors.filter(({ pieces }) => pieces))("split $name", ({ text, pieces, ids, keys }) => {
    expect([splitWords(text), [...keysOf(ids)], pieces.join("")]).toEqual([{ ids, pieces }, keys, text]);
  });

  it.each(runs)("count with $name", async ({ options: { capacity, half_life: halfLife }, expected }) => {
    const lines = await scored(traces, { recipe, capacity, halfLife });
    expect(lines.map(({ inverse_counts: u, merci }) => [u, merci.first_half, merci.head.thinned ?? false])).toEqual(
      expected.map(({ u, first_half: half, thinned }) => [near(u), near(half, 2), thinned]),
    );
    expect(expected.at(-1).thinned).toBe(capacity !== undefined);
  });
});

describe("a count of wording", () => {
  it("is the number of times that a token followed the same two, in earlier steps or in the first step's other traces", async () => {
    const lines = await scored(traces);
    const sequencesOf = ({ tokens }) => tokens.map((_, at) => tokens.slice(Math.max(0, at - 2), at + 1).join("|"));
    for (const line of lines) {
      const others = lines.filter((other) =>
        line.step === 1 ? other.step === 1 && other !== line : other.step < line.step,
      );
      const seen = others.flatMap(sequencesOf);
      expect(countsOf(line)).toEqual(sequencesOf(line).map((own) => seen.filter((other) => other === own).length));
    }
  });

  it("neither counts nor keeps masked text", async () => {
    const rules = [{ name: "secret", pattern: " hush \\w+", action: "mask" }];
    const text = "We add hush hunter two <tool_response>private</tool_response> and stop";
    const head = await fitted([one(text)], { rules });
    expect(readFileSync(head, "latin1")).not.toMatch(/hunter|private/);
    const [line] = await scored([one("We add two")], { head });
    expect(countsOf(line)).toEqual([1, 1, 1]);
    const [{ pieces, token }] = (await seenBefore({ head, trace: line, tokens: whole(line) }, recorder())).neighbours;
    expect(pieces.slice(0, token + 1)).toEqual(["We", " add", "…", " two"]);
  });

  it("goes on from a head, and keeps no text with --alone", async () => {
    const first = await fitted([one("red green blue")]);
    const head = await fitted([one("red green blue sky")], { from: first, alone: true });
    const [line] = await scored([one("red green blue sky now")], { head });
    expect(countsOf(line)).toEqual([2, 2, 2, 1, 0]);
    expect(readFileSync(head, "latin1")).not.toContain("green");
    await expect(seenBefore({ head, trace: line, tokens: whole(line) }, recorder())).rejects.toThrow(
      "without the text",
    );
  });

  it("gives the same run and head when it was stopped between steps", async () => {
    const [out, straight, inputs] = [fresh("run.jsonl"), fresh("run.jsonl"), [fileOf(traces)]];
    const request = { inputs, recipe, capacity: 60, halfLife: 4 };
    const preview = ({ lines }) => {
      if (lines[0].step === 5) throw new Error("stopped");
    };
    await expect(score({ ...request, out }, { ...recorder(), preview })).rejects.toThrow("stopped");
    await score({ ...request, out }, recorder());
    await score({ ...request, out: straight }, recorder());
    expect([linesOf(out), readFileSync(headLeftBy(out))]).toEqual([
      linesOf(straight),
      readFileSync(headLeftBy(straight)),
    ]);
  });

  it("leaves a response that is only ids unscored, and ignores ids that have a text", async () => {
    const lines = await scored([one("", { response_ids: [5, 6] }), one("a b c", { response_ids: [5] })]);
    expect(lines.map(({ tokens, merci }) => tokens ?? merci.unscored)).toEqual([
      expect.stringContaining("only ids"),
      ["a", " b", " c"],
    ]);
  });

  it("scores two runs on one scale", async () => {
    const source = { runs: [traces, traces.toReversed()].map((rows) => ({ inputs: [fileOf(rows)] })) };
    const { runs: sides } = await scoreTogether({ source, model: NO_MODEL, out: fresh() }, recorder());
    const heads = sides.map((side) => linesOf(side).find(({ tokens }) => tokens).merci.head);
    expect(heads).toEqual([expect.objectContaining({ recipe }), heads[0]]);
    expect(merciLens("compare", ...sides).stderr).toContain("wording only");
  });
});

describe("a full head", () => {
  it("stays within its capacity, never counts too much, and is too low by no more than it says", () => {
    const [table, truth] = [new Table(), new Map()];
    for (let step = 0; step < 200; step++) {
      // Key 7 is common only in the second half, and never as common as the first half's keys had become.
      const usual = step < 100 ? [1, 1, 1, 2, 2, 2] : [7, 7];
      const keys = Float64Array.from([...usual, ...Array.from({ length: 20 }, (_, at) => 100 + 20 * step + at)]);
      for (const key of keys) truth.set(key, (truth.get(key) ?? 0) + 1);
      table.add(keys, 1, 0);
      table.keepAtMost(16);
      expect(table.size).toBeLessThanOrEqual(16);
    }
    const stored = (key) => sum([...table.countsOf(Float64Array.of(key))]);
    const gaps = [...truth].map(([key, times]) => times - stored(key));
    expect([Math.min(...gaps) >= 0, Math.max(...gaps) <= table.lost, stored(7)]).toEqual([true, true, 200]);
  });

  it("bounds its file, and says what it has lost", async () => {
    const rows = Array.from({ length: 400 }, (_, at) => one(`We try ${at} and ${at + 1} here.`, { group: `${at}` }));
    const head = await fitted(rows, { capacity: 400 });
    const { tensors } = openSafetensors(head);
    expect(tensors.get("counts").shape[0]).toBeLessThanOrEqual(400);
    expect(tensors.get("traces").length).toBeLessThan(4000);
    const [line] = await scored([one("We try")], { head });
    const found = await seenBefore({ head, trace: line, tokens: whole(line) }, recorder());
    expect([countsOf(line), found.count, line.merci.head.thinned]).toEqual([[400, 400], 400, true]);
    expect(summaryOf(found, 2)).toMatch(/about 400 times.*too low by up to.*keeps the text of \d%/);
  });
});

describe("the head that a scoring leaves", () => {
  async function scoredAt(step, options) {
    const out = fresh();
    const line = (await scored(traces, { recipe, out, ...options })).filter((trace) => trace.step === step)[1];
    return { line, choice: findHead([headLeftBy(out)], line.merci.head) };
  }

  it.each([1, 2, 6])(
    "says where the counts of step %i came from, and scores an edit as that step was",
    async (step) => {
      const { line, choice } = await scoredAt(step, { halfLife: 2 });
      const found = await seenBefore({ ...choice, trace: line, tokens: whole(line) }, recorder());
      expect(found.count).toBeCloseTo(mean(line.inverse_counts.map((u) => 1 / u - 1)), 4);
      expect(found.neighbours.every((source) => source.step <= Math.max(1, step - 1))).toBe(true);
      const trace = one(`${line.response} Zebras`, { prompt: line.prompt });
      const edit = await rescore({ ...choice, model: NO_MODEL, trace, editOf: line }, recorder());
      expect(edit.line.inverse_counts).toEqual(near([...line.inverse_counts, 1]));
    },
  );

  it("only estimates a step whose text it no longer has", async () => {
    const { line, choice } = await scoredAt(5, { capacity: 400 });
    const found = await seenBefore({ ...choice, trace: line, tokens: whole(line) }, recorder());
    expect(summaryOf(found, 2)).toContain("This is an estimate");
    await expect(rescore({ ...choice, trace: line }, recorder())).rejects.toThrow("does not keep all the text");
  });
});

it("is labelled as wording only", () => {
  const out = fresh("run.merci.jsonl");
  expect(merciLens("score", fileOf(traces), "--recipe", recipe, "--out", out).status).toBe(0);
  const { stdout } = merciLens("explain", out, "--why");
  expect(stdout).toMatch(/Novelty is of wording only[^]*does not show that the reasoning is new/);
  expect(stdout).not.toMatch(/backbone|text like/i);
  expect(merciLens("overview", out).output.join()).toContain("wording only");
  expect(clusterCommand({ inputs: ["in"], model: NO_MODEL, out: "out" })).toMatch(/ in --out \S+ --recipe ngram$/);
});

describe("a comparison with wording", () => {
  // With every token kept, a bonus is the root of its trace's u.
  const runOf = (head, counts, suffix = "") =>
    fileOf(
      Array.from({ length: 6 }, (_, prompt) =>
        counts(prompt).map((root, at) => ({
          ...one(`answer ${at}${suffix}`, { group: `${prompt}`, prompt: `question ${prompt}`, reward: at % 2 }),
          ...{ tokens: [`answer ${at}${suffix}`], inverse_counts: [root ** 2], merci: { head } },
        })),
      ).flat(),
      "run.merci.jsonl",
    );
  const compared = (...sides) =>
    JSON.parse(merciLens("compare", ...sides, "--json", "--top", "1", "--min-run", "1").stdout);
  const rising = () => [0.1, 0.2, 0.3, 0.4];
  const backbone = runOf({ name: "k", fingerprint: "k", recipe: "kernel" }, rising);
  const head = { name: "n", fingerprint: "n", recipe };

  it("gives how often the two bonuses order two traces alike", () => {
    // Three prompts agree in all 6 pairs, and three in 5. Their correlations are 1 and 0.8.
    const wording = runOf(head, (prompt) => (prompt < 3 ? [0.5, 0.6, 0.7, 0.8] : [0.2, 0.1, 0.3, 0.4]));
    const { wording_agreement: agreement, summary, warnings } = compared(backbone, wording);
    expect(agreement).toEqual({
      ...{ side: 1, prompts: 6, same_order: expect.closeTo(11 / 12), correlation: expect.closeTo(0.9) },
      interval: [expect.closeTo(11 / 12 - 2.571 / 12 / Math.sqrt(5), 3), 1],
    });
    expect([summary[1], warnings]).toEqual([
      expect.stringContaining("92% of the time"),
      [expect.stringContaining("wording only")],
    ]);
  });

  it("gives nothing where the traces differ, or both runs count wording", () => {
    expect(compared(backbone, runOf(head, rising, "!")).wording_agreement).toBeNull();
    expect(compared(runOf(head, rising), runOf(head, rising)).wording_agreement).toBeNull();
  });
});

it("is audited against a direct count of the same sequences", async () => {
  const [seen, unseen] = [traces.filter(({ step }) => step < 5), traces.filter(({ step }) => step >= 5)];
  const request = { head: await fitted(seen), inputs: [fileOf(seen)] };
  const { audit: result } = await audit({ ...request, unseen: [fileOf(unseen)] }, recorder());
  expect(result).toMatchObject({ wording_only: true, counting: { scale_error: 1 }, sample: { stand_ins: 0 } });
  expect(result.verdict.sentences[0]).toContain("counts, but only wording");
  await expect(audit(request, recorder())).rejects.toThrow("at least 6 traces that it has not seen");
});

it("refuses to mix wording with a model", async () => {
  const [head, model] = [await fitted(traces), tiny("qwen2")];
  const kernel = fixture("release-50533d6", "kernel", "head.safetensors");
  await expect(scored(traces, { recipe, model })).rejects.toThrow("reads no model. Leave out --model.");
  await expect(scored(traces, { head, model })).rejects.toThrow("reads no model. Leave out --model.");
  await expect(scored(traces, { recipe, policy: model })).rejects.toThrow("Leave out --policy.");
  await expect(scored(traces, { head: kernel, model: NO_MODEL })).rejects.toThrow("needs its backbone");
  await expect(fitted(traces, { from: kernel })).rejects.toThrow("cannot go on as ngram");
  await expect(merge({ heads: [kernel, head], out: fresh() })).rejects.toThrow("cannot be merged");
});
