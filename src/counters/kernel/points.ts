/** Stored points, which have a byte for each dimension. */
import { range } from "d3-array";
import type { Tensor } from "../../model/tensor/tensor";

/** What 1 becomes. */
export const BYTE_SCALE = 127;

export function toBytes({ data, dims }: Tensor): Tensor<Int8Array> {
  const bytes = new Int8Array(data.length);
  for (let at = 0; at < data.length; at++) bytes[at] = Math.round(BYTE_SCALE * data[at]!);
  return { data: bytes, dims };
}

/** Each comes with the number of its first row. */
export function* tilesOf({ data, dims }: Tensor<Int8Array>, size: number): Generator<[number, Tensor<Int8Array>]> {
  const width = dims[1]!;
  for (const start of range(0, dims[0]!, size)) {
    const tile = data.subarray(start * width, (start + size) * width);
    yield [start, { data: tile, dims: [tile.length / width, width] }];
  }
}
