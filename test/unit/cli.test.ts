import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { SETTING_NAMES } from "../../src/method/settings";
import { LAB } from "../support/lab";
import { CLI, fileOf, fixture, fresh, linesOf, merciLens, parseLines, tiny } from "../support/files";

const LINEAR = fixture("heads", "linear.safetensors");

function succeeds(...args) {
  const { status, stdout, stderr } = merciLens(...args);
  expect(status, stderr).toBe(0);
  return stdout;
}

it("goes from prompts to advantages: sample, fit, score, explain", () => {
  const prompts = fileOf([{ group: "jars", question: "How many jars?", answer: "3" }]);
  const [traces, head, run] = [fresh(), fresh(), fresh()];
  const sampling = ["-n", "4", "--seed", "1", "--temperature", "0.9", "--top-p", "0.95", "--max-tokens", "40"];
  succeeds("sample", prompts, "--policy", tiny("llama"), ...sampling, "--out", traces);
  expect(parseLines(succeeds("import", traces))).toEqual(linesOf(traces));
  succeeds("fit", traces, "--model", tiny("llama"), "--seed", "2", "--out", head);
  expect(succeeds("score", traces, "--head", head, "--device", "cpu", "--out", run)).toBe(`${run}\n`);
  for (const { tokens, response, response_ids: ids } of linesOf(run)) {
    expect([tokens.join(""), tokens.length]).toEqual([response, ids.length]);
  }
  expect(
    parseLines(succeeds("explain", run, "--json")).map(({ group, decisions }) => [group, decisions.length]),
  ).toEqual(linesOf(run).map(({ tokens }) => ["jars", tokens.length]));
});

describe("explain", () => {
  const measured = (u, fields) => ({
    response: "a".repeat(u.length),
    tokens: u.map(() => "a"),
    inverse_counts: u,
    ...fields,
  });
  const worked = [0.1, 0.9, 0.8, 0.7, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1];
  const run = fileOf([
    measured(worked, { group: "a", reward: 1, step: 100 }),
    measured([1, 1, 1], { group: "b" }),
    measured(
      worked.map((u) => u / 4),
      { group: "a", reward: 0, step: 100 },
    ),
    { group: "b", reward: 1, response: "x", tokens: null, inverse_counts: null },
  ]);
  const explained = (...flags) => parseLines(succeeds("explain", run, "--json", "--top", "0.4", ...flags));

  it("prints a line per trace in the order of the run, with null where a number does not exist", () => {
    expect(explained()).toMatchObject([
      {
        group: "a",
        bonus: expect.closeTo(0.489898, 6),
        exploration: expect.closeTo(1, 9),
        shaped: expect.closeTo(1.06066, 5),
        clipped: true,
        origin: "unknown",
      },
      {
        group: "b",
        bonus: 0,
        advantage: null,
        exploration: 0,
        shaped: null,
        decisions: ["coherence", "coherence", "percentile"],
      },
      { group: "a", advantage: expect.closeTo(-0.707106, 6), clipped: false },
      {
        group: "b",
        bonus: null,
        exploration: null,
        shaped: null,
        decisions: null,
        group_marks: ["partial", "no reward"],
      },
    ]);
  });

  it.each([
    [["--min-run", "1"], { bonus: expect.closeTo(Math.sqrt(0.335), 9) }],
    [["--length", "kept"], { bonus: expect.closeTo(Math.sqrt(0.8), 9) }],
    [["--estimator", "dr-grpo", "--gamma", "0.2"], { shaped: expect.closeTo(0.7, 9), clipped: false }],
    [["--estimator", "dr-grpo", "--gamma-schedule"], { shaped: expect.closeTo(0.72, 9) }],
    [["--estimator", "dr-grpo", "--alpha", "0.1"], { shaped: expect.closeTo(0.55, 9) }],
    [["--repeat-window", "2", "--repeat-count", "1"], { bonus: 0 }],
    [["--repeat-window", "2", "--repeat-count", "1", "--no-noise-filter"], { kept: 3 }],
    [["--correct-at", "2"], { correct: false }],
  ])("follows %j", (flags, expected) => expect(explained(...flags)[0]).toMatchObject(expected));

  it("has a flag for every setting", () => {
    const help = succeeds("explain", "--help");
    for (const name of SETTING_NAMES)
      expect(help).toMatch(new RegExp(`--(no-)?${name.replace(/[A-Z]/g, "-$&").toLowerCase()}\\s`));
  });

  it("gives the inspector's numbers: why, findings and the table", () => {
    const lab = [fileOf(LAB), "--top", "0.5"];
    const [first] = parseLines(succeeds("explain", ...lab, "--json", "--trace", "1"));
    expect(first).toMatchObject({
      spans: [{ start: 1, end: 4, bonus_without: expect.closeTo(0.3, 9) }, { text: " is four then" }],
      regions: [{ kind: "code", places: 3, bonus_if_kept: expect.closeTo(Math.sqrt(7.5 / 20), 9) }],
      funnel: [{ tokens: 20 }, { tokens: 10 }, { tokens: 9 }, { tokens: 6 }],
    });
    expect(succeeds("explain", ...lab, "--trace", "1")).toMatch(/Bonus +0\.4583 +√\(4\.2000 \/ 20\).*loses 3 to code/s);
    expect(parseLines(succeeds("explain", ...lab, "--findings", "--json"))[1]).toMatchObject({
      kind: "wrong-favoured",
      cases: [{ index: 4 }],
    });
    expect(succeeds("explain", ...lab, "--csv")).toContain("\n100,'=1+1,1,0,,40,0.5,0,0,0,'@x,,Other,0,0,,\n");
    expect(parseLines(succeeds("explain", ...lab, "--json", "--ablation", "token-level"))[0].token_shaped).toHaveLength(
      20,
    );
    expect(parseLines(succeeds("explain", ...lab, "--json", "--answer-tags", "python"))[0].kept).toBe(9);
  });

  it("names every setting that is not the preset's", () => {
    const flags = ["--estimator", "trl", "--repeat-window", "3", "--answer-tags", "python"];
    expect(succeeds("explain", run, ...flags)).toContain("answerTags python, repeatWindow 3, estimator trl.");
  });

  it("prints a table that says what the numbers mean", () => {
    expect(succeeds("explain", run, "--top", "0.4")).toMatch(
      /the run does not record.*Step 100, group a.*0\.490 +1\.000 +0\.707 +1\.061 +clipped/s,
    );
  });

  it("warns of logged advantages that match no estimator, and of a damaged measurement", () => {
    const odd = fileOf([
      measured([1], { group: "a", reward: 1, advantage: 5 }),
      measured([1], { group: "a", reward: 0, response: "b" }),
      measured([-1], { group: "a", reward: 0 }),
    ]);
    const { stdout, stderr } = merciLens("explain", odd, "--json");
    expect(stderr).toMatch(/line 2: its tokens do not join.*line 3: inverse count 1.*match no estimator.*added twice/s);
    expect(parseLines(stdout).map(({ bonus }) => bonus)).toEqual([0, null, null]);
  });
});

