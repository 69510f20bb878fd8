import type { Architecture } from "../architectures/architecture";
import { Blocks } from "../architectures/blocks";
import { ON_CPU, type Placement } from "../devices/options";
import { Graph } from "../tensor/graph";
import { createSession, type Held, type Session } from "../tensor/runtime";
import { withRowCount, type Tensor } from "../tensor/tensor";
import { byteWeightsOf } from "./byte-weights";
import { emptyKeyValues, holdsCache, slotsOf, type KeyValues } from "./cache";
import type { Model } from "./model";
import { feedsOf, STEP_SIZES, type Step } from "./step";

/** Each is [tokens × sequences, hidden]. */
export interface StepStates {
  hidden: Tensor;
  /** The residual stream half-way through the model. */
  middle?: Tensor | undefined;
}

/** The layer whose output is transformers' `hidden_states[layers // 2]`. */
export function middleLayerOf({ shape }: Architecture): number {
  return Math.max(1, Math.floor(shape.layers / 2)) - 1;
}

export function graphOf({ architecture, weights }: Model, layers: readonly number[], placement: Placement): Graph {
  const graph = new Graph();
  const blocks = new Blocks(graph, weights, architecture, placement);
  let x = graph.input("stream", ["rows", architecture.shape.hidden]);
  for (const layer of layers) {
    x = architecture.layer(blocks, x, layer);
    if (layer === middleLayerOf(architecture)) graph.output("middle", x);
  }
  graph.output("hidden", layers.at(-1) === architecture.shape.layers - 1 ? architecture.finalNorm(blocks, x) : x);
  return graph;
}

/** The final norm alone, for a residual stream that was computed elsewhere. */
export function loadFinalNorm({ architecture, weights }: Model): Promise<Session<"hidden", Tensor>> {
  const graph = new Graph();
  const stream = graph.input("stream", ["rows", architecture.shape.hidden]);
  graph.output("hidden", architecture.finalNorm(new Blocks(graph, weights, architecture, ON_CPU), stream));
  return createSession<"hidden", Tensor>(graph, { device: "cpu" });
}

/** Consecutive layers, loaded. The model's last layer comes with the final norm. */
export class Stage {
  private constructor(
    private readonly architecture: Architecture,
    private readonly layers: readonly number[],
    private readonly placement: Placement,
    private readonly session: Session<string, Tensor | Held>,
  ) {}

  static async load(model: Model, layers: readonly number[], placement: Placement, once = false): Promise<Stage> {
    const { device } = placement;
    const held = holdsCache(device) ? slotsOf(layers).map((slot) => `present${slot}`) : [];
    const session = await createSession<string, Tensor | Held>(graphOf(model, layers, placement), {
      device,
      held,
      once,
      supplies: placement.precision === "int8" ? await byteWeightsOf(model, layers) : undefined,
    });
    return new Stage(model.architecture, layers, placement, session);
  }

  /** Gives `middle` if the model's middle layer is among these. */
  async run(step: Step, input: Tensor, before?: KeyValues): Promise<StepStates & { keyValues: KeyValues }> {
    const { device } = this.placement;
    const count = step.parents.length;
    const size = device === "cpu" || count === 1 ? count : STEP_SIZES.find((size) => size >= count)!;
    const padded = { ...step, parents: [...step.parents, ...new Array<number>(size - count).fill(-1)] };
    const feeds = { ...feedsOf(padded, this.architecture), stream: withRowCount(input, size * step.sequences.length) };
    let states: StepStates = { hidden: input };
    const cache = before ?? emptyKeyValues(this.layers, this.architecture.shape, device);
    const keyValues = await cache.advance(step, async (past) => {
      const outputs = await this.session.run({ ...feeds, ...past });
      const unpadded = (name: string): Tensor => withRowCount(outputs[name] as Tensor, step.ids.length);
      states = { hidden: unpadded("hidden"), ...("middle" in outputs && { middle: unpadded("middle") }) };
      return outputs;
    });
    return { ...states, keyValues };
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
