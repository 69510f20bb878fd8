import { UserError } from "../errors";
import { ELEMENTS, Storage, TorchTensor } from "./tensor";

/** A Python dict. It has no prototype, so any key is safe. As in every object, keys like "0" come first. */
export type Dict = Record<string, unknown>;

/** A class or function that a pickle names, or what calling it would have made. Nothing is imported or run. */
export class PickledObject {
  /** For most classes, a Dict of the attributes. */
  state: unknown = null;
  /** What was added to a subclass of list, or of dict as [key, value]. */
  readonly items: unknown[] = [];

  constructor(
    /** Such as "torch.nn.modules.linear.Linear". */
    readonly name: string,
    readonly args: unknown[] = [],
  ) {}
}

export function isDict(value: unknown): value is Dict {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === null;
}

const MAX_KEY_PARTS = 16;

function keyText(key: unknown): string {
  if (typeof key !== "object" || key === null) return String(key);
  const parts = key instanceof PickledObject ? [key.name, ...key.args] : Array.isArray(key) ? key : [];
  return `(${parts
    .slice(0, MAX_KEY_PARTS)
    .map((part) => (typeof part === "object" ? "…" : String(part).slice(0, 100)))
    .join(", ")})`;
}

/** `pairs` is key, value, key, value. */
export function setItems(target: unknown, pairs: unknown[]): unknown {
  if (pairs.length % 2 !== 0) throw new UserError("a dict has a key with no value");
  for (let index = 0; index < pairs.length; index += 2) {
    if (isDict(target)) target[keyText(pairs[index])] = pairs[index + 1];
    else if (target instanceof PickledObject) target.items.push([pairs[index], pairs[index + 1]]);
    else throw new UserError("it sets a key of something that is not a dict");
  }
  return target;
}

export const dictOf = (pairs: unknown[] = []): unknown => setItems(Object.create(null), pairs);

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;
const MAX_DIMENSIONS = 64;
export const areCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length <= MAX_DIMENSIONS && value.every(isCount);

function tensorOf([storage, offset, shape, strides]: unknown[], dtype?: unknown): TorchTensor {
  const isSound = storage instanceof Storage && isCount(offset) && areCounts(shape) && areCounts(strides);
  if (!isSound || shape.length !== strides.length) throw new UserError("a tensor's description is damaged");
  const name = dtype instanceof PickledObject ? dtype.name.replace("torch.", "") : undefined;
  return new TorchTensor(storage, offset, [...shape], [...strides], name);
}

const NUMPY_KINDS: Record<string, string> = { f: "float", i: "int", u: "uint" };

/** A reward or a length is often one of NumPy's numbers. */
function numpyScalar([dtype, data]: unknown[]): unknown {
  const code = dtype instanceof PickledObject && dtype.args[0];
  if (typeof code !== "string" || !Buffer.isBuffer(data)) return undefined;
  if (code === "b1") return data[0] === 1;
  const element = ELEMENTS.get(`${NUMPY_KINDS[code.charAt(0)]}${8 * data.length}`);
  return element?.[1](data, 0);
}

/** A tensor that has attributes of its own. One that only wraps others, as a DTensor does, is its class and state. */
function subclassTensor([rebuild, type, args, state]: unknown[]): unknown {
  if (!(rebuild instanceof PickledObject) || !rebuild.name.startsWith("torch._utils.")) return undefined;
  const built = called(rebuild, args);
  if (!(built instanceof PickledObject) || !(type instanceof PickledObject)) return built;
  return Object.assign(new PickledObject(type.name, built.args), { state });
}

const listed = ([items]: unknown[]): unknown => (Array.isArray(items) ? items : []);

/** Our own stand-ins for the few calls that only put data together. Undefined leaves the call inert. */
const BUILDERS = new Map<string, (args: unknown[]) => unknown>([
  ["collections.OrderedDict", (args) => (args.length === 0 ? dictOf() : undefined)],
  ["collections.defaultdict", () => dictOf()],
  ["builtins.set", listed],
  ["builtins.frozenset", listed],
  ["_codecs.encode", ([text]) => (typeof text === "string" ? Buffer.from(text, "latin1") : undefined)],
  ["numpy.core.multiarray.scalar", numpyScalar],
  ["numpy._core.multiarray.scalar", numpyScalar],
  ["torch._utils._rebuild_tensor", (args) => tensorOf(args)],
  ["torch._utils._rebuild_tensor_v2", (args) => tensorOf(args)],
  ["torch._utils._rebuild_tensor_v3", (args) => tensorOf(args, args[6])],
  ["torch._utils._rebuild_parameter", ([tensor]) => tensor],
  ["torch._utils._rebuild_parameter_with_state", ([tensor]) => tensor],
  ["torch._tensor._rebuild_from_type_v2", subclassTensor],
]);

export function named(module: unknown, name: unknown): PickledObject {
  if (typeof module !== "string" || typeof name !== "string") throw new UserError("a class has no name");
  return new PickledObject(`${module === "__builtin__" ? "builtins" : module}.${name}`);
}

/** What stands for the result of a call that is never made. */
export function called(callable: unknown, args: unknown): unknown {
  if (!(callable instanceof PickledObject) || !Array.isArray(args)) throw new UserError("an object has no class");
  return BUILDERS.get(callable.name)?.(args) ?? new PickledObject(callable.name, args);
}
