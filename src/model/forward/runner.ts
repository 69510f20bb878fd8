import { range } from "d3-array";
import { ON_CPU, type Placement } from "../devices/options";
import type { KeyValues } from "./cache";
import { borrow, type Loan } from "./kept-model";
import { embed, type Model } from "./model";
import { graphOf, Stage, type StepStates } from "./stage";
import type { Step } from "./step";

/** The keys and values of every stage. A stage that has run nothing has none. */
export type CacheParts = (KeyValues | undefined)[];

export interface RunOptions {
  /** The cache to go on from, which is updated in place. Without one, each stage's is dropped when it is done. */
  cache?: CacheParts;
  /** Hears what share of the work is done. */
  onProgress?: ((share: number) => void) | undefined;
}

/** Refuses weights that do not belong to the config, before any are read. */
export function checkWeights(model: Model): void {
  graphOf(model, range(model.architecture.shape.layers), ON_CPU);
  model.weights.refuseUnused();
}

/** Runs steps through a whole model: with all of its weights in memory, or with one layer's at a time. */
export class Runner {
  private constructor(
    readonly model: Model,
    readonly placement: Placement,
    private readonly whole: Loan | null,
    private readonly once = false,
  ) {}

  static async whole(model: Model, placement: Placement): Promise<Runner> {
    return new Runner(model, placement, await borrow(model, placement));
  }

  /** "once" is for a few tokens, and makes each layer quicker to load and slower to run. */
  static layerByLayer(model: Model, placement: Placement, use?: "once"): Runner {
    return new Runner(model, placement, null, use === "once");
  }

  get isLayerByLayer(): boolean {
    return this.whole === null;
  }

  /** Gives each step's hidden states, after the final norm and in the middle, as soon as they are known. */
  async *run<Item extends Step>(
    steps: readonly Item[],
    { cache, onProgress }: RunOptions = {},
  ): AsyncGenerator<StepStates & { step: Item }> {
    if (steps.length === 0) return;
    const stages = this.whole ? 1 : this.model.architecture.shape.layers;
    const streams: (StepStates | undefined)[] = [];
    const parts = cache ?? [];
    for (const index of range(stages)) {
      const stage = this.whole?.stage ?? (await Stage.load(this.model, [index], this.placement, this.once));
      try {
        for (const [done, step] of steps.entries()) {
          const input = streams[done]?.hidden ?? embed(this.model, step);
          const { keyValues, ...given } = await stage.run(step, input, parts[index]);
          const states = { ...streams[done], ...given };
          parts[index] = keyValues;
          streams[done] = index < stages - 1 ? states : undefined;
          if (index === stages - 1) yield { step, ...states };
          onProgress?.((index + (done + 1) / steps.length) / stages);
        }
      } finally {
        if (!cache) {
          parts[index]?.release();
          parts[index] = undefined;
        }
        if (!this.whole) await stage.release();
      }
    }
  }

  async release(): Promise<void> {
    await this.whole?.giveBack();
  }
}
