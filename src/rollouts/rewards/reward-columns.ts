import { greatest, mean, sum } from "d3-array";
import { remedy, type Remedy } from "../../common/remedies";
import { counted } from "../../common/text";
import { evenly, weightedSum, weightsByName, type RewardWeights, type Weights } from "./components";
import { readField, type Components } from "../fields/fields";
import { isExpectedAnswerName } from "../fields/expected-answer";
import { advantageOf } from "../groups/group-size";
import { isList, without, type JsonObject } from "../containers/json";
import { scalar } from "../fields/numbers";
import { keyForm } from "../fields/paths";
import type { Note } from "../formats/quirks";

// TRL logs a column for each reward function, then whatever else those chose to log, and says nowhere which is which.

const NOT_COMPONENTS = ["step", "group", "prompt", "completion", "advantage", "advantages", "answer", "correct"];
const REWARD_NAME = /reward/i;
/** Trainers compute in fp32, and some round what they log. */
const TOLERANCE = 2e-3;
const SMALL_WEIGHT = 0.1;
/** Whole numbers beyond this count something, such as words, unless their name says that they are a reward. */
const LARGEST_REWARD = 10;

const partsOf = (row: JsonObject, names: readonly string[]): JsonObject =>
  Object.fromEntries(names.map((name) => [name, Object.hasOwn(row, name) ? row[name] : null]));

/** In the file's order. An empty cell of a table is no key, so the fullest row shows that best. */
function columnsOf(rows: readonly JsonObject[]): string[] {
  return [...new Set([greatest(rows, (row) => Object.keys(row).length)!, ...rows].flatMap(Object.keys))];
}

function numericColumns(rows: readonly JsonObject[]): string[] {
  const isNumeric = (name: string): boolean => {
    const values = rows.map((row) => scalar(row[name])).filter((value) => value !== undefined);
    // One bad cell must not turn a column into text.
    return 2 * values.filter(Number.isFinite).length >= values.length;
  };
  return columnsOf(rows).filter((name) => !NOT_COMPONENTS.includes(keyForm(name)) && isNumeric(name));
}

/** Reward functions come straight after the completion, and give fractions: never text, booleans or integers. */
function possibleRewards(rows: readonly JsonObject[], numeric: string[], integers: readonly string[]): string[] {
  const columns = columnsOf(rows);
  const after = columns.slice(columns.findIndex((name) => keyForm(name) === "completion") + 1);
  const isFraction = (name: string): boolean =>
    numeric.includes(name) && !integers.includes(name) && !rows.some((row) => typeof row[name] === "boolean");
  const end = after.findIndex((name) => !isFraction(name) && !NOT_COMPONENTS.includes(keyForm(name)));
  const leading = end < 0 ? after : after.slice(0, end);
  return numeric.filter((name) => leading.includes(name) || REWARD_NAME.test(name));
}

/** It stands among the rewards, but holds the expected answer or a count. */
function isExtra(rows: readonly JsonObject[], name: string): boolean {
  const values = rows.map((row) => scalar(row[name])).filter(Number.isFinite) as number[];
  const isCount =
    values.every(Number.isInteger) && values.some((one) => one > LARGEST_REWARD) && new Set(values).size > 3;
  return !REWARD_NAME.test(name) && (isExpectedAnswerName(name) || isCount);
}

/** However they are scaled, a group's advantages rise in a straight line with its rewards. */
function isInLine(rows: readonly JsonObject[], weights: Weights): boolean {
  const pairs = rows.flatMap((row): [number, number][] => {
    const parts = readField(
      "reward",
      partsOf(
        row,
        weights.map(([name]) => name),
      ),
    ) as Components;
    if (Object.values(parts).includes(NaN)) return [];
    const [reward, advantage] = [weightedSum(parts, weights), advantageOf(row)];
    return reward !== undefined && typeof advantage === "number" ? [[reward, advantage]] : [];
  });
  const [x, y] = [0, 1].map((side) => {
    const centre = mean(pairs, (pair) => pair[side])!;
    return pairs.map((pair) => pair[side]! - centre);
  }) as [number[], number[]];
  const spread = sum(x, (value) => value ** 2);
  const slope = spread < 1e-14 ? 0 : sum(x, (value, index) => value * y[index]!) / spread;
  if (spread > 1e-4 && slope < 1e-6) return false;
  return y.every((value, index) => Math.abs(value - slope * x[index]!) <= TOLERANCE);
}

