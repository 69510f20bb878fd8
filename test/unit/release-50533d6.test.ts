/** The files of test/fixtures/release-50533d6, whose README says what each one is. */
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fixture, fresh, linesOf, merciLens, parseLines, tiny } from "../support/files";

const stored = (...parts) => fixture("release-50533d6", ...parts);
const step = (folder, number) => stored(folder, "rollouts", `step-00000${number}.merci.jsonl`);

function run(...args) {
  const { status, stdout, stderr } = merciLens(...args);
  expect(status, stderr).toBe(0);
  expect(stderr).not.toContain("other weights");
  return stdout;
}

function expectScores(expected, input, head, model = "qwen2") {
  const out = fresh("run.merci.jsonl");
  run("score", input, "--head", head, "--model", tiny(model), "--out", out);
  expect(linesOf(out)).toMatchObject(
    linesOf(expected).map(({ tokens, inverse_counts: counts, merci }) => ({
      tokens,
      inverse_counts: counts.map((u) => u && expect.closeTo(u, 3)),
      merci: head.startsWith(stored()) ? { head: { fingerprint: merci.head.fingerprint } } : {},
    })),
  );
}

describe("a kernel head", () => {
  const head = stored("kernel", "head.safetensors");

  it("gives the scores that it gave", () => {
    expectScores(stored("kernel", "scored.merci.jsonl"), stored("dumps", "2.jsonl"), head);
  });

  it("goes on counting as it did", () => {
    const out = fresh("head.safetensors");
    run("fit", stored("dumps", "2.jsonl"), "--from", head, "--model", tiny("qwen2"), "--out", out);
    expectScores(stored("kernel", "continued.merci.jsonl"), stored("dumps", "3.jsonl"), out);
  });
});

it.each(["replay-kernel", "replay-mlp"])("scores the next step with the head of %s as the replay did", (folder) => {
  expectScores(stored(`${folder}.step-3.merci.jsonl`), stored("dumps", "3.jsonl"), stored(folder));
});

it.each(["replay-kernel", "replay-mlp"])("opens %s whole", (folder) => {
  const traces = parseLines(run("import", stored(folder)));
  const written = [1, 2].flatMap((number) => linesOf(step(folder, number)));
  expect(traces.map((one) => one.inverse_counts ?? null)).toEqual(written.map((one) => one.inverse_counts));
});

describe.each([
  { folder: "trl", model: "llama", steps: [1, 2, 3, 4], next: 3, flags: "--top 0.6 --min-run 2 --no-rare-filter" },
  { folder: "verl", model: "qwen2", steps: [1, 2], next: 2, flags: "--top 0.3" },
])("a training folder of $folder", ({ folder, model, steps, next, flags }) => {
  it("opens whole, with the bonuses and advantages that training used", () => {
    const explained = parseLines(run("explain", stored(folder), "--json", "--gamma-schedule", ...flags.split(" ")));
    const logged = steps.flatMap((number) => linesOf(step(folder, number))).map(({ merci }) => merci.trainer);
    expect(explained).toMatchObject(
      logged.map(({ bonus, shaped }) => ({ bonus: expect.closeTo(bonus, 6), shaped: expect.closeTo(shaped, 6) })),
    );
  });

  it("is scored again as the trainer scored it", () => {
    expectScores(step(folder, next), step(folder, next), stored(folder), model);
  });
});

it.each([
  ["qwen.grpo", "qwen.merci-notes"],
  ["run.merci.jsonl", "run.merci-notes"],
])("finds the notes on %s", (name, file) => {
  const out = fresh("report.html");
  run("report", stored("notes", name), "--out", out);
  const { runs } = JSON.parse(/id="report-data">(.*?)<\/script>/s.exec(readFileSync(out, "utf8"))[1]);
  const texts = (notes) => notes.map(({ text, span }) => ({ text, span }));
  expect(texts(runs[0].notes)).toEqual(texts(linesOf(stored("notes", file))));
});

it("decides with saved rules as it did", () => {
  const flags = ["--rules", stored("rules", "merci-rules.json"), "--json"];
  expect(parseLines(run("explain", stored("kernel", "scored.merci.jsonl"), ...flags))).toMatchObject(
    linesOf(stored("rules", "explained.jsonl")).map(({ decisions, bonus, shaped }) => ({ decisions, bonus, shaped })),
  );
});
