import { readFileSync } from "node:fs";
import initSqlJs from "sql.js";
import { expect, it } from "vitest";
import { fileOf, fixture, linesOf, merciLens, parseLines } from "../support/files";

it("gives the right verdict on each kind of answer", async () => {
  const { Database } = await initSqlJs();
  const database = fileOf(
    new Database().run(readFileSync(fixture("grading", "pantry.sql"), "utf8")).export(),
    "pantry.sqlite",
  );
  const cases = linesOf(fixture("grading", "rewards.jsonl")).map((one) => ({
    ...one,
    ...(one.database && { database }),
    prompt: one.kind.includes("opening tag in the prompt") ? "q<think>\n" : "q",
  }));
  const graded = parseLines(merciLens("grade", fileOf(cases)).stdout);
  expect(graded.map(({ kind, correct, reward }) => [kind, correct, reward])).toEqual(
    cases.map(({ kind, right }) => [kind, right, Number(right)]),
  );
});

it("keeps the logged reward beside the new one, and traces with no expected answer as they were", () => {
  const rows = [
    { group: "g", response: "So \\boxed{4}.", answer: "4", reward: 0.5, advantage: 2 },
    { group: "h", response: "5", reward: 0.5 },
  ];
  const { stdout, stderr } = merciLens("grade", fileOf(rows));
  expect(parseLines(stdout)).toEqual([
    {
      group: "g",
      response: "So \\boxed{4}.",
      answer: "4",
      reward: 1,
      logged_reward: 0.5,
      correct: true,
      final_answer: "4",
    },
    rows[1],
  ]);
  expect(stderr).toContain("no expected answer or no text for 1 trace");
  expect(merciLens("grade", fileOf([rows[1]]))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--field answer=PATH"),
  });
});
