import { group, shuffler } from "d3-array";
import { seededRandom } from "../../common/random";
import { sum } from "../../method/statistics";
import type { Candidate, Candidates } from "./candidates";

/** A longer trace is cut here, or a few long ones would be the whole sample. */
export const MAX_TOKENS = 2048;
const PER_PROMPT = { seen: 4, unseen: 2 };
const FEWEST = { seen: 12, unseen: 6 };
/** Of the budget, besides what the seen traces take. */
const UNSEEN_SHARE = 0.3;

const sizeOf = ({ tokens }: Candidate): number => Math.min(tokens, MAX_TOKENS);

/** A few of each prompt in turn, and then the others, for as long as the budget lasts. */
function draw(byPrompt: readonly Candidate[][], kind: "seen" | "unseen", budget: number): Candidate[] {
  const few = PER_PROMPT[kind];
  const inTurn = [...byPrompt.flatMap((all) => all.slice(0, few)), ...byPrompt.flatMap((all) => all.slice(few))];
  let tokens = 0;
  return inTurn.filter((candidate, place) => (tokens += sizeOf(candidate)) <= budget || place < FEWEST[kind]);
}

export function drawSample(
  { seen, unseen }: Candidates,
  budget: number,
  seed: number,
): Record<"seen" | "unseen", Candidate[]> {
  const shuffle = shuffler(seededRandom("audit", seed));
  const byPrompt = (candidates: readonly Candidate[]): Map<string, Candidate[]> =>
    group(shuffle([...candidates]), ({ prompt }) => prompt);
  const [seenBy, unseenBy] = [byPrompt(seen), byPrompt(unseen)];
  // Prompts with both kinds first: only they show what a new solution to a known problem earns.
  const prompts = shuffle([...seenBy.keys()]).sort((a, b) => Number(unseenBy.has(b)) - Number(unseenBy.has(a)));
  const drawn = draw(
    prompts.map((prompt) => seenBy.get(prompt)!),
    "seen",
    budget,
  );
  // Most of a state's count comes from its own prompt, so a trace whose prompt was left out could not be counted.
  const countable = [
    ...new Set(drawn.map(({ prompt }) => prompt)),
    ...[...unseenBy.keys()].filter((prompt) => !seenBy.has(prompt)),
  ];
  return {
    seen: drawn,
    unseen: draw(
      countable.map((prompt) => unseenBy.get(prompt) ?? []),
      "unseen",
      UNSEEN_SHARE * budget,
    ),
  };
}

/**
 * How many visits each drawn trace's states stand for, as `query` sees them. Its own count in full. Those of its
 * prompt, and those of other prompts, are each scaled up to all that there were.
 */
export function weightsFor(query: Candidate, drawn: readonly Candidate[], { seen, share }: Candidates): number[] {
  const scaleOf = (isOwnPrompt: boolean): number => {
    const belongs = (other: Candidate): boolean => other !== query && (other.prompt === query.prompt) === isOwnPrompt;
    const all = sum(seen.filter(belongs).map(({ tokens, times }) => tokens * times)) / share;
    return all / sum(drawn.filter(belongs).map((other) => sizeOf(other) * other.times));
  };
  const [near, far] = [scaleOf(true), scaleOf(false)];
  return drawn.map((other) => other.times * (other === query ? 1 : other.prompt === query.prompt ? near : far));
}
