import { UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import type { Components } from "../fields/fields";
import { isList } from "../containers/json";
import { entry, keyForm } from "../fields/paths";

/** By name, or in the order of the components. A component with no weight is left out of the reward. */
export type RewardWeights = Record<string, number> | number[];

/** Once they have been matched to the components. */
export type Weights = [name: string, weight: number][];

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

export function weightsByName(weights: RewardWeights, names: readonly string[]): Weights {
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
export function weightedSum(parts: Components, weights: Weights): number | undefined {
  const terms = weights.flatMap(([name, weight]) => {
    const part = entry(parts, name);
    if (Number.isNaN(part)) throw new UserError(`the reward's part "${excerpt(name, 40)}" should be a finite number`);
    return typeof part === "number" ? [weight * part] : [];
  });
  return terms.length > 0 ? terms.reduce((sum, term) => sum + term, 0) : undefined;
}

export const evenly = (names: readonly string[]): Weights => names.map((name) => [name, 1]);
