import { z } from "zod";
import { UserError } from "../common/errors";
import { excerpt } from "../common/text";
import { FOURIER } from "./fourier/recipe";
import { KERNEL } from "./kernel/recipe";
import type { OwnFile } from "./own-file";
import type { Recipe, RecipeOptions } from "./recipe";

/** The first is the default. */
const RECIPES = { kernel: KERNEL, fourier: FOURIER } satisfies Record<string, Recipe>;

export type RecipeName = keyof typeof RECIPES;
export const RECIPE_NAMES = Object.keys(RECIPES) as RecipeName[];

/** Of any recipe: a head that replaces another must not leave that one's files beside it. */
export const SIDE_FILES = Object.values(RECIPES).flatMap(({ sideFiles }) => sideFiles);

export interface RecipeChoice extends RecipeOptions {
  recipe?: RecipeName | undefined;
}

const FLAGS: Record<keyof RecipeOptions, string> = {
  features: "--features",
  capacity: "--capacity",
  halfLife: "--half-life",
};

function optionsIn(choice: RecipeOptions): (keyof RecipeOptions)[] {
  return (Object.keys(FLAGS) as (keyof RecipeOptions)[]).filter((option) => choice[option] !== undefined);
}

function checked(name: RecipeName, choice: RecipeOptions): Recipe {
  const foreign = optionsIn(choice).find((option) => !RECIPES[name].options.includes(option));
  if (foreign) throw new UserError(`The ${name} recipe has no ${FLAGS[foreign]}. Leave that flag out.`);
  return RECIPES[name];
}

/** The recipe that is named, or else the first that has one of the options that are given. */
export function recipeFor(choice: RecipeChoice): Recipe {
  const implied = RECIPE_NAMES.find((name) => optionsIn(choice).some((one) => RECIPES[name].options.includes(one)));
  return checked(choice.recipe ?? implied ?? RECIPE_NAMES[0]!, choice);
}

export function recipeOf(file: OwnFile, choice: RecipeChoice = {}): Recipe {
  const { recipe: stored } = file.metadata(z.object({ recipe: z.string() }), Infinity);
  const name = RECIPE_NAMES.find((one) => RECIPES[one].storedAs === stored);
  if (!name) {
    throw new UserError(
      `${file.path} was made by the recipe "${excerpt(stored, 40)}", which this release does not know. Update Merci Lens.`,
    );
  }
  if ((choice.recipe ?? name) !== name) {
    throw new UserError(
      `${file.path} is a ${name} head, so it cannot be continued as a ${choice.recipe} head. Leave out --recipe.`,
    );
  }
  return checked(name, choice);
}
