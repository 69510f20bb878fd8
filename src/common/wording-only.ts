/** The recipe that counts sequences of words, as heads and runs name it. */
export const NGRAM_RECIPE = "ngram";

/** What stands in the place of a checkpoint's name for that recipe. Heads and runs hold it, so it must not change. */
export const NO_MODEL = "no model (wording only)";
