import { UserError } from "../common/errors";
import { excerpt } from "../common/text";
import { readField, type Components } from "./fields";
import type { Format } from "./formats";
import { isList, isObject } from "./json";
import type { Extract } from "./layout";
import { keyForm } from "./paths";
import type { Note } from "./quirks";

/** By name, or in the order of the components. A component with no weight is left out of the reward. */
export type RewardWeights = Record<string, number> | number[];

export const WEIGHTS_FORM = "numbers like 1,0.5, or names with numbers like accuracy=1,format=0.5";

/** Undefined unless the text has the WEIGHTS_FORM. */
export function weightsIn(text: string): RewardWeights | undefined {
  const items = text.split(",").map((item) => item.split("=").map((part) => part.trim()));
  const weights = items.map((item) => (item.at(-1) === "" ? NaN : Number(item.at(-1))));
  if (!weights.every(Number.isFinite)) return undefined;
  if (items.every((item) => item.length === 1)) return weights;
  if (items.some((item) => item.length !== 2)) return undefined;
  return Object.fromEntries(items.map(([name], index) => [name!, weights[index]!]));
}

/** It would spoil every record alike, so it ends the import. */
export class WrongWeights extends UserError {}

export function weightsByName(weights: RewardWeights, names: readonly string[]): [string, number][] {
  const listed = `its reward's components are ${excerpt(names.join(", "), 200) || "none"}`;
  if (isList(weights)) {
    if (weights.length > names.length) throw new WrongWeights(`there are ${weights.length} weights, and ${listed}`);
    return weights.map((weight, index) => [names[index]!, weight]);
  }
  return Object.entries(weights).map(([wanted, weight]) => {
    const name = names.find((other) => keyForm(other) === keyForm(wanted));
    if (name === undefined) throw new WrongWeights(`there is a weight for "${wanted}", and ${listed}`);
    return [name, weight];
  });
}

/** As in TRL: a component with no value adds nothing, and with no value at all there is no reward. */
export function weightedSum(parts: Components, weights: readonly [string, number][]): number | undefined {
  const terms = weights.flatMap(([name, weight]) => (parts[name] === undefined ? [] : [weight * parts[name]]));
  return terms.length > 0 ? terms.reduce((sum, term) => sum + term, 0) : undefined;
}

function totalOf(
  parts: Components,
  format: Format,
  weights: RewardWeights | undefined,
  note: Note,
): number | undefined {
  const names = Object.keys(parts);
  if (names.length === 0) return undefined;
  if (weights) return weightedSum(parts, weightsByName(weights, names));
  if (format.hasRewardColumns)
    return weightedSum(
      parts,
      names.map((name) => [name, 1]),
    );
  const named =
    names.find((name) => /^(?:reward|total|total_reward)$/i.test(name)) ?? names.find((name) => /^score$/i.test(name));
  if (!named && names.length > 1) {
    note(
      `the reward is taken to be "${excerpt(names[0]!, 40)}", the first of ${excerpt(names.join(", "), 200)}. ` +
        "For another, pass --reward-weights NAME=1",
    );
  }
  return parts[named ?? names[0]!];
}

/** Makes one number of a reward that came in parts. */
export function settleReward(
  extract: Extract,
  format: Format,
  weights: RewardWeights | undefined,
  note: Note,
): Extract {
  const { fields, leftovers } = extract;
  let { reward } = fields;
  let rewards: Extract["rewards"];
  if (typeof reward === "object") {
    const known = Object.entries(reward).filter((part): part is [string, number] => part[1] !== undefined);
    rewards = known.length > 0 ? Object.fromEntries(known) : undefined;
    reward = totalOf(reward, format, weights, note);
  } else if (weights && isObject(leftovers["rewards"])) {
    reward = totalOf(readField("reward", leftovers["rewards"]) as Components, format, weights, note);
  } else if (weights && reward !== undefined) {
    note("its rewards have no components, so --reward-weights does nothing");
  }
  const verdict = format.isGraded && !weights ? readField("correct", reward) : undefined;
  return { ...extract, rewards, fields: { ...fields, reward, correct: fields.correct ?? verdict } };
}
