/** One process's part of a tensor that torch.distributed has spread over several. Faults are clauses. */
import { UserError } from "../errors";
import { areCounts, isCount, isDict, PickledObject, type Dict } from "./objects";
import { TorchTensor } from "./tensor";

export interface Part {
  tensor: TorchTensor;
  wholeShape: number[];
  /** Parts are joined in this order. Replicas of a part have the same one. */
  order: number;
}

function damaged(): never {
  throw new UserError("has a description that is damaged, or is from a version of PyTorch that is not known");
}

function inTwoDirections(): never {
  throw new UserError("is split in two ways at once, as under tensor parallelism");
}

const classOf = (value: unknown): string => (value instanceof PickledObject ? value.name.split(".").at(-1)! : "");
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : damaged());
const countsOf = (value: unknown): number[] => (areCounts(value) ? value : damaged());
const tensorOf = (value: unknown): TorchTensor => (value instanceof TorchTensor ? value : damaged());

/** A class with slots pickles them apart from its other attributes. */
function attributesOf(value: unknown): Dict {
  const state = value instanceof PickledObject ? value.state : damaged();
  return Object.assign({}, ...[state].flat().filter(isDict)) as Dict;
}

function wholeShapeOf({ args: [, , shape] }: PickledObject): number[] {
  return countsOf(classOf(shape) === "Size" ? (shape as PickledObject).args[0] : shape);
}

/** It has a placement for each dimension of a mesh of processes, and knows its own process's place in that mesh. */
function partOfDTensor(value: PickledObject): Part {
  const { _local_tensor: tensor, _spec: spec } = attributesOf(value);
  const { mesh, placements } = attributesOf(spec);
  const kinds = listOf(placements).map(classOf);
  const unknown = kinds.find((kind) => kind !== "Shard" && kind !== "Replicate");
  if (unknown !== undefined) throw new UserError(`has the placement ${unknown}, which is not implemented`);
  if (kinds.indexOf("Shard") !== kinds.lastIndexOf("Shard")) inTwoDirections();
  const order = kinds.includes("Shard") ? listOf(attributesOf(mesh)["_coordinate_on_dim"])[kinds.indexOf("Shard")] : 0;
  return { tensor: tensorOf(tensor), wholeShape: wholeShapeOf(value), order: isCount(order) ? order : damaged() };
}

/** What FSDP1 saves when it has no mesh. Each of its shards knows where it starts. */
function partsOfShardedTensor(value: PickledObject): Part[] {
  return listOf(listOf(value.state)[0]).map((shard) => {
    const { tensor, metadata } = attributesOf(shard);
    const starts = countsOf(attributesOf(metadata)["shard_offsets"]);
    return { tensor: tensorOf(tensor), wholeShape: wholeShapeOf(value), order: Math.max(0, ...starts) };
  });
}

/** A plain tensor is whole in every process. */
export function partsOf(value: unknown): Part[] {
  if (value instanceof TorchTensor) return [{ tensor: value, wholeShape: value.shape, order: 0 }];
  if (classOf(value) === "DTensor") return [partOfDTensor(value as PickledObject)];
  if (classOf(value) === "ShardedTensor") return partsOfShardedTensor(value as PickledObject);
  throw new UserError(`is not a tensor${value instanceof PickledObject ? `, but a ${value.name}` : ""}`);
}

/** The axis along which a part is less than the whole, or 0 if it is all of it. */
export function axisOf({ tensor: { shape }, wholeShape }: Part): number {
  if (shape.length !== wholeShape.length) damaged();
  const axes = shape.flatMap((size, axis) => (size === wholeShape[axis] ? [] : [axis]));
  return axes.length > 1 ? inTwoDirections() : (axes[0] ?? 0);
}
