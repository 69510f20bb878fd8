// Usage: tsx bench/rewards.mts FILE, where each line has `set`, `answer`, `response` and the publisher's verdict, `right`.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { answersCorrectly } from "../src/rollouts/graders/maths";

interface Labelled {
  set: string;
  answer: string | number;
  response: string;
  right: boolean;
}

/** Split by the expected answer, so that no problem is in both halves. AQuA has only five answers, and alternates. */
function isHeldOut({ set, answer }: Labelled, line: number): boolean {
  const key = set === "aqua" ? line : createHash("md5").update(`${set}${answer}`).digest()[0]!;
  return key % 2 === 1;
}

const lines = readFileSync(process.argv[2]!, "utf8").trim().split("\n");
const rows = lines.map((line) => JSON.parse(line) as Labelled).filter(isHeldOut);
const differing = rows.filter(({ response, answer, right }) => answersCorrectly(response, String(answer)) !== right);
console.table({
  answers: rows.length,
  agreement: 1 - differing.length / rows.length,
  "accepted, labelled wrong": differing.filter(({ right }) => !right).length,
  "rejected, labelled right": differing.filter(({ right }) => right).length,
});
