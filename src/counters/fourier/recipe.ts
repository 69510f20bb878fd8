/** A Coin Flipping Network whose head is a ridge regression on random Fourier features. */
import { UserError } from "../../common/errors";
import { counted } from "../../common/text";
import { sum } from "../../merci/statistics";
import { tokensIn } from "../../model/state-source";
import type { Tensor } from "../../tensor/tensor";
import { headFingerprint } from "../identity";
import type { OwnFile } from "../own-file";
import type { Recipe } from "../recipe";
import { DEFAULT_FEATURES, drawFeatures } from "./features";
import { readFourierHead, STORED_AS } from "./head-file";
import { loadKeptVisits } from "./sources";
import { emptySums } from "./sums";
import { readSums, SUMS, sumsOf } from "./sums-file";
import { FourierTally } from "./tally";
import { VISITS, Visits } from "./visits";
import { fitWhitening } from "./whitening";

const ownerOf = ({ path }: OwnFile): string => headFingerprint({ name: "", file: path });

export const FOURIER: Recipe = {
  storedAs: STORED_AS,
  sideFiles: [SUMS, VISITS],
  options: ["features"],
  canLeaveOut: false,
  seedsSample: true,

  describeEmpty: ({ features = DEFAULT_FEATURES, seed }) => `empty ${features}${seed ? `, seed ${seed}` : ""}`,

  read(file) {
    const keptTraces = (): Visits | null => Visits.beside(file.path, ownerOf(file));
    return {
      ...readFourierHead(file),
      keptTraces,
      loadVisits() {
        const visits = keptTraces();
        if (visits?.traces.length) return loadKeptVisits(visits);
        throw new UserError(
          `The states that this head has seen are not stored in ${file.path + VISITS}. Fit the head again to store them.`,
        );
      },
    };
  },

  async start(sample, width, { features: size = DEFAULT_FEATURES, seed = 0, alone }, reporter) {
    function* states(): Generator<Tensor> {
      for (const { chunks } of sample()) yield* chunks;
    }
    const rows = sum(Array.from(sample(), tokensIn));
    if (rows < width) {
      reporter.warn(`Only ${counted(rows, "token")} were counted, so nearly everything will look new to this head.`);
    }
    reporter.progress({ stage: "Whitening the states" });
    const features = drawFeatures(await fitWhitening(states, width), size, seed);
    return FourierTally.open(emptySums(features, seed), alone ? null : new Visits(features, seed), alone);
  },

  continue(file, { alone }) {
    const owner = ownerOf(file);
    const [sums, visits] = [sumsOf(file, owner), alone ? null : Visits.beside(file.path, owner)];
    return () => FourierTally.open(sums, visits, alone);
  },

  resume: (progress) => FourierTally.open(readSums(progress).sums, null),
};
