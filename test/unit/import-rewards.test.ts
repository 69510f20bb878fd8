import { describe, expect, it } from "vitest";
import { folderOf, read, readPaths } from "../support/importing";

const rows = (rewards, key = "reward") =>
  rewards.map((parts, at) => ({ prompt: "q", response: `r${at}`, [key]: parts }));
const totals = ({ traces }) => traces.map(({ reward }) => reward);

describe("a reward in parts", () => {
  it("is the same part in every record, whatever their order, and none where that part is missing", async () => {
    const result = await read(rows([{ accuracy: 0, format: 1 }, { format: 1, accuracy: 0 }, { format: 1 }]));
    expect(totals(result)).toEqual([0, 0, undefined]);
    expect(result.warnings).toEqual([expect.stringContaining('taken to be "accuracy", the first of accuracy, format')]);
  });

  it("is warned of when only a later record shows that there was a choice", async () => {
    const result = await read(rows([{ format: 1 }, { accuracy: 0, format: 0.5 }]));
    expect(totals(result)).toEqual([1, 0.5]);
    expect(result.warnings).toEqual([expect.stringContaining('taken to be "format", the first of format, accuracy')]);
  });

  describe.each(["reward", "rewards"])("under %s", (key) => {
    it.each([[[2, 0.5]], [{ format: 0.5, accuracy: 2 }]])("takes the weights %j by name", async (rewardWeights) => {
      const parts = [{ format: 1 }, { accuracy: 1, format: 0 }, { format: 1, accuracy: 0 }, { Accuracy: 1 }];
      const beyondSample = [...parts.slice(0, 3), ...Array(600).fill(parts[0]), parts[3]];
      const result = await read(rows(beyondSample, key), { rewardWeights });
      expect(totals(result)).toEqual([0.5, 2, 0.5, ...Array(600).fill(0.5), 2]);
      expect(result.warnings).toEqual([]);
    });
  });

  it.each(["Infinity", "timed out"])("skips a record in which a part that counts is %s", async (bad) => {
    const parts = [
      { why: "text", accuracy: 1, format: 1 },
      { why: "text", accuracy: bad, format: 1 },
      { accuracy: bad },
      { accuracy: 0, format: 1, other: bad },
    ];
    for (const [rewardWeights, expected] of [
      [undefined, [1, 0]],
      [
        [1, 0.5],
        [1.5, 0.5],
      ],
    ]) {
      const result = await read(rows(parts), { rewardWeights });
      expect(totals(result)).toEqual(expected);
      expect(result.warnings.join()).toMatch(/line 2: the reward's part "accuracy" should be a finite number.*line 3/);
    }
  });

  it("loses only the row of a bad cell among TRL's reward columns", async () => {
    const table = [1, 0, "oops"].map((cell, at) => ({
      ...{ step: 1, prompt: "q", completion: `r${at}`, accuracy_reward: cell, format_reward: 1 },
      advantage: 0.5 - at,
    }));
    const result = await read(table);
    expect(totals(result)).toEqual([2, 1]);
    expect(result.warnings).toEqual([
      expect.stringMatching(/line 3: .*oops/),
      expect.stringContaining("1 record skipped"),
    ]);
  });

  it("skips such a record where the parts are summed, too", async () => {
    const table = [1, "Infinity"].map((accuracy) => ({
      step: 1,
      prompt: "q",
      completion: "r",
      reward: { accuracy, format: 1, why: "text" },
    }));
    const result = await read(table);
    expect(totals(result)).toEqual([2]);
    expect(result.warnings[0]).toMatch(/line 2: the reward's part "accuracy" should be a finite number/);
  });

  it("needs names for its weights when no record has every part, and refuses a name that none has", async () => {
    const tasks = rows([{ maths: 1 }, { code: 1 }]);
    await expect(read(tasks, { rewardWeights: [1, 2] })).rejects.toThrow("each weight needs its name");
    expect(totals(await read(tasks, { rewardWeights: { maths: 1, code: 2 } }))).toEqual([1, 2]);
    await expect(read(tasks, { rewardWeights: { math: 1 } })).rejects.toThrow("components are maths, code");
  });

  it("is settled once for the steps of a run, and apart for other files", async () => {
    const [first, second] = [rows([{ accuracy: 0, format: 1 }]), rows([{ format: 1 }])];
    const steps = folderOf({ "1.jsonl": first, "2.jsonl": second });
    expect(totals(await readPaths(steps))).toEqual([0, undefined]);
    expect(totals(await readPaths(steps, { rewardWeights: [1, 0.5] }))).toEqual([0.5, 0.5]);
    expect(
      totals(await readPaths(folderOf({ "a.jsonl": first, "b.jsonl": [{ ...second[0], prompt: "other" }] }))),
    ).toEqual([0, 1]);
  });
});
