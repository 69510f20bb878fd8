import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { StoredRun, withRun } from "../../src/runs/stored-run";
import { InputChanged } from "../../src/traces/import";
import { jsonLines } from "../../src/traces/trace";
import { fresh } from "../support/files";

const dump = (step) => [0, 1].map((score) => ({ input: "q", output: `a${score}`, score, step }));
const scored = (step) =>
  [0, 1].map((reward) => ({
    group: "1",
    prompt: "q",
    response: "a",
    tokens: ["a"],
    inverse_counts: [1],
    reward,
    step,
  }));
const stepsIn = ({ groups }) => groups.map((group) => [group.step, group.scored]).sort();

function folderOf(files) {
  const folder = fresh();
  mkdirSync(folder);
  const write = (name, rows) => writeFileSync(join(folder, name), [...jsonLines(rows)].join(""));
  for (const [name, rows] of Object.entries(files)) write(name, rows);
  return { folder, write };
}

it.each([
  ["one step's own run", { "2.merci.jsonl": scored(2) }, [0, 2, 0]],
  ["a run of several steps", { "1.merci.jsonl": [...scored(1), ...scored(2)] }, [2, 2, 0]],
  ["a run with another name", { "mine.merci.jsonl": scored(3) }, [0, 0, 2]],
])("shows every step of a folder once, with %s", async (_, runs, counts) => {
  const { folder } = folderOf({ "1.jsonl": dump(1), "2.jsonl": dump(2), "3.jsonl": dump(3), ...runs });
  expect(await withRun([folder], {}, expect.unreachable, stepsIn)).toEqual(counts.map((count, at) => [at + 1, count]));
});

it("goes on showing new steps, and starts again when one that it shows is scored", async () => {
  const { folder, write } = folderOf({ "1.jsonl": dump(1), "1.merci.jsonl": scored(1) });
  const stored = new StoredRun([folder], { following: true }, expect.unreachable);
  await stored.read();
  write("2.jsonl", dump(2));
  await stored.read();
  expect(stepsIn(stored.run)).toEqual([
    [1, 2],
    [2, 0],
  ]);
  write("2.merci.jsonl", scored(2));
  await expect(stored.read()).rejects.toThrow(InputChanged);
  stored.close();
});
