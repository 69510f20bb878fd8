import { UserError } from "../errors";
import type { Extent } from "../scratch";

/** Far more than a head or a trace needs. A stride of 0 lets a small file claim any number. */
const MAX_VALUES = 2 ** 29;

function halfToNumber(bits: number): number {
  const [sign, exponent, fraction] = [bits & 0x8000 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

const single = new DataView(new ArrayBuffer(4));

function brainFloatToNumber(bits: number): number {
  single.setUint32(0, bits << 16);
  return single.getFloat32(0);
}

type Element = [bytes: number, read: (data: Buffer, at: number) => number];

/** By PyTorch's names, all little-endian. */
export const ELEMENTS = new Map<string, Element>([
  ["float64", [8, (data, at) => data.readDoubleLE(at)]],
  ["float32", [4, (data, at) => data.readFloatLE(at)]],
  ["float16", [2, (data, at) => halfToNumber(data.readUInt16LE(at))]],
  ["bfloat16", [2, (data, at) => brainFloatToNumber(data.readUInt16LE(at))]],
  ["int64", [8, (data, at) => Number(data.readBigInt64LE(at))]],
  ["int32", [4, (data, at) => data.readInt32LE(at)]],
  ["int16", [2, (data, at) => data.readInt16LE(at)]],
  ["int8", [1, (data, at) => data.readInt8(at)]],
  ["uint8", [1, (data, at) => data.readUInt8(at)]],
  ["bool", [1, (data, at) => data.readUInt8(at)]],
]);

/** The bytes behind one or more tensors. They stay on disk until values are asked for. */
export class Storage {
  read: () => Buffer = () => {
    throw new UserError("a tensor's data is missing");
  };
  /** Where they lie in the file, unless they are compressed. */
  extent: Extent | null = null;

  constructor(
    readonly path: string,
    readonly dtype: string,
    readonly length: number,
  ) {}
}

const productOf = (sizes: number[]): number => sizes.reduce((product, size) => product * size, 1);

export class TorchTensor {
  constructor(
    private readonly storage: Storage,
    private readonly offset: number,
    readonly shape: number[],
    private readonly strides: number[],
    /** PyTorch's name, such as "float32" or "bfloat16". */
    readonly dtype = storage.dtype,
  ) {}

  get size(): number {
    return productOf(this.shape);
  }

  /** Where its values lie in the file, for reading them in place. Faults are clauses, with the tensor as subject. */
  extent(): Extent {
    const { shape, strides, storage } = this;
    const bytes = ELEMENTS.get(this.dtype)?.[0];
    if (!bytes) throw new UserError(`is stored as ${this.dtype}`);
    if (!storage.extent) throw new UserError("is compressed");
    const isRowMajor = shape.every((size, axis) => size === 1 || strides[axis] === productOf(shape.slice(axis + 1)));
    if (!isRowMajor) throw new UserError("is not stored row by row");
    if ((this.offset + this.size) * bytes > storage.extent.length) throw new UserError("reaches beyond its data");
    return { offset: storage.extent.offset + this.offset * bytes, length: this.size * bytes };
  }

  /** In row-major order. */
  values(): Float32Array {
    return this.gather((size) => new Float32Array(size));
  }

  /** The same without rounding: fp64, and integers up to 2^53. */
  exactValues(): Float64Array {
    return this.gather((size) => new Float64Array(size));
  }

  private gather<Values extends Float32Array | Float64Array>(allocate: (size: number) => Values): Values {
    try {
      const { shape, strides, size } = this;
      const element = ELEMENTS.get(this.dtype);
      if (!element) throw new UserError(`a tensor is stored as ${this.dtype}, and not in fp64, fp32, bf16 or fp16`);
      if (size > MAX_VALUES) throw new UserError(`a tensor of shape [${shape.join(", ")}] is too large to read`);
      if (size === 0) return allocate(0);
      const [bytes, read] = element;
      const data = this.storage.read();
      const last = shape.reduce((at, length, axis) => at + (length - 1) * strides[axis]!, this.offset);
      if ((last + 1) * bytes > data.length) throw new UserError("a tensor reaches beyond its data");

      const values = allocate(size);
      const position = shape.map(() => 0);
      for (let index = 0, at = this.offset; index < size; index++) {
        values[index] = read(data, at * bytes);
        for (let axis = shape.length - 1; axis >= 0; axis--) {
          at += strides[axis]!;
          if (++position[axis]! < shape[axis]!) break;
          at -= strides[axis]! * shape[axis]!;
          position[axis] = 0;
        }
      }
      return values;
    } catch (error) {
      throw unreadable(this.storage.path, error);
    }
  }
}

/** Makes a sentence of a clause about a file. */
export function unreadable(path: string, error: unknown): unknown {
  if (!(error instanceof UserError)) return error;
  return new UserError(`${path} cannot be read as a PyTorch file: ${error.message}. Save or copy it again.`);
}
