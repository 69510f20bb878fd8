/** Counts sequences of three tokens. It needs no model, and knows only wording. */
import { UserError } from "../../common/errors";
import { NGRAM_RECIPE } from "../../common/wording-only";
import { LARGEST_CAPACITY, type Recipe } from "../recipe";
import { savedHead } from "./counter";
import { readCount } from "./head-file";
import { NO_LIMIT } from "./kept-text";
import { Table } from "./table";
import { NgramTally } from "./tally";

export const NGRAM: Recipe = {
  storedAs: NGRAM_RECIPE,

  describeEmpty: ({ capacity = LARGEST_CAPACITY, halfLife, seed = 0 }) =>
    [NGRAM_RECIPE, capacity, halfLife, seed].join(),

  read(file) {
    const { count, fit } = readCount(file);
    return savedHead(count, fit, file.path);
  },

  start(_sample, _width, { capacity = LARGEST_CAPACITY, halfLife = null, seed = 0, alone }) {
    const empty = { table: new Table(), members: [], age: 0, step: null, batches: 0, visits: 0, stages: [] };
    const text = alone ? null : { traces: [], limit: NO_LIMIT };
    return Promise.resolve(new NgramTally({ ...empty, text, capacity, halfLife, seed }));
  },

  continue(file, options) {
    const { count } = readCount(file);
    const { capacity = count.capacity, halfLife = count.halfLife, alone } = options;
    const text = alone ? null : count.text;
    return () => Promise.resolve(new NgramTally({ ...count, capacity, halfLife, text, stages: [] }));
  },

  resume: (progress) => Promise.resolve(new NgramTally(readCount(progress).count)),

  merge() {
    throw new UserError("An ngram head cannot be merged. Add the other rollouts to it with fit --from.");
  },
};
