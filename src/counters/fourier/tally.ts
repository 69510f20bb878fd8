import type { Content } from "../../common/files";
import type { Visit } from "../counter";
import type { HeadFiles, Tally } from "../tally";
import type { FitRecord, Head } from "../head";
import { fileFingerprint } from "../identity";
import type { Network } from "../network";
import { loadDirections } from "./features";
import { encodeHead, fourierHead } from "./head-file";
import type { Sums } from "./sums";
import { Summer } from "./summer";
import { encodeSums, SUMS } from "./sums-file";
import { VISITS, type Visits } from "./visits";

type Record = Omit<FitRecord, "visitWeight">;

export class FourierTally implements Tally {
  private constructor(
    private readonly summer: Summer,
    private readonly directions: Network,
    private readonly kept: Visits | null,
    private readonly alone: boolean,
  ) {}

  static async open(sums: Sums, kept: Visits | null, alone = false): Promise<FourierTally> {
    return new FourierTally(await Summer.open(sums), await loadDirections(sums.features), kept, alone);
  }

  get visits(): number {
    return this.summer.sums.visits;
  }

  /** Its visits never fade, so steps mean nothing to it. */
  beginSteps(): void {}

  async add({ trace, states: { chunks } }: Visit): Promise<void> {
    for (const states of chunks) await this.summer.add(states, trace.times);
    await this.kept?.add(trace, () => Promise.all(chunks.map((states) => this.directions.run(states))));
  }

  async head(record: Record): Promise<Head> {
    const { readout, visitWeight } = await this.summer.solve();
    return fourierHead(this.summer.sums.features, readout, { ...record, visitWeight });
  }

  async finish(record: Record): Promise<{ files: HeadFiles; visitWeight: number }> {
    const { readout, visitWeight, priorPrecision } = await this.summer.solve();
    const { sums } = this.summer;
    const details = { seed: sums.seed, visits: sums.visits, prior_precision: priorPrecision };
    const head = encodeHead(sums.features, readout, { ...record, visitWeight }, details);
    const owner = fileFingerprint(head);
    return {
      files: [
        [SUMS, this.alone ? null : encodeSums(sums, owner)],
        [VISITS, this.kept?.encode(owner) ?? null],
        ["", [head]],
      ],
      visitWeight,
    };
  }

  async progress(owner: string): Promise<Content> {
    await this.summer.flush();
    return encodeSums(this.summer.sums, owner);
  }

  async release(): Promise<void> {
    await Promise.all([this.summer.release(), this.directions.release()]);
  }
}
