import { groups, min, range, sum } from "d3-array";
import type { JsonObject } from "../containers/json";
import { scalar } from "../fields/numbers";
import { entry } from "../fields/paths";

// TRL logs no group, and a step may draw one prompt twice. A group's advantages add up to 0, which shows where it ends.

const TOLERANCE = 2e-3;

export const advantageOf = (row: JsonObject): unknown => scalar(entry(row, "advantage") ?? entry(row, "advantages"));

function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return range(0, items.length, size).map((start) => items.slice(start, start + size));
}

/** Rows of one step and prompt, in chunks of at most this size. */
export function groupsOfRows(rows: readonly JsonObject[], size = rows.length): JsonObject[][] {
  const byPrompt = groups(rows, (row) => JSON.stringify(["step", "group", "prompt"].map((key) => entry(row, key))));
  return byPrompt.flatMap(([, same]) => chunks(same, size));
}

function addsToZero(group: readonly JsonObject[]): boolean {
  const advantages = group.map(advantageOf);
  return advantages.every(Number.isFinite) && Math.abs(sum(advantages as number[])) <= TOLERANCE * group.length;
}

/** The sizes that the trainer's groups may have, the largest first. `isCut` is for a sample that ends before its file. */
export function possibleGroupSizes(rows: readonly JsonObject[], isCut: boolean): number[] {
  const whole = groupsOfRows(rows).slice(0, isCut ? -1 : undefined);
  const fits = (size: number): boolean =>
    whole.every((same) => same.length % size === 0 && chunks(same, size).every(addsToZero));
  const showsSomething = rows.some((row) => advantageOf(row));
  return showsSomething ? range(min(whole, ({ length }) => length) ?? 0, 1, -1).filter(fits) : [];
}
