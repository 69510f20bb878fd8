import { seededRandom } from "../src/common/random";
import { finalAnswer } from "../src/rollouts/graders/final-answer";
import { plainAnswerOf } from "../src/features/overview/answers";
import type { Trace } from "../src/rollouts/trace";

export interface Planting {
  seed: number;
  prompts?: number;
  steps?: number;
  groupSize?: number;
  /** How many prompts collapse. */
  collapsed?: number;
  /** Onto one response, or onto one final answer in its several wordings. */
  onto?: "response" | "answer";
  /** The share of later traces that are drawn as before. */
  leak?: number;
}

export interface VerlLine {
  input: string;
  output: string;
  gts: string | undefined;
  score: number | undefined;
  step: number;
  uid: string;
}

/** As an import would give them. */
export const tracesOfLines = (lines: readonly VerlLine[]): Trace[] =>
  lines.map(({ input, output, score, step, uid }) => ({
    group: uid.split("_")[0]!,
    step,
    prompt: input,
    response: output,
    reward: score,
  }));

/** Fewer wordings than this would be a collapse onto a response. */
const FEWEST_WORDINGS = 5;

/** A run of verl's lines, drawn from many real answers to each prompt, with the step at which each collapse is planted. */
export function plantedRun(
  pools: readonly (readonly Trace[])[],
  { seed, prompts = 20, steps = 24, groupSize = 8, collapsed = 0, onto = "response", leak = 0 }: Planting,
): { lines: VerlLine[]; onsets: Map<string, number> } {
  const random = seededRandom("planted", seed);
  const draw = <Item,>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)]!;
  const shuffled = <Item,>(items: readonly Item[]): Item[] =>
    items
      .map((item) => ({ item, order: random() }))
      .sort((a, b) => a.order - b.order)
      .map(({ item }) => item);
  const narrowed = (pool: readonly Trace[]): Trace[] | null => {
    if (onto === "response") return [draw(pool)];
    const answers = pool.map(({ response }) => plainAnswerOf(finalAnswer(response), "math"));
    const sets = [...new Set(answers)].map((answer) => pool.filter((_, at) => answers[at] === answer));
    // An answer that holds most of a prompt already leaves nothing to lose.
    return draw(sets.filter(({ length }) => length >= FEWEST_WORDINGS && length <= pool.length / 2)) ?? null;
  };

  const onsets = new Map<string, number>();
  const courses = shuffled(pools)
    .slice(0, prompts)
    .map((pool) => {
      const later = onsets.size < collapsed ? narrowed(pool) : null;
      const onset = later ? Math.floor(steps * (0.2 + 0.65 * random())) + 1 : Infinity;
      if (later) onsets.set(pool[0]!.prompt!, onset);
      return { pool, later, onset };
    });
  const lines = Array.from({ length: steps }, (_, at) => at + 1).flatMap((step) =>
    shuffled(
      courses.flatMap(({ pool, later, onset }) => {
        const uid = Array.from({ length: 32 }, () => draw([..."0123456789abcdef"])).join("");
        return Array.from({ length: groupSize }, (_, rollout) => {
          const { prompt, response, answer, reward } = draw(step >= onset && random() >= leak ? later! : pool);
          return {
            input: `user\n${prompt}\nassistant\n`,
            output: response,
            gts: answer,
            score: reward,
            step,
            uid: `${uid}_${rollout}_0`,
          };
        });
      }),
    ),
  );
  return { lines, onsets };
}
