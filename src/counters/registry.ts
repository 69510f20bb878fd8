import { z } from "zod";
import { UserError } from "../common/errors";
import { excerpt } from "../common/text";
import { KERNEL } from "./kernel/recipe";
import { NGRAM } from "./ngram/recipe";
import type { OwnFile } from "./own-file";
import type { Recipe, RecipeOptions } from "./recipe";

export { FOURIER_SIDE_FILES as SIDE_FILES } from "./fourier/head-file";

/** The recipes that count here. `fourier` and `mlp` heads only score, and `open.ts` reads those. */
const RECIPES = { kernel: KERNEL, ngram: NGRAM } satisfies Record<string, Recipe>;

export type RecipeName = keyof typeof RECIPES;
export const RECIPE_NAMES = Object.keys(RECIPES) as RecipeName[];

export interface RecipeChoice extends RecipeOptions {
  recipe?: RecipeName | undefined;
}

export function recipeFor({ recipe = "kernel" }: RecipeChoice): Recipe {
  return RECIPES[recipe];
}

export function recipeOf(file: OwnFile): Recipe {
  const { recipe: stored } = file.metadata(z.object({ recipe: z.string() }), Infinity);
  const recipe = Object.values(RECIPES).find(({ storedAs }) => storedAs === stored);
  if (recipe) return recipe;
  throw new UserError(
    `${file.path} was made by the recipe "${excerpt(stored, 40)}", which this release does not know. Update Merci Lens.`,
  );
}
