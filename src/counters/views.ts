/** From hidden states to points: short unit vectors that lie close where the text says much the same. */
import { range } from "d3-array";
import { z } from "zod";
import type { States } from "../model/state-source";
import type { Graph, Value } from "../model/tensor/graph";
import { readTensor } from "../model/tensor/safetensors";
import { joinRows, type Tensor } from "../model/tensor/tensor";
import { loadNetwork, type Build, type Network } from "./network";
import type { OwnFile } from "./own-file";
import type { Site } from "./site";

/** Maps a row x to (x − mean) × axes. */
export interface LinearMap {
  /** [width] */
  mean: Tensor;
  /** [width, dimensions] */
  axes: Tensor;
}

/** One way to see a state. A count is the mean over its views. */
export interface View {
  layer: "middle" | "final";
  /** How much of the last token's smoothed state carries over to the next. */
  smoothing: number;
  /** At the lowest resolution, two points count for each other from the cosine 1 − radius up. */
  radius: number;
  /** Applied before the smoothing, and after it. */
  first: LinearMap;
  second: LinearMap;
}

/** A trace's points in each view, [tokens, dimensions]. Null for a view of a layer that the backbone did not give. */
export type Points = (Tensor | null)[];

export const dimensionsOf = ({ second }: View): number => second.axes.dims[1]!;

/** A view in a head's JSON. */
export const viewSchema = z.object({
  layer: z.enum(["middle", "final"]),
  smoothing: z.number(),
  radius: z.number().positive(),
});

export function readViews(file: OwnFile, designs: readonly z.output<typeof viewSchema>[]): View[] {
  const mapAt = (name: string, width: number | "any"): LinearMap => {
    const mean = readTensor(file.tensor(`${name}.mean`, width));
    return { mean, axes: readTensor(file.tensor(`${name}.axes`, mean.dims[0]!, "any")) };
  };
  return designs.map((design, at) => {
    const first = mapAt(`views.${at}.first`, "any");
    return { ...design, first, second: mapAt(`views.${at}.second`, first.axes.dims[1]!) };
  });
}

export function layerOf(states: States, { layer }: Pick<View, "layer">): Tensor[] | undefined {
  return layer === "middle" ? states.middle : states.chunks;
}

/** Scales each row to length 1. An RMS norm does it, since every device has one. */
export function buildUnit(graph: Graph, rows: Value, width: number): Value {
  const scale = graph.constant({ data: new Float32Array(width).fill(width ** -0.5), dims: [width] });
  return graph.op("SimplifiedLayerNormalization", [rows, scale], { axis: -1, epsilon: { float: 1e-30 } });
}

/** Scales each row to length 1, maps it, and scales it to length 1 again. */
export function buildMap({ mean, axes }: LinearMap): Build {
  return (graph, rows) => {
    const centred = graph.op("Sub", [buildUnit(graph, rows, axes.dims[0]!), graph.constant(mean)]);
    return buildUnit(graph, graph.op("MatMul", [centred, graph.constant(axes)]), axes.dims[1]!);
  };
}

export const loadMap = (map: LinearMap, site?: Site): Promise<Network> =>
  loadNetwork(map.axes.dims[0]!, buildMap(map), site);

/** A token's state then stands for the phrase that it ends. Later tokens never change it. */
export async function smoothed(chunks: readonly Tensor[], first: Network, smoothing: number): Promise<Tensor> {
  const mapped: Tensor[] = [];
  for (const chunk of chunks) mapped.push(await first.run(chunk));
  const { data, dims } = joinRows(mapped);
  const width = dims[1]!;
  for (let at = width; at < data.length; at++) data[at]! += smoothing * data[at - width]!;
  return { data, dims };
}

export class Projector {
  private constructor(
    private readonly views: readonly View[],
    private readonly maps: readonly Network[],
  ) {}

  static async open(views: readonly View[], site?: Site): Promise<Projector> {
    const maps: Network[] = [];
    for (const { first, second } of views) maps.push(await loadMap(first, site), await loadMap(second, site));
    return new Projector(views, maps);
  }

  async pointsOf(states: States & { condensed?: Tensor[] }): Promise<Points> {
    if (states.condensed) return states.condensed;
    const points: Points = [];
    for (const at of range(this.views.length)) {
      const [view, first, second] = [this.views[at]!, this.maps[2 * at]!, this.maps[2 * at + 1]!];
      const chunks = layerOf(states, view);
      if (!chunks) points.push(null);
      else if (chunks.length === 0) points.push({ data: new Float32Array(), dims: [0, dimensionsOf(view)] });
      else points.push(await second.run(await smoothed(chunks, first, view.smoothing)));
    }
    return points;
  }

  async release(): Promise<void> {
    await Promise.all(this.maps.map((map) => map.release()));
  }
}
