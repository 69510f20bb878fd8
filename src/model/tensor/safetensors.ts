import { closeSync, fstatSync, openSync, readSync, realpathSync } from "node:fs";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { refuseIfChanged, stampOf, type OpenedFile } from "../../common/opened-file";
import { bytesOf, sizeOf, type Tensor } from "./tensor";

/** Where one tensor's bytes lie. `file` has its links resolved, since the runtime will not follow them. */
export interface StoredTensor extends OpenedFile {
  name: string;
  dtype: string;
  shape: number[];
  offset: number;
  length: number;
}

export interface Safetensors {
  metadata: Record<string, string>;
  tensors: Map<string, StoredTensor>;
}

const MAX_HEADER_BYTES = 100_000_000;
const BYTES_PER_VALUE: Record<string, number> = { F64: 8, F32: 4, F16: 2, BF16: 2, U8: 1, I8: 1, I32: 4 };

const count = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });
const headerSchema = z.object({ __metadata__: z.record(z.string(), z.string()).nullish() }).catchall(entrySchema);

function withFile<Result>(path: string, use: (descriptor: number) => Result): Result {
  const descriptor = openSync(path, "r");
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function withOpenedFile<Result>(opened: OpenedFile, use: (descriptor: number) => Result): Result {
  refuseIfChanged(opened);
  return withFile(opened.file, (descriptor) => {
    const result = use(descriptor);
    refuseIfChanged(opened, fstatSync(descriptor, { bigint: true }));
    return result;
  });
}

function readAt(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
}

function whyNotSafetensors(start: string): string {
  if (start.startsWith("version ")) return "is a Git LFS pointer, not the file itself. Run git lfs pull.";
  if (start.startsWith("PK") || start.startsWith("\x80")) {
    return "is a PyTorch pickle. Save its state dict with safetensors.torch.save_file.";
  }
  return "is not a safetensors file, or its header is damaged.";
}

export function openSafetensors(path: string): Safetensors {
  return withFile(path, (descriptor) => {
    const stats = fstatSync(descriptor, { bigint: true });
    const [size, stamp] = [Number(stats.size), stampOf(stats)];
    if (stats.isDirectory()) throw new UserError(`${path} is a folder, and a safetensors file is needed.`);
    const start = readAt(descriptor, 0, 8);
    const headerLength = start.length === 8 ? Number(start.readBigUInt64LE()) : Infinity;
    let header: z.infer<typeof headerSchema>;
    try {
      if (headerLength > Math.min(MAX_HEADER_BYTES, size - 8)) throw new RangeError();
      header = headerSchema.parse(JSON.parse(readAt(descriptor, 8, headerLength).toString()));
    } catch {
      throw new UserError(`${path} ${whyNotSafetensors(start.toString("latin1"))}`);
    }
    const { __metadata__: metadata, ...entries } = header;
    const file = realpathSync(path);
    const tensors = new Map<string, StoredTensor>();
    for (const [
      name,
      {
        dtype,
        shape,
        data_offsets: [begin, end],
      },
    ] of Object.entries(entries)) {
      const width = BYTES_PER_VALUE[dtype];
      if (8 + headerLength + end > size || (width && end - begin !== width * sizeOf(shape))) {
        throw new UserError(`${path} is cut short or damaged at ${name}. Download or copy it again.`);
      }
      tensors.set(name, { name, file, stamp, dtype, shape, offset: 8 + headerLength + begin, length: end - begin });
    }
    return { metadata: metadata ?? {}, tensors };
  });
}

export function filesOf(tensors: Iterable<StoredTensor>): OpenedFile[] {
  return [...new Map([...tensors].map(({ file, stamp }) => [file, { file, stamp }])).values()];
}

export function readBytes(tensor: StoredTensor, limit = tensor.length): Buffer {
  return withOpenedFile(tensor, (descriptor) => readAt(descriptor, tensor.offset, Math.min(limit, tensor.length)));
}

/** The bytes of many small tensors, one after another. Each file is opened once. */
export function readAll(tensors: readonly StoredTensor[]): Buffer {
  const chunks = new Array<Buffer>(tensors.length);
  for (const opened of filesOf(tensors)) {
    withOpenedFile(opened, (descriptor) =>
      tensors.forEach(({ file, offset, length }, index) => {
        if (file === opened.file) chunks[index] = readAt(descriptor, offset, length);
      }),
    );
  }
  return Buffer.concat(chunks);
}

function halfToNumber(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 0x1f, bits & 0x3ff];
  let magnitude = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  if (exponent === 0x1f) magnitude = fraction ? NaN : Infinity;
  return bits & 0x8000 ? -magnitude : magnitude;
}

export function toFloats({ name, dtype }: Pick<StoredTensor, "name" | "dtype">, bytes: Buffer): Float32Array {
  const { buffer } = new Uint8Array(bytes);
  if (dtype === "F32") return new Float32Array(buffer);
  if (dtype === "F64") return new Float32Array(new Float64Array(buffer));
  if (dtype === "F16") return Float32Array.from(new Uint16Array(buffer), halfToNumber);
  if (dtype === "BF16") return new Float32Array(new Uint32Array(new Uint16Array(buffer)).map((b) => b << 16).buffer);
  throw new UserError(`${name} is stored as ${dtype}. Save it in fp32, bf16 or fp16.`);
}

export function readTensor(tensor: StoredTensor): Tensor {
  return { data: toFloats(tensor, readBytes(tensor)), dims: tensor.shape };
}

const DTYPES = { Float64Array: "F64", Float32Array: "F32", Int32Array: "I32", Uint8Array: "U8", Int8Array: "I8" };
export type Values = Float64Array | Float32Array | Int32Array | Uint8Array | Int8Array;

export function encodeSafetensors(
  tensors: Record<string, Tensor<Values>>,
  metadata: Record<string, string>,
): Uint8Array[] {
  // Wider values first, so that every tensor is aligned.
  const ordered = Object.entries(tensors).sort(([, a], [, b]) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  let offset = 0;
  const entries = ordered.map(([name, { data, dims }]) => [
    name,
    {
      dtype: DTYPES[data[Symbol.toStringTag]],
      shape: dims,
      data_offsets: [offset, (offset += data.byteLength)],
    },
  ]);
  const json = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, " ");
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  return [header, ...ordered.map(([, { data }]) => bytesOf(data))];
}
