export interface Tensor<Data = Float32Array> {
  data: Data;
  dims: readonly number[];
}

export function sizeOf(dims: readonly number[]): number {
  return dims.reduce((size, dim) => size * dim, 1);
}

/** A view of one index of the first dimension. */
export function rowOf({ data, dims }: Tensor, row: number): Float32Array {
  const width = sizeOf(dims.slice(1));
  return data.subarray(row * width, (row + 1) * width);
}

export function allRows(tensor: Tensor): Float32Array[] {
  return Array.from({ length: tensor.dims[0]! }, (_, row) => rowOf(tensor, row));
}

/** A view of a matrix's rows from `start` up to `end`, as far as it has them. */
export function rowsFrom({ data, dims }: Tensor, start: number, end = Infinity): Tensor {
  const width = dims[1]!;
  const part = data.subarray(start * width, end * width);
  return { data: part, dims: [part.length / width, width] };
}

/** A copy of the given indices of the first dimension, which may repeat. */
export function takeRows(tensor: Tensor, rows: readonly number[]): Tensor {
  const dims = [rows.length, ...tensor.dims.slice(1)];
  const data = new Float32Array(sizeOf(dims));
  rows.forEach((row, index) => data.set(rowOf(tensor, row), index * sizeOf(dims.slice(1))));
  return { data, dims };
}

export function identity(size: number): Tensor {
  const data = new Float32Array(size * size);
  for (let index = 0; index < size; index++) data[index * (size + 1)] = 1;
  return { data, dims: [size, size] };
}

export function bytesOf(view: ArrayBufferView): Uint8Array<ArrayBuffer> {
  return new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
}

export function stackRows(rows: readonly Float32Array[]): Tensor {
  const width = rows[0]!.length;
  const data = new Float32Array(rows.length * width);
  rows.forEach((row, index) => data.set(row, index * width));
  return { data, dims: [rows.length, width] };
}

/** Matrices of one width, one under the other. */
export function joinRows(chunks: readonly Tensor[]): Tensor {
  const dims = [chunks.reduce((rows, { dims }) => rows + dims[0]!, 0), chunks[0]!.dims[1]!];
  const data = new Float32Array(sizeOf(dims));
  chunks.reduce((offset, chunk) => (data.set(chunk.data, offset), offset + chunk.data.length), 0);
  return { data, dims };
}

/** A matrix cut to `count` rows, or filled up to it with zeros. */
export function withRowCount({ data, dims }: Tensor, count: number): Tensor {
  const size = count * dims[1]!;
  if (size <= data.length) return { data: data.subarray(0, size), dims: [count, dims[1]!] };
  const padded = new Float32Array(size);
  padded.set(data);
  return { data: padded, dims: [count, dims[1]!] };
}
