/** The named parts of a trace's reward, and what their names say of them. */
import { LRUCache } from "lru-cache";
import type { Trace } from "../../rollouts/trace";

/** `style` is paid for a response's form or length, whatever its answer. */
export type PartKind = "correctness" | "style" | "other";

export interface RewardPart {
  name: string;
  kind: PartKind;
  value: number;
}

const STYLE =
  / (?:format\w*|fmt|xml\w*|tags?|len|length|overlong|penalty|repetition|cosine|style|language|int|think\w*) /;
const CORRECTNESS =
  / (?:acc|accuracy|correct|correctness|exact match|em|math verify|solved|answer (?:reward|score)|check answer) /;
/** Beside a `rewards` object, a part may be a field of its own. */
const PART_FIELD = / (?:rewards?|scores?) |^ (?:is )?(?:acc|accuracy|correct|correctness) $/;
/** These restate the whole reward, or sum up a group. */
const NO_PART = /^ (?:(?:raw|logged|total|final) )?(?:rewards?|scores?) $| (?:mean|avg|best|max|min|std) /;

const names = new LRUCache<string, { kind: PartKind | null; isField: boolean }>({
  max: 1000,
  memoMethod(name) {
    const words = ` ${name
      .replace(/(?<=[a-z])(?=[A-Z])|[^a-zA-Z]+/g, " ")
      .toLowerCase()
      .trim()} `;
    const kind = STYLE.test(words) ? "style" : CORRECTNESS.test(words) ? "correctness" : "other";
    return { kind: NO_PART.test(words) ? null : kind, isField: PART_FIELD.test(words) };
  },
});

function addParts(holder: object, parts: RewardPart[], isTrace: boolean): void {
  for (const [name, value] of Object.entries(holder) as [string, unknown][]) {
    if (typeof value !== "number" && typeof value !== "boolean") continue;
    const { kind, isField } = names.memo(name);
    const isPart = kind !== null && (!isTrace || (isField && name !== "correct"));
    if (isPart && Number.isFinite(Number(value))) parts.push({ name, kind, value: Number(value) });
  }
}

/** From its `rewards`, and then from fields such as `format_reward`. */
export function rewardPartsOf(trace: Trace): RewardPart[] {
  const parts: RewardPart[] = [];
  const { rewards } = trace;
  if (typeof rewards === "object" && rewards && !Array.isArray(rewards)) addParts(rewards, parts, false);
  addParts(trace, parts, true);
  return parts;
}

/** The first part that is named for correctness. */
export const correctnessIn = (parts: readonly RewardPart[]): RewardPart | undefined =>
  parts.find(({ kind }) => kind === "correctness");
