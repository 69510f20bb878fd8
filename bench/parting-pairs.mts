/** Pairs of a right and a wrong GSM8K solution, with where they part according to their calculator annotations. */
import { readFileSync } from "node:fs";
import { partingOf } from "../src/features/parting/parting";
import { workingOf } from "../src/features/parting/results";

const MODELS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"] as const;
const ANNOTATION = /<<[^<>]*=([^<>=]*)>>/g;

type Problem = { question: string } & Record<(typeof MODELS)[number], { is_correct: boolean; solution: string }>;

/** The first value that one solution has and the other lacks; null for none. */
export interface Verdict {
  annotated: number | null;
  named: number | null;
}

export interface Pair {
  right: string;
  wrong: string;
  ofRight: Verdict;
  ofWrong: Verdict;
}

const isSame = (a: number | null, b: number | null): boolean =>
  a === null || b === null ? a === b : Math.abs(a - b) < 0.006;

const annotatedIn = (solution: string): number[] =>
  [...solution.matchAll(ANNOTATION)].map(([, value]) => Number(value!.replaceAll(",", ""))).filter(Number.isFinite);

function verdictOn(question: string, one: string, other: string): Verdict {
  const [working, otherWorking] = [one, other].map((text) => workingOf(text.replace(/<<[^<>]*>>/g, ""), question));
  const parting = partingOf([working!], [otherWorking!]);
  return {
    annotated: annotatedIn(one).find((value) => !annotatedIn(other).some((its) => isSame(value, its))) ?? null,
    named: parting && Number(parting.result.key),
  };
}

/** The rules were chosen on the first half of the problems. Pairs whose annotations show no parting are left out. */
export function pairsIn(file: string, half: "tuning" | "held-out"): Pair[] {
  const problems = readFileSync(file, "utf8").trim().split("\n");
  const middle = problems.length / 2;
  return (half === "tuning" ? problems.slice(0, middle) : problems.slice(middle))
    .flatMap((line) => {
      const problem = JSON.parse(line) as Problem;
      const solutions = (isRight: boolean): string[] =>
        MODELS.flatMap((model) => (problem[model].is_correct === isRight ? problem[model].solution : []));
      return solutions(true).flatMap((right) =>
        solutions(false).map((wrong) => ({
          right,
          wrong,
          ofRight: verdictOn(problem.question, right, wrong),
          ofWrong: verdictOn(problem.question, wrong, right),
        })),
      );
    })
    .filter(({ ofRight, ofWrong }) => ofRight.annotated !== null || ofWrong.annotated !== null);
}

export const agrees = ({ annotated, named }: Verdict): boolean => isSame(annotated, named);

/** The first parting is the right solution's, or the wrong one's if the right one has none. Silence is a miss. */
export const firstAgrees = ({ ofRight, ofWrong }: Pair): boolean =>
  agrees(ofRight) && (ofRight.annotated !== null || agrees(ofWrong));