describe("an expected failure is a sentence, with no stack trace", () => {
  const traces = fileOf([{ response: "a" }]);
  it.each([
    [["import", "nowhere.jsonl"], "nowhere.jsonl does not exist"],
    [["import", traces, "--format", "xls"], 'There is no format "xls"'],
    [["import", traces, "--field", "reply=a"], 'There is no field "reply"'],
    [["explain", traces], "is not scored, so it has no bonuses"],
    [["explain", traces, "--top", "30"], "--top must be a fraction from 0 to 1"],
    [["explain", traces, "--gamma", "much"], "It must be a number"],
    [["score", traces, "--head", LINEAR, "--out", fresh()], "Pass --model"],
    [["score", traces, "--head", "none.safetensors", "--out", fresh()], "none.safetensors does not exist"],
    [["score", traces, "--head", LINEAR, "--out", fresh(), "--device", "tpu"], "Allowed choices are auto, cpu"],
    [["fit", traces, "--features", "256", "--out", fresh()], "Leave that flag out to get a kernel head"],
    [["score", traces, "--recipe", "fourier", "--out", fresh()], "Leave that flag out to get a kernel head"],
    [["fit", traces, "--recipe", "hashing", "--out", fresh()], "Allowed choices are kernel"],
    [["sample", traces, "--policy", tiny("gpt2"), "--out", fresh(), "-n", "0"], "1 or more"],
  ])("%j", (args, message) => {
    const { status, stdout, stderr } = merciLens(...args);
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

it.skipIf(process.platform === "win32")("leaves no run and no scratch files when interrupted", async () => {
  const rows = Array.from({ length: 2000 }, (_, index) => ({ response: `${index} ${"qz".repeat(400)}` }));
  const [out, scratch] = [fresh(), fresh()];
  mkdirSync(scratch);
  const args = [CLI, "score", fileOf(rows), "--model", tiny("qwen2"), "--head", LINEAR, "--out", out];
  const child = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: scratch }, stdio: "ignore" });
  await expect.poll(() => existsSync(`${out}.partial`), { timeout: 60_000 }).toBe(true);
  child.kill("SIGINT");
  expect((await once(child, "exit"))[0]).toBe(130);
  expect([existsSync(out), readdirSync(scratch).filter((name) => name.startsWith("merci"))]).toEqual([false, []]);
});
