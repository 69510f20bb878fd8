/** A model's tensor on disk: in one stretch of one file, or split over the files of several processes. */
import { readAll, readBytes, toFloats, type StoredTensor } from "./safetensors";
import type { Tensor } from "./tensor";

/** Its parts are joined along `axis`. */
export interface SplitTensor extends Pick<StoredTensor, "name" | "dtype" | "shape"> {
  axis: number;
  parts: StoredTensor[];
}

export type Weight = StoredTensor | SplitTensor;

export function partsOf(weight: Weight): StoredTensor[] {
  return "parts" in weight ? weight.parts : [weight];
}

/** `parts` must agree in all of their sizes but that of `axis`. */
export function joined(parts: StoredTensor[], axis: number): Weight {
  const first = parts[0]!;
  if (parts.length === 1) return first;
  const size = parts.reduce((total, { shape }) => total + shape[axis]!, 0);
  return { name: first.name, dtype: first.dtype, shape: first.shape.with(axis, size), axis, parts };
}

function rowsOfPart(part: StoredTensor, start: number, end: number): StoredTensor {
  const rowBytes = part.length / part.shape[0]!;
  const shape = part.shape.with(0, end - start);
  return { ...part, shape, offset: part.offset + start * rowBytes, length: (end - start) * rowBytes };
}

/** Consecutive indices of the first dimension, as a weight of their own. */
export function sliceRows(weight: Weight, start: number, end: number): Weight {
  if (!("parts" in weight)) return rowsOfPart(weight, start, end);
  const { axis, parts } = weight;
  let passed = 0;
  const slices = parts.flatMap((part) => {
    const [from, to] = [Math.max(0, start - passed), Math.min(part.shape[0]!, end - passed)];
    if (axis === 0) passed += part.shape[0]!;
    return from < to ? [rowsOfPart(part, from, to)] : [];
  });
  return joined(slices, axis);
}

/** One index of the first dimension, without that dimension. */
export function rowAt(weight: Weight, row: number): Weight {
  const parts = partsOf(sliceRows(weight, row, row + 1)).map((part) => ({ ...part, shape: part.shape.slice(1) }));
  return joined(parts, "parts" in weight ? weight.axis - 1 : 0);
}

/** Its first bytes, as they would be in one file. */
export function readStart(weight: Weight, limit = Infinity): Buffer {
  if (!("parts" in weight)) return readBytes(weight, limit);
  const chunks: Buffer[] = [];
  const byRows = weight.axis > 0;
  for (let index = 0, left = limit; left > 0 && index < (byRows ? weight.shape[0]! : weight.parts.length); index++) {
    chunks.push(readStart(byRows ? rowAt(weight, index) : weight.parts[index]!, left));
    left -= chunks.at(-1)!.length;
  }
  return Buffer.concat(chunks);
}

/** Rows of a matrix, straight from its files: an embedding table need never be in memory. */
export function readRows(matrix: Weight, rows: readonly number[]): Tensor {
  const stretches = rows.flatMap((row) => partsOf(rowAt(matrix, row)));
  return { data: toFloats(matrix, readAll(stretches)), dims: [rows.length, matrix.shape[1]!] };
}
