/** The traces of the counting benchmark. Each has a tuning and a held-out version, which share no move or problem. */
import { group, range, shuffler } from "d3-array";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "../../src/common/random";
import { importTraces } from "../../src/rollouts/import";
import type { Trace } from "../../src/rollouts/trace";
import MOVES from "./moves.json" with { type: "json" };

export type Split = keyof typeof MOVES;

const MOVE_VISITS = [0, 1, 2, 4, 8, 16, 32];
const QUERY_PROBLEMS = 4;
const SIMILAR_LENGTH = 1.35;
/** Of each prompt: for each of two heads to count, and to be scored by both. */
const AMC_ANSWERS = { half: 7, scored: 5 };
const AMC_FILES = { tuning: "llama3b_amc23_all_step800.json", "held out": "llama3b_amc23_all_step400.json" };

interface Problem {
  question: string;
  /** The reference solution, then those of four models. */
  solutions: string[];
}

/** A trace that ends in a planted sentence. */
export interface Planted {
  trace: Trace;
  sentence: string;
}

export interface MoveCase {
  /** In as many problems as a move can be shown in. */
  shown: Trace[];
  same: Planted[];
  reworded: Planted[];
}

export interface PathCase {
  shown: Trace;
  /** Solutions of similar length: one with the shown one's results, one with at least two others. */
  pairs: [same: Trace, fresh: Trace][];
}

export function problemsOf(rollouts: string, split: Split): Problem[] {
  const lines = readFileSync(join(rollouts, "gsm8k_example_model_solutions.jsonl"), "utf8").trim().split("\n");
  return lines
    .filter((_, line) => line % 2 === (split === "tuning" ? 0 : 1))
    .map((line) => {
      const record = JSON.parse(line) as Record<"question" | "ground_truth", string>;
      const { question, ground_truth: reference, ...models } = record;
      const others = Object.values<{ solution: string }>(models).map(({ solution }) => solution);
      return { question, solutions: [reference, ...others] };
    });
}

function traceOf({ question }: Problem, response: string): Trace {
  return { group: question, messages: [{ role: "user", content: question }], response };
}

function planted(problem: Problem, move: string): Planted {
  const sentence = move.replace("#", /\d+/.exec(problem.question)?.[0] ?? "12");
  return { sentence, trace: traceOf(problem, `${problem.solutions[0]!.split("\n")[0]}\n${sentence}`) };
}

/** Moves are shown in the first 48 problems, and looked for in the others. */
export function moveCases(problems: readonly Problem[], split: Split): MoveCase[] {
  return MOVES[split].map(([move, paraphrase], index) => {
    const shuffle = shuffler(seededRandom("moves", index));
    const unseen = shuffle(problems.slice(48, 64)).slice(0, QUERY_PROBLEMS);
    const seen = shuffle(problems.slice(0, 48)).slice(0, MOVE_VISITS.at(-1));
    return {
      shown: seen.map((problem) => planted(problem, move!).trace),
      same: unseen.map((problem) => planted(problem, move!)),
      reworded: unseen.map((problem) => planted(problem, paraphrase!)),
    };
  });
}

/** How often each move is shown, in one of many ways to deal the numbers out. */
export function dealVisits(moves: number, deal: number): number[] {
  return shuffler(seededRandom("deal", deal))(range(moves).map((move) => MOVE_VISITS[move % MOVE_VISITS.length]!));
}

function pathOf(solution: string): Set<number> {
  return new Set([...solution.matchAll(/<<[^<>]*=([^<>=]*)>>/g)].map(([, result]) => Number(result)));
}

export function pathCases(problems: readonly Problem[]): PathCase[] {
  return problems.flatMap((problem) => {
    const solutions = [...new Set(problem.solutions)];
    const cases = solutions.map((shown): PathCase => {
      const known = pathOf(shown);
      const newResults = (solution: string): number => [...pathOf(solution)].filter((one) => !known.has(one)).length;
      const same = solutions.filter(
        (other) => other !== shown && known.size > 0 && pathOf(other).size === known.size && newResults(other) === 0,
      );
      const pairs = same.flatMap((one) =>
        solutions
          .filter((other) => newResults(other) >= 2)
          .filter((other) => Math.abs(Math.log(other.length / one.length)) <= Math.log(SIMILAR_LENGTH))
          .map((other): [Trace, Trace] => [traceOf(problem, one), traceOf(problem, other)]),
      );
      return { shown: traceOf(problem, shown), pairs };
    });
    return cases.filter(({ pairs }) => pairs.length > 0);
  });
}

export interface AmcCase {
  halves: [Trace[], Trace[]];
  scored: Trace[][];
}

export async function amcCase(rollouts: string, split: Split): Promise<AmcCase> {
  const traces = (await importTraces([join(rollouts, AMC_FILES[split])], {}, () => {})).map(({ trace }) => trace);
  const groups = [...group(traces, (trace) => trace.group).values()];
  const { half, scored } = AMC_ANSWERS;
  return {
    halves: [groups.flatMap((all) => all.slice(0, half)), groups.flatMap((all) => all.slice(half, 2 * half))],
    scored: groups.map((all) => all.slice(2 * half, 2 * half + scored)),
  };
}
