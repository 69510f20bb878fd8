import { appendFileSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { checksumOf } from "../../src/common/text";
import { score } from "../../src/jobs/score";
import { placeNotes } from "../../src/features/notes/note";
import { stepsOf } from "../../src/runs/run";
import { StoredRun, withRun } from "../../src/runs/stored-run";
import { filesOfRun } from "../../src/rollouts/files/run-files";
import { InputChanged } from "../../src/rollouts/import";
import { fileOf, fixture, merciLens, recorder, tiny } from "../support/files";
import { folderOf, groupSizes, jsonLines, readPaths } from "../support/importing";

const caseOf = (...parts) => fixture("cases", "folders", ...parts);
const dump = (step, words = "a b c d") =>
  words.split(" ").map((output, at) => ({ input: "q", output, gts: "a", score: at - 1, step }));
const stepless = (words) => dump(undefined, words);
const copied = (rows) =>
  rows.map(({ input, output, score, step }) => ({
    group: "own",
    prompt: input,
    response: output,
    reward: score,
    step,
  }));
const scored = (rows, u = 1, merci = {}) =>
  copied(rows).map((line) => ({ ...line, tokens: [line.response], inverse_counts: [u], merci }));
const graded = (rows) =>
  copied(rows).map((line) => ({ ...line, reward: 0, correct: line.response === "a", final_answer: line.response }));

/** For each group: its step, its size and how many of its traces are scored. */
const countsIn = ({ groups }) => groups.map(({ step, members, scored }) => [step, members.length, scored]);
const tracesIn = (run) => run.groups.flatMap((group) => run.load(group).traces.map(({ trace }) => trace));
const open = (paths, use = countsIn, options = {}) => withRun([paths].flat(), options, () => {}, use);

describe("steps", () => {
  it("come from the names of folders, whether the run's folder or its files are named", async () => {
    const files = [1, 2, 3, 4].map((step) => caseOf("steps_in_folders", `train_step_00000${step}`, "samples.jsonl"));
    for (const paths of [[caseOf("steps_in_folders")], files])
      expect(await withRun(paths, {}, expect.unreachable, stepsOf)).toEqual([1, 2, 3, 4]);
  });

  it.each([
    ["global_step_#/rollouts.jsonl"],
    ["rollouts/step_#/rank_0.jsonl"],
    ["checkpoint-#/samples.jsonl"],
    ["samples_step#.jsonl"],
    ["train/iter_00#.jsonl"],
  ])("come from names like %s, in order", async (name) => {
    const folder = folderOf(Object.fromEntries([10, 9].map((step) => [name.replace("#", step), stepless()])));
    expect(await open(folder)).toEqual([
      [9, 4, 0],
      [10, 4, 0],
    ]);
  });

  it("are not made up for a lone file or for bare numbers, and a record's own step wins", async () => {
    expect(await open(fileOf(stepless(), "eval_step400.jsonl"), stepsOf)).toEqual([null]);
    expect(await open(folderOf({ "0.jsonl": stepless(), "1.jsonl": stepless() }))).toEqual(Array(2).fill([null, 4, 0]));
    expect(await open(folderOf({ "step_1/a.jsonl": dump(7) }), stepsOf)).toEqual([7]);
  });

  it("are not mixed from two runs' folders", async () => {
    await expect(open(folderOf({ "grpo_step_1/a.jsonl": dump(1), "dapo_step_2/a.jsonl": dump(2) }))).rejects.toThrow(
      "Name a file",
    );
  });

  it("are joined where they are split over files, even when the parts are equal", async () => {
    expect(new Set(groupSizes((await readPaths(caseOf("split_step"))).traces))).toEqual(new Set([8]));
    for (const name of ["3_#.jsonl", "step_3/rank#.jsonl", "step_3/#.jsonl", "step3_worker_#.jsonl"]) {
      const folder = folderOf(Object.fromEntries([0, 1].map((part) => [name.replace("#", part), dump(3, "a a")])));
      expect(await open(folder)).toEqual([[3, 4, 0]]);
    }
  });

  it("of two experiments are not joined", async () => {
    const folder = folderOf({ "grpo.jsonl": dump(1, "a b"), "merci.jsonl": dump(1, "a c") });
    expect(await open(folder)).toEqual(Array(2).fill([1, 2, 0]));
  });
});

describe("a copy", () => {
  it("of a step counts once, in views and in jobs", async () => {
    expect(await open(caseOf("step_copy"), ({ size }) => size)).toBe(32);
    const { traces, warnings } = await readPaths(caseOf("step_copy"));
    expect([traces.length, warnings]).toEqual([32, [expect.stringMatching(/3 copy\.jsonl repeats .*3\.jsonl/)]]);
  });

  it.each([
    ["shuffled", dump(1), dump(1).toReversed()],
    ["made when the step was half written", dump(1), dump(1).slice(0, 2)],
    ["fuller than the original", dump(1).slice(0, 2), dump(1)],
    ["of equal responses", dump(1, "a a a a"), dump(1, "a a a a")],
  ])("counts once when it is %s", async (_, original, copy) => {
    expect(await open(folderOf({ "1.jsonl": original, "1 (2).jsonl": copy }))).toEqual([[1, 4, 0]]);
  });

  it("is no copy if it shares only some responses, and then keeps its order", async () => {
    const { traces } = await readPaths(folderOf({ "a.jsonl": dump(1, "a b"), "b.jsonl": dump(1, "c a d") }));
    expect(traces.map(({ response }) => response).join("")).toBe("abcad");
  });
});

describe("a batch that TRL logged", () => {
  const logged = (...batches) =>
    batches.flatMap((words, at) =>
      words.split(" ").map((completion) => ({ step: at + 1, prompt: "q", completion, reward: 1, advantage: 0 })),
    );
  const [varied, other, collapsed] = ["a b c d e f", "g h i j k l", "a a a a a a"];

  it("at several steps counts at the first", async () => {
    expect(await open(caseOf("trl_logged_again"), (run) => [run.size, stepsOf(run)])).toEqual([24, [1, 5]]);
    expect(await open(fileOf(logged(varied, varied, other, other)), stepsOf)).toEqual([1, 3]);
  });

  it("counts every time where a collapsed policy wrote it again", async () => {
    expect(await open(fileOf(logged(varied, collapsed, collapsed, collapsed)), stepsOf)).toEqual([1, 2, 3, 4]);
    const twice = logged(varied, varied, ...Array(4).fill(collapsed));
    expect(await open(fileOf(twice), stepsOf)).toEqual([1, 3, 5]);
  });
});

describe("prompts", () => {
  it("differ by their system message", async () => {
    const { prompts } = JSON.parse(merciLens("overview", caseOf("system_message"), "--json").stdout);
    expect(prompts.map(({ collapsed_at }) => collapsed_at)).toEqual([null, null]);
    expect(await open(caseOf("system_message"), ({ prompts }) => prompts.labels)).toEqual([
      "What is x?",
      "(system message 2) What is x?",
    ]);
  });

  it("are paired with their like in a comparison, whatever their order and each run's system message", () => {
    const side = (system, answers) =>
      fileOf(
        answers.flatMap((gts) =>
          dump(1, "a b").map((row) => ({
            ...row,
            input: `system\n${system}\nuser\nq\nassistant\n`,
            gts,
            score: Number(gts === "1"),
          })),
        ),
      );
    const compared = JSON.parse(merciLens("compare", side("x", ["1", "2"]), side("y", ["3", "1"]), "--json").stdout);
    expect([compared.paired_groups, compared.runs.map(({ mean_reward }) => mean_reward)]).toEqual([1, [1, 1]]);
  });

  it("that are missing are not told apart by their expected answers", async () => {
    expect(await open(fileOf(["1", "2"].map((answer) => ({ response: "r", answer }))))).toEqual([[null, 2, 0]]);
  });

  it("differ by their expected answer", async () => {
    const sizes = (run) => [run.groups.length, run.prompts.keys.length];
    expect(await open(caseOf("verl_same_text_images"), sizes)).toEqual([3, 3]);
  });
});

describe("validation", () => {
  const both = ["rollout_data", "validation_data"].map((name) => caseOf("train_and_validation", name));
  const sizes = (paths) =>
    Promise.all(["training", "validation"].map((set) => open(paths, ({ size }) => size, { set })));

  it("is a set of its own, whether its folder is named or found", async () => {
    expect(await sizes(both)).toEqual([256, 200]);
    expect(await sizes(caseOf("train_and_validation"))).toEqual([256, 200]);
    expect(await sizes(folderOf({ "step_1/train.jsonl": stepless(), "step_1/eval.jsonl": stepless("e") }))).toEqual([
      4, 1,
    ]);
    expect(await sizes(folderOf({ "train_step_1/a.jsonl": stepless(), "val_step_1/a.jsonl": stepless("e") }))).toEqual([
      4, 1,
    ]);
    expect(await sizes(folderOf({ "1.jsonl": dump(1), "val_1.jsonl": dump(1, "e") }))).toEqual([4, 1]);
  });

  it("has curves of its own in the overview", () => {
    const { steps, validation } = JSON.parse(merciLens("overview", ...both, "--json").stdout);
    expect(steps.find(({ step }) => step === 3).distinct_answers).toBe(2.5);
    expect(steps.map(({ traces }) => traces)).toEqual([64, 64, 64, 64]);
    expect(validation.steps).toMatchObject([1, 60].map((step) => ({ step, traces: 100 })));
  });

  it("is a run like any other where there is no training beside it", async () => {
    expect(await sizes(both[1])).toEqual([200, 0]);
    expect(await sizes(folderOf({ "aime.jsonl": stepless(), "math_test.jsonl": stepless("e") }))).toEqual([5, 0]);
  });

  it("is left out of a job, which says so", async () => {
    const { traces, warnings } = await readPaths(both);
    expect([traces.length, warnings]).toEqual([256, [expect.stringContaining("2 files of validation rollouts")]]);
  });
});

describe("scores and grades", () => {
  const dumps = { "1.jsonl": dump(1), "2.jsonl": dump(2) };
  const withScores = (...counts) => counts.map((count, at) => [at + 1, 4, count]);

  it.each([
    ["one step's", { "2.merci.jsonl": scored(dump(2)) }, [0, 4]],
    ["all steps'", { "1.merci.jsonl": scored([...dump(1), ...dump(2)]) }, [4, 4]],
    ["under any name", { "mine.jsonl": scored(dump(2)) }, [0, 4]],
    ["beside the folder", { "../run.merci.jsonl": scored(dump(1)) }, [4, 0]],
    ["kept twice", { "2.merci.jsonl": scored(dump(2)), "2-2.merci.jsonl": scored(dump(2)) }, [0, 4]],
    ["replayed", { "2.merci.jsonl": scored(dump(2)), "2.replayed.merci.jsonl": scored(dump(2)) }, [0, 4]],
    ["graded too", { "1.graded.jsonl": graded(dump(1)), "1.graded.merci.jsonl": scored(dump(1)) }, [4, 0]],
    ["of a half-written step", { "2.merci.jsonl": scored(dump(2).slice(0, 3)) }, [0, 3]],
    ["of a dump that was rewritten", { "2.merci.jsonl": scored(dump(2, "a x y z")) }, [0, 1]],
    ["of another run", { "../run.merci.jsonl": scored(dump(3)) }, [0, 0]],
    ["of another folder's", { "../run-2/1.jsonl": dump(1), "../run-2.merci.jsonl": scored(dump(1)) }, [0, 0]],
  ])("add no rollout: %s", async (_, results, counts) => {
    expect(await open(folderOf({ ...dumps, ...results }))).toEqual(withScores(...counts));
  });

  it("stand for a step whose dump is gone", async () => {
    const results = { "3.merci.jsonl": scored(dump(3)), "3-2.merci.jsonl": scored(dump(3)) };
    expect(await open(folderOf({ ...dumps, ...results }))).toEqual(withScores(0, 0, 4));
  });

  it("are the latest, and leave the group's name and the logged reward as they were", async () => {
    const folder = folderOf({
      "1.jsonl": dump(1, "a b"),
      "1.merci.jsonl": scored(dump(1, "a b"), 0.25),
      "1-2.merci.jsonl": scored(dump(1, "a b"), 0.5),
      "1.graded.jsonl": graded(dump(1, "a b")),
    });
    const [{ group }] = await open(join(folder, "1.jsonl"), tracesIn);
    for (const [older, u] of [
      ["1.merci.jsonl", 0.5],
      ["1-2.merci.jsonl", 0.25],
    ]) {
      utimesSync(join(folder, older), u * 1e9, u * 1e9);
      expect(await open(folder, tracesIn)).toMatchObject([
        { group, inverse_counts: [u], reward: -1, correct: true },
        { group, inverse_counts: [u], reward: 0, correct: false },
      ]);
    }
  });

  it("give rewards to rollouts that have none", async () => {
    const rows = [{ prompt: "q", response: "a" }];
    const folder = folderOf({
      "a.jsonl": rows,
      "a.graded.jsonl": [{ ...rows[0], reward: 1, correct: true, final_answer: "a" }],
    });
    expect(await open(folder, ({ groups }) => groups.map(({ rewards }) => rewards))).toMatchObject([
      { total: 1, count: 1 },
    ]);
  });

  it("that training used stay, whatever is dumped or scored later", async () => {
    const folder = folderOf({
      "rollouts/step-000001.merci.jsonl": scored(dump(1, "a<end>"), 0.25, { origin: "logged" }),
      "1.jsonl": dump(1, "a"),
      "../run.merci.jsonl": scored(dump(1, "a<end>"), 0.5),
    });
    expect(await open(folder, tracesIn)).toMatchObject([{ inverse_counts: [0.25] }]);
  });

  it("are found for dumps that are read with the user's own fields", async () => {
    const folder = folderOf({ "1.jsonl": [{ ask: "q", said: "a", step: 1 }], "1.merci.jsonl": scored(dump(1, "a")) });
    expect(await open(folder, countsIn, { fields: { prompt: "ask", response: "said" } })).toEqual([[1, 1, 1]]);
  });

  it.each([
    "cases/verl_think_prefix.jsonl",
    "cases/chat_tools.jsonl",
    "cases/open_instruct_rollouts.jsonl",
    "cases/trl_same_prompt_twice.parquet",
    "cases/nemo_rl/train_data_step3.jsonl",
    "cases/livecodebench.json",
    "formats/inspect.eval",
  ])("that a real job wrote are all found: %s", async (name) => {
    const folder = folderOf({ [name.split("/").at(-1)]: readFileSync(fixture(name)) });
    const before = await open(folder);
    const { traces, unscored } = await score(
      { inputs: [folder], model: tiny("qwen2"), out: `${folder}.merci.jsonl` },
      recorder(),
    );
    const after = await open(folder);
    expect(after.map((counts) => counts.slice(0, 2))).toEqual(before.map((counts) => counts.slice(0, 2)));
    expect((await open(folder, tracesIn)).filter(({ merci }) => merci?.model).length).toBe(traces);
    expect(after.reduce((total, [, , count]) => total + count, 0)).toBe(traces - unscored);
  });

  it("are not a job's input, so that the job can replace them", () => {
    const folder = folderOf({ ...dumps, "1.graded.jsonl": graded(dump(1)), "all.merci.jsonl": scored(dump(1)) });
    expect(filesOfRun([folder], "rollouts").training.map(({ path }) => path)).toEqual(
      Object.keys(dumps).map((name) => join(folder, name)),
    );
  });
});

describe("a followed folder", () => {
  async function follow(files) {
    const folder = folderOf(files);
    const stored = new StoredRun([folder], { following: true }, () => {});
    await stored.read();
    const after = async (name, rows, write = writeFileSync) => {
      write(join(folder, name), jsonLines(rows));
      await stored.read();
      return countsIn(stored.run);
    };
    return { folder, after };
  }

  it("gains scores, grades, copies and steps without being read again", async () => {
    const { after } = await follow({ "1.jsonl": dump(1).slice(0, 2) });
    expect(await after("../run.merci.jsonl", scored(dump(1).slice(0, 2)))).toEqual([[1, 2, 2]]);
    expect(await after("1.jsonl", dump(1).slice(2), appendFileSync)).toEqual([[1, 4, 2]]);
    expect(await after("../run.graded.jsonl", graded(dump(1)))).toEqual([[1, 4, 2]]);
    expect(await after("1 copy.jsonl", dump(1))).toEqual([[1, 4, 2]]);
    expect(await after("2.jsonl", dump(2))).toEqual([
      [1, 4, 2],
      [2, 4, 0],
    ]);
  });

  it.each([
    ["a dump grows into its scores", { "1.jsonl": dump(1, "a"), "1.merci.jsonl": scored(dump(1)) }, [1, 4, 4]],
    ["a copy was ahead of its dump", { "1.jsonl": dump(1, "a"), "1 copy.jsonl": dump(1) }, [1, 4, 0]],
  ])("is read again when %s", async (_, files, counts) => {
    const { folder, after } = await follow(files);
    await expect(after("1.jsonl", dump(1).slice(1), appendFileSync)).rejects.toThrow(InputChanged);
    expect(await open(folder)).toEqual([counts]);
  });
});

it("finds a note that was written before its group got a step or was joined", async () => {
  const folder = folderOf({ "step1_0.jsonl": stepless("a b"), "step1_1.jsonl": stepless("c d") });
  await open(folder, (run) => {
    const note = { group: `${run.groups[0].name} (step1_1.jsonl)`, trace: 2, checksum: checksumOf("d"), text: "" };
    expect([countsIn(run), [...placeNotes(run, [note]).keys()]]).toEqual([[[1, 4, 0]], [3]]);
  });
});
