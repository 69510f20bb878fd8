import { range } from "d3-array";
import { rowAt, sliceRows, type Weight } from "./tensor/weight";

const FUSED = /^(.+\.experts)\.(gate_up_proj|down_proj)$/;

/**
 * In memory, and so in a trainer's shards, transformers 5 holds all of a layer's experts in two tensors. This gives the
 * matrices in one of them, under the names that they are published with. Any other tensor is given as it is.
 */
export function unfused(name: string, weight: Weight): [string, Weight][] {
  const [, experts, kind] = FUSED.exec(name) ?? [];
  if (!experts || weight.shape.length !== 3) return [[name, weight]];
  const matrices = kind === "down_proj" ? ["down_proj"] : ["gate_proj", "up_proj"];
  const rows = weight.shape[1]! / matrices.length;
  if (!Number.isInteger(rows) || rows === 0) return [[name, weight]];
  return range(weight.shape[0]!).flatMap((expert) =>
    matrices.map((matrix, index): [string, Weight] => [
      `${experts}.${expert}.${matrix}.weight`,
      sliceRows(rowAt(weight, expert), index * rows, (index + 1) * rows),
    ]),
  );
}
