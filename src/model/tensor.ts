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
