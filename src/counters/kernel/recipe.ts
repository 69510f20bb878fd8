/** Computes the count that a Coin Flipping Network estimates, from stored visits, so it has no coin noise. */
import { WHERE_MIDDLE_IS } from "../../common/middle-layer";
import { DEFAULT_CAPACITY, type Recipe } from "../recipe";
import { kernelHead, RECIPE } from "./counter";
import { fitViews } from "./fit-views";
import { readCount } from "./head-file";
import { mergeHeads } from "./merge";
import { Projector } from "../views";
import { rehearseHead } from "./rehearsal";
import { chooseResolution } from "./resolution";
import { nothingStored } from "./store";
import { KernelTally } from "./tally";

export const KERNEL: Recipe = {
  storedAs: RECIPE,

  describeEmpty: ({ capacity = DEFAULT_CAPACITY, halfLife, seed = 0 }) => [RECIPE, capacity, halfLife, seed].join(),

  read(file) {
    const { count, fit } = readCount(file);
    return kernelHead(count, fit);
  },

  async start(
    sample,
    width,
    { capacity = DEFAULT_CAPACITY, halfLife = null, seed = 0, expectedVisits = 0, alone, site },
    reporter,
  ) {
    reporter.progress({ stage: "Setting up the count" });
    const views = await fitViews(sample, width);
    if (views.every(({ layer }) => layer === "final")) {
      reporter.warn(
        "This backbone gives only its last layer, so the head is worse at recognising a reasoning step that it has seen in another problem, and does not recognise a rewording. " +
          WHERE_MIDDLE_IS,
      );
    }
    const projector = await Projector.open(views, site);
    const resolution = await chooseResolution(sample(), views, projector, { visits: expectedVisits, capacity });
    const empty = { stored: nothingStored(views.length), batches: [], step: null, thinnings: 0, stages: [] };
    return new KernelTally({ views, resolution, capacity, halfLife, seed, hasText: !alone, ...empty }, projector);
  },

  continue(file, options) {
    const { count } = readCount(file);
    const { capacity = count.capacity, halfLife = count.halfLife, alone } = options;
    return (site) =>
      KernelTally.open({ ...count, capacity, halfLife, hasText: count.hasText && !alone, stages: [] }, site);
  },

  resume: (progress, site) => KernelTally.open(readCount(progress).count, site),
  rehearse: rehearseHead,
  merge: mergeHeads,
};
