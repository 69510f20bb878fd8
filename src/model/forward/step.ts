import { range } from "d3-array";
import type { Structure, Shape } from "../architectures/structure";
import type { Feeds } from "../tensor/runtime";
import type { Tensor } from "../tensor/tensor";

/** How many tokens a step may have. Off the CPU it is padded to one of these, so that all its shapes can be checked. */
export const STEP_SIZES = [16, 32, 64, 128, 256];
/** The most sequences in a step. They have one token each. */
export const MAX_BATCH = 16;
const MAX_SCORE_BYTES = 2 ** 28;
/** Finite, because GPUs need not handle infinities. */
const HIDDEN = -1e30;

/** One run of the model: some new tokens, after a past that is picked from the cache. */
export interface Step {
  /** The past is the cache's first `kept` tokens, and then those at `alsoKept`. */
  kept: number;
  alsoKept: readonly number[];
  /** The cache's sequences that go on, which may repeat. */
  sequences: readonly number[];
  /** [tokens × sequences] */
  ids: readonly number[];
  /** For each new token, where the token before it stands among the past and the new ones; -1 if there is none. */
  parents: readonly number[];
  /** Its tokens are of texts for which `isLongText` holds, and so were those of its past. */
  isLong?: boolean | undefined;
}

export function pastLength({ kept, alsoKept }: Step): number {
  return kept + alsoKept.length;
}

/** Steps get shorter far into a trace, so that their attention scores stay the same size. */
export function stepSize({ heads }: Shape, past: number): number {
  return STEP_SIZES.findLast((size) => 4 * heads * size * (past + size) <= MAX_SCORE_BYTES) ?? STEP_SIZES[0]!;
}

/** Goes straight on from the cache's first tokens. */
export function straightStep(kept: number, ids: readonly number[], sequences: readonly number[] = [0]): Step {
  return {
    kept,
    alsoKept: [],
    sequences,
    ids,
    parents: range(ids.length / sequences.length).map((token) => kept + token - 1),
  };
}

function tokenPositions(step: Step): number[] {
  const past = pastLength(step);
  const positions: number[] = [];
  for (const parent of step.parents) positions.push(1 + (parent < past ? parent : positions[parent - past]!));
  return positions;
}

/** One for each of `ids`. */
export function positionsOf(step: Step): number[] {
  return tokenPositions(step).flatMap((position) => step.sequences.map(() => position));
}

/** [tokens, past + tokens], to add to the scores: a token sees itself and its ancestors within the window. */
function maskOf(step: Step, window = Infinity): Tensor {
  const [past, positions] = [pastLength(step), tokenPositions(step)];
  const width = past + positions.length;
  const data = new Float32Array(positions.length * width).fill(HIDDEN);
  positions.forEach((position, token) => {
    const row = data.subarray(token * width, (token + 1) * width);
    const oldest = Math.max(0, position - window + 1);
    let key = past + token;
    for (; key >= past; key = step.parents[key - past]!) if (positions[key - past]! >= oldest) row[key] = 0;
    row.fill(0, oldest, key + 1);
  });
  return { data, dims: [positions.length, width] };
}

function rotaryTables(step: Step, prefix: string, frequencies: number[] | undefined, scale = 1): Feeds {
  if (!frequencies) return {};
  const angles = Float32Array.from(positionsOf(step).flatMap((position) => frequencies.map((turn) => position * turn)));
  const table = (wave: (angle: number) => number): Tensor => ({
    data: angles.map((angle) => scale * wave(angle)),
    dims: [angles.length / frequencies.length, frequencies.length],
  });
  return { [`${prefix}cos`]: table(Math.cos), [`${prefix}sin`]: table(Math.sin) };
}

/** What attention needs to know of a step. */
export function feedsOf(step: Step, architecture: Structure): Feeds {
  const { shape, window, rotaryFrequencies, rotaryScale, otherRotary, longRotary } = architecture;
  const [tokens, batch] = [step.parents.length, step.sequences.length];
  const keys = pastLength(step) + tokens;
  const dims = (...sizes: number[]): Feeds[string] => ({ data: BigInt64Array.from(sizes, BigInt), dims: [4] });
  return {
    step_shape: dims(tokens, batch, -1, shape.headSize),
    score_shape: dims(batch, shape.heads, tokens, keys),
    grouped_shape: dims(batch, shape.kvHeads, -1, keys),
    mask: maskOf(step),
    ...(window && { window_mask: maskOf(step, window.size) }),
    ...rotaryTables(step, "", step.isLong ? longRotary?.frequencies : rotaryFrequencies, rotaryScale),
    ...rotaryTables(step, "other_", otherRotary?.frequencies, otherRotary?.scale),
  };
}
