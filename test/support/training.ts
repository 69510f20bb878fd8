import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "../../src/common/random";
import { jsonLines } from "../../src/rollouts/trace";

const WORDS =
  "we add take find note check count split side total part sum each rest same value case step gives leaves so then".split(
    " ",
  );
const INSTRUCTION = "Solve the problem step by step, and box the answer. ";

export const questionOf = (prompt) =>
  `${INSTRUCTION}Puzzle ${"ABCDEFGHIJKLMNOPQRSTUVWXYZ"[prompt % 26]}${prompt}: what is left?`;

/**
 * verl's lines for a made-up training, a step at a time. The right answer is always 7. Each answer has a route of its own, through
 * two numbers. `courseOf(prompt, step)` may give `{ answer }` to collapse onto, or `{ opening }` for the first word.
 */
export function training({
  prompts = 8,
  steps = 12,
  size = 8,
  words = 24,
  seed = 0,
  courseOf = (..._where) => void _where,
} = {}) {
  const random = seededRandom("training", seed);
  const draw = (items) => items[Math.floor(random() * items.length)];
  return Array.from({ length: steps }, (_, at) =>
    Array.from({ length: prompts * size }, (_, row) => {
      // As in verl, a group's rows are not next to each other.
      const [step, prompt] = [at + 1, row % prompts];
      const { answer = draw([7, 7, 11, 13, 17]), opening = "First" } = courseOf(prompt, step) ?? {};
      const prose = Array.from({ length: words }, () => draw(WORDS)).join(" ");
      return {
        input: `user\n${questionOf(prompt)}\nassistant\n`,
        output: `${opening}, ${prose}. x = ${100 + answer}, y = ${200 + answer}. So \\boxed{${answer}}.`,
        gts: "7",
        score: Number(answer === 7),
        step,
        uid: `${(1e9 + 1000 * step + prompt).toString(16)}-0000-4000_${Math.floor(row / prompts)}_0`,
      };
    }),
  );
}

/** Prompt 1 gets stuck on 13 from step 5, and prompt 4 converges from step 8. "Wait" replaces "First" from step 7. */
export const collapsing = (prompt, step) => ({
  ...(prompt === 1 && step >= 5 && { answer: 13 }),
  ...(prompt === 4 && step >= 8 && { answer: 7 }),
  ...(step >= 7 && { opening: "Wait" }),
});

export function writeDumps(folder, steps) {
  mkdirSync(folder, { recursive: true });
  for (const lines of steps) writeFileSync(join(folder, `${lines[0].step}.jsonl`), [...jsonLines(lines)].join(""));
  return folder;
}

/** As lines of a run, with a token for each word and seeded counts. */
export function scoredLines(steps, merci = () => ({})) {
  const random = seededRandom("counts");
  return steps.flat().map(({ input, output, score, step, uid }) => {
    const tokens = output.match(/\s*\S+/g);
    let level = 0.5;
    const counts = tokens.map(() => Number((level = 0.7 * level + 0.3 * random()).toFixed(4)));
    return {
      group: uid.split("_")[0],
      step,
      prompt: input,
      response: output,
      reward: score,
      tokens,
      inverse_counts: counts,
      merci: merci(tokens, random),
    };
  });
}
