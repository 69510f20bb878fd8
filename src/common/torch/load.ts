import { statSync } from "node:fs";
import { UserError } from "../errors";
import { readBytes } from "./bytes";
import { isCount, isDict, PickledObject } from "./objects";
import { Unpickler } from "./pickle";
import { ELEMENTS, Storage, unreadable } from "./tensor";
import { listZip, ZIP_SIGNATURE } from "./zip";

export { isDict, PickledObject, type Dict } from "./objects";
export { TorchTensor } from "./tensor";

const MAX_PICKLE_BYTES = 2 ** 29;
const MAX_STORAGE_BYTES = 2 ** 31;
const MAX_DEPTH = 200;
/** A pickle may refer to one value many times, so a few bytes can stand for more than any reader could walk. */
const MAX_EXPANSION = 256;

/** The number that opens a file of before PyTorch 1.6, as a pickle holds it. */
const LEGACY_SIGNATURE = Buffer.from("8a0a6cfc9c46f9206aa85019", "hex");

const STORAGE_TYPES: Record<string, string> = {
  ...{ Double: "float64", Float: "float32", Half: "float16", BFloat16: "bfloat16", Bool: "bool" },
  ...{ Long: "int64", Int: "int32", Short: "int16", Char: "int8", Byte: "uint8", Untyped: "uint8" },
};

function kindOf(path: string): "zip" | "legacy" | null {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return null;
  const start = readBytes(path, 0, 1024);
  if (start[0] === 0x80 && start.subarray(0, 32).includes(LEGACY_SIGNATURE)) return "legacy";
  const isZip = start.length >= 30 && start.toString("latin1", 0, 4) === ZIP_SIGNATURE;
  return isZip && /(?:^|\/)data\.pkl$/.test(start.toString("latin1", 30, 30 + start.readUInt16LE(26))) ? "zip" : null;
}

/** Whether torch.save wrote the file, going by its content. */
export function isTorchFile(path: string): boolean {
  return kindOf(path) !== null;
}

function storageOf(reference: unknown, path: string, storages: Map<string, Storage>): unknown {
  const [kind, type, key, , length, view] = Array.isArray(reference) ? (reference as unknown[]) : [];
  // The old layout refers to a module's class in this way, to keep its source beside it.
  if (kind === "module" && type instanceof PickledObject) return type;
  const isSound = kind === "storage" && type instanceof PickledObject && typeof key === "string" && isCount(length);
  if (!isSound || view != null) throw new UserError("a tensor's description is damaged");
  const name = /(\w+)Storage$/.exec(type.name)?.[1] ?? type.name;
  const dtype = Object.hasOwn(STORAGE_TYPES, name) ? STORAGE_TYPES[name]! : name;
  if (!storages.has(key)) storages.set(key, new Storage(path, dtype, length));
  return storages.get(key);
}

function checkSize(bytes: number, limit: number, what: string): void {
  if (bytes > limit) throw new UserError(`${what} is larger than the limit of ${limit / 2 ** 20} MiB`);
}

/** Whoever gets the value may walk all of it without care. */
function bounded(root: unknown, pickleBytes: number): unknown {
  const limit = Math.min(2 ** 20 + MAX_EXPANSION * pickleBytes, 2 ** 31);
  const known = new Map<unknown, { size: number; height: number }>();
  const measure = (value: unknown, depth: number): { size: number; height: number } => {
    const parts = partsOf(value);
    if (!parts) return { size: typeof value === "string" || Buffer.isBuffer(value) ? 1 + value.length : 1, height: 0 };
    const found = known.get(value) ?? { size: 1, height: 1 };
    if (depth + found.height > MAX_DEPTH) throw new UserError(`it holds itself, or is nested over ${MAX_DEPTH} deep`);
    if (known.has(value)) return found;
    for (const part of parts) {
      const { size, height } = measure(part, depth + 1);
      found.size += size;
      found.height = Math.max(found.height, height + 1);
      if (found.size > limit) throw new UserError(`it repeats its values to over ${MAX_EXPANSION} times its size`);
    }
    known.set(value, found);
    return found;
  };
  measure(root, 0);
  return root;
}

function partsOf(value: unknown): unknown[] | null {
  if (Array.isArray(value)) return value as unknown[];
  if (value instanceof PickledObject) return [value.args, value.state, value.items];
  return isDict(value) ? Object.values(value) : null;
}

async function loadZip(path: string): Promise<unknown> {
  const entries = await listZip(path);
  const [name, pickle] = [...entries].find(([name]) => name.endsWith("data.pkl")) ?? [];
  if (!name || !pickle) throw new UserError("it has no data.pkl");
  const folder = name.slice(0, -"data.pkl".length);
  if (entries.get(`${folder}byteorder`)?.size === "big".length) throw new UserError("it is big-endian");
  checkSize(pickle.size, MAX_PICKLE_BYTES, "its pickle");
  const storages = new Map<string, Storage>();
  const root = new Unpickler(pickle.read(), (reference) => storageOf(reference, path, storages)).next();
  for (const [key, storage] of storages) {
    const entry = entries.get(`${folder}data/${key}`);
    if (!entry) throw new UserError("a tensor's data is missing");
    storage.read = () => (checkSize(entry.size, MAX_STORAGE_BYTES, "a tensor"), entry.read());
    if (entry.start !== null) storage.extent = { offset: entry.start, length: entry.size };
  }
  return bounded(root, pickle.size);
}

/** Five pickles, of which the fourth is the value and the fifth the order of the storages that follow. */
function loadLegacy(path: string): unknown {
  const fileSize = statSync(path).size;
  const storages = new Map<string, Storage>();
  const start = readBytes(path, 0, Math.min(fileSize, MAX_PICKLE_BYTES));
  const pickles = new Unpickler(start, (reference) => storageOf(reference, path, storages));
  const [, , system, root, keys] = Array.from({ length: 5 }, () => pickles.next());
  if (isDict(system) && system["little_endian"] === false) throw new UserError("it is big-endian");
  let end = pickles.position;
  for (const key of Array.isArray(keys) ? keys : []) {
    const storage = storages.get(key as string);
    const element = storage && ELEMENTS.get(storage.dtype);
    if (!element) throw new UserError(`a tensor is stored as ${storage?.dtype ?? "an unknown type"}`);
    // Each has its length before it.
    const [at, bytes] = [end + 8, storage.length * element[0]];
    storage.read = () => (checkSize(bytes, MAX_STORAGE_BYTES, "a tensor"), readBytes(path, at, bytes));
    storage.extent = { offset: at, length: bytes };
    end = at + bytes;
  }
  if (end > fileSize) throw new UserError("it is cut short");
  return bounded(root, pickles.position);
}

/**
 * What torch.save wrote, as data: nothing in the file is ever run. Dicts become Dicts; lists, tuples and sets arrays;
 * tensors and Parameters TorchTensors; and anything else a PickledObject.
 */
export async function loadTorchFile(path: string): Promise<unknown> {
  // This says so if the file is missing.
  statSync(path);
  try {
    const kind = kindOf(path);
    if (!kind) throw new UserError("torch.save did not write it");
    return kind === "zip" ? await loadZip(path) : loadLegacy(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}