/** The columns that make up the reward, checked against the logged advantages. */
export function findRewardColumns(
  groups: readonly JsonObject[][],
  integers: readonly string[],
  given: RewardWeights | undefined,
  note: Note,
): { names: string[]; fits: boolean } {
  const rows = groups.flat();
  const numeric = numericColumns(rows);
  const listed = possibleRewards(rows, numeric, integers);
  const misfits = (weights: Weights): number => groups.filter((group) => !isInLine(group, weights)).length;

  // Where no sum is in line without such a column, and one is with it, it is a reward after all.
  const plain = listed.filter((name) => !isExtra(rows, name));
  const fitsSome = (names: readonly string[]): boolean =>
    names.some((_, index) => misfits(evenly(names.slice(0, index + 1))) === 0);
  const possible = plain.length < listed.length && !fitsSome(plain) && fitsSome(listed) ? listed : plain;
  const extras = listed.filter((name) => !possible.includes(name));
  const lastNamed = possible.findLastIndex((name) => REWARD_NAME.test(name));
  const prefixes = possible.map((_, index) => possible.slice(0, index + 1));
  // Where some are named as rewards, later ones need the advantages to speak for them; otherwise, against them.
  const sets =
    lastNamed >= 0 ? [...prefixes.slice(lastNamed), ...prefixes.slice(0, lastNamed).reverse()] : prefixes.reverse();
  const total = numeric.filter((name) => keyForm(name) === "reward");
  const choices = given
    ? [weightsByName(given, isList(given) ? listed : numeric)]
    : [...(total.length > 0 ? [total] : []), ...sets].map(evenly);
  const fitting = choices.filter((weights) => misfits(weights) === 0);
  const chosen = fitting[0] ?? choices[0] ?? [];
  const names = chosen.map(([name]) => name);

  const taken = `the reward is taken to be ${chosen.map(([name, weight]) => (weight === 1 ? name : `${weight} × ${name}`)).join(" + ")}`;
  const remedyFor = (some: readonly string[]): Remedy =>
    remedy("trainersWeights", some.map((name) => `${name}=1`).join(","));
  const hasRivals = fitting.length > 1 && possible.some((name) => !REWARD_NAME.test(name));
  // A column that only moves in step with the others fits with a small weight as well as with none.
  const mayCount = (name: string): boolean => !names.includes(name) && misfits([...chosen, [name, SMALL_WEIGHT]]) === 0;
  if (chosen.length > 0 && fitting.length === 0) {
    note([`${taken}, which does not give the logged advantages. `, remedyFor(possible)]);
  } else if (!given && total.length === 0 && (hasRivals || possible.some(mayCount))) {
    note([
      `${taken}, though the file does not show which of ${counted(possible.length, "column")} are rewards. `,
      remedyFor(names),
    ]);
  } else if (!given && total.length === 0 && names.length > 0 && extras.some(isExpectedAnswerName)) {
    // A group's traces share their expected answer, so the advantages cannot rule that column out.
    note([
      `${taken}, without ${new Intl.ListFormat("en").format(extras)}, though the file does not show which columns are rewards. `,
      remedyFor(names),
    ]);
  }
  return { names, fits: fitting.length > 0 };
}

/** The row with those columns as the parts of its `reward`. */
export function withRewardColumns(row: JsonObject, names: readonly string[], isWeighted: boolean): JsonObject {
  if (names.length === 0 || (names.length === 1 && keyForm(names[0]!) === "reward" && !isWeighted)) return row;
  // The sum refuses a cell that is no number too, but could not quote it or tell of a doubtful comma.
  const parts = partsOf(row, names);
  for (const name of names) readField("advantage", parts[name]);
  return { ...without(row, names), reward: parts };
}
