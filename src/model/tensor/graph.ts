import { create, toBinary, type MessageInitShape } from "@bufbuild/protobuf";
import {
  AttributeProto_AttributeType as AttributeType,
  ModelProtoSchema,
  TensorProto_DataLocation as DataLocation,
  TensorProto_DataType as DataType,
  type AttributeProtoSchema,
  type NodeProtoSchema,
  type TensorProtoSchema,
  type ValueInfoProtoSchema,
} from "onnx-buf";
import { relative } from "node:path";
import { UserError } from "../../common/errors";
import type { OpenedFile } from "../../common/opened-file";
import { filesOf, readBytes, type StoredTensor } from "./safetensors";
import { bytesOf, sizeOf, type Tensor } from "./tensor";
import type { Weight } from "./weight";
import { weightFolderOf } from "./weight-folder";

/** The name of a value in the graph. "" is an optional input left out. */
export type Value = string;

/** A plain number is an integer. */
type Attributes = Record<string, number | number[] | string | { float: number }>;

const INPUT_TYPES = {
  float: DataType.FLOAT,
  int8: DataType.INT8,
  int32: DataType.INT32,
  int64: DataType.INT64,
};
const CONSTANT_TYPES = {
  Float32Array: DataType.FLOAT,
  Int8Array: DataType.INT8,
  Uint8Array: DataType.UINT8,
  BigInt64Array: DataType.INT64,
};
const CAST_TYPES = { fp32: DataType.FLOAT, fp16: DataType.FLOAT16 };
const BYTES = { fp32: 4, fp16: 2 };
const WEIGHT_TYPES: Record<string, DataType> = { F32: DataType.FLOAT, F16: DataType.FLOAT16, BF16: DataType.BFLOAT16 };

function toAttribute([name, value]: [string, Attributes[string]]): MessageInitShape<typeof AttributeProtoSchema> {
  if (typeof value === "number") return { name, type: AttributeType.INT, i: BigInt(value) };
  if (Array.isArray(value)) return { name, type: AttributeType.INTS, ints: value.map(BigInt) };
  if (typeof value === "string") return { name, type: AttributeType.STRING, s: Buffer.from(value) };
  return { name, type: AttributeType.FLOAT, f: value.float };
}

/** Values that are worked out before a graph loads, by the names under which it asked for them. */
export type Supplies = Record<string, Tensor<Float32Array | Int8Array>>;

export interface FileInMemory {
  path: string;
  data: Uint8Array;
}

/** Builds an ONNX model. Checkpoint weights stay in their files, as external data. */
export class Graph {
  private readonly nodes: MessageInitShape<typeof NodeProtoSchema>[] = [];
  private readonly inputs: MessageInitShape<typeof ValueInfoProtoSchema>[] = [];
  private readonly outputs: MessageInitShape<typeof ValueInfoProtoSchema>[] = [];
  private readonly constants: MessageInitShape<typeof TensorProtoSchema>[] = [];
  private readonly weights = new Map<Value, StoredTensor>();
  private readonly awaited = new Map<Value, { key: string; dims: readonly number[]; type: "float" | "int8" }>();
  private named = 0;
  /** The memory that converting the weights takes while the graph loads. */
  convertedBytes = 0;
  /** It may have thousands of branches side by side, as layers of experts do. */
  isWide = false;

  private freshName(): Value {
    return `v${this.named++}`;
  }

  /** A dimension given as text may differ from run to run. Every use of a name is the same input. */
  input(name: string, dims: readonly (number | string)[], type: keyof typeof INPUT_TYPES = "float"): Value {
    if (this.inputs.some((input) => input.name === name)) return name;
    const dim = dims.map((size) => ({
      value:
        typeof size === "string"
          ? { case: "dimParam" as const, value: size }
          : { case: "dimValue" as const, value: BigInt(size) },
    }));
    this.inputs.push({
      name,
      type: { value: { case: "tensorType", value: { elemType: INPUT_TYPES[type], shape: { dim } } } },
    });
    return name;
  }

  output(name: string, value: Value, type: keyof typeof INPUT_TYPES = "float"): void {
    this.nodes.push({ opType: "Identity", input: [value], output: [name] });
    this.outputs.push({ name, type: { value: { case: "tensorType", value: { elemType: INPUT_TYPES[type] } } } });
  }

  constant({ data, dims }: Tensor<Float32Array | Int8Array | Uint8Array | BigInt64Array>): Value {
    const name = this.freshName();
    const dataType = CONSTANT_TYPES[data[Symbol.toStringTag]];
    this.constants.push({ name, dataType, dims: dims.map(BigInt), rawData: bytesOf(data) });
    return name;
  }

  /** A constant whose values come with the `Supplies`. */
  supplied(key: string, dims: readonly number[], type: "float" | "int8" = "float"): Value {
    const name = this.freshName();
    this.awaited.set(name, { key, dims, type });
    return name;
  }

  scalar(value: number): Value {
    return this.constant({ data: Float32Array.of(value), dims: [] });
  }

  integers(...values: number[]): Value {
    return this.constant({ data: BigInt64Array.from(values, BigInt), dims: [values.length] });
  }

  /**
   * A checkpoint's tensor. The runtime converts it on loading, and holds the result of every step until it has done
   * them all, so there is no step through fp32 on the way to fp16.
   */
  weight(tensor: Weight, type: keyof typeof CAST_TYPES = "fp32"): Value {
    const bytes = sizeOf(tensor.shape) * BYTES[type];
    if ("parts" in tensor) {
      const parts = tensor.parts.map((part) => this.weight(part, type));
      this.convertedBytes += bytes;
      return this.op("Concat", parts, { axis: tensor.axis });
    }
    if (!(tensor.dtype in WEIGHT_TYPES)) {
      throw new UserError(`${tensor.name} is stored as ${tensor.dtype}. Use an fp32, bf16 or fp16 checkpoint.`);
    }
    const name = this.freshName();
    this.weights.set(name, tensor);
    if (WEIGHT_TYPES[tensor.dtype] === CAST_TYPES[type]) return name;
    this.convertedBytes += bytes;
    return this.cast(name, type);
  }

  cast(value: Value, type: keyof typeof CAST_TYPES): Value {
    return this.op("Cast", [value], { to: CAST_TYPES[type] });
  }

  /** 0 keeps a dimension, and -1 takes what is left. */
  reshape(value: Value, ...dims: number[]): Value {
    return this.op("Reshape", [value, this.integers(...dims)]);
  }

  /** `type` may have a domain: "com.microsoft.FastGelu". */
  op(type: string, inputs: Value[], attributes: Attributes = {}): Value {
    return this.opWithOutputs(1, type, inputs, attributes)[0]!;
  }

  opWithOutputs(count: number, type: string, input: Value[], attributes: Attributes = {}): Value[] {
    const output = Array.from({ length: count }, () => this.freshName());
    const domain = type.split(".");
    const opType = domain.pop()!;
    const attribute = Object.entries(attributes).map(toAttribute);
    this.nodes.push({ opType, domain: domain.join("."), input, output, attribute });
    return output;
  }

  uses(opType: string): boolean {
    return this.nodes.some((node) => node.opType === opType);
  }

  /** All of the graph but the values of its weights. */
  outline(): string {
    const shapes = [
      ...[...this.weights.values()].map(({ shape }) => shape),
      ...[...this.awaited.values()].map(({ dims }) => dims),
    ];
    return JSON.stringify([this.nodes, this.inputs, this.constants, shapes], (_, value: unknown) =>
      typeof value === "bigint" ? Number(value) : value,
    );
  }

  get weightFiles(): OpenedFile[] {
    return filesOf(this.weights.values());
  }

  /** `weightFolder` is what the external data's locations are relative to. With supplies, they are `inMemory`. */
  encode(supplies: Supplies = {}): { bytes: Uint8Array; weightFolder: string | null; inMemory: FileInMemory[] } {
    const stored = [...this.weights.values()];
    // The runtime takes external data from files or from memory, but not from both.
    const { folder: weightFolder, copied } =
      this.awaited.size > 0 ? { folder: null, copied: new Set(stored) } : weightFolderOf(stored);
    const lyingAt = (place: Record<string, string | number>): MessageInitShape<typeof TensorProtoSchema> => ({
      dataLocation: DataLocation.EXTERNAL,
      externalData: Object.entries(place).map(([key, value]) => ({ key, value: String(value) })),
    });
    const external = [...this.weights].map(([name, tensor]) => {
      const { file, dtype, shape, offset, length } = tensor;
      const described = { name, dataType: WEIGHT_TYPES[dtype]!, dims: shape.map(BigInt) };
      if (copied.has(tensor)) return { ...described, rawData: bytesOf(readBytes(tensor)) };
      return { ...lyingAt({ location: relative(weightFolder!, file), offset, length }), ...described };
    });
    const inMemory: FileInMemory[] = [];
    for (const [name, { key, dims, type }] of this.awaited) {
      const data = bytesOf(supplies[key]!.data);
      inMemory.push({ path: name, data });
      const described = { name, dataType: INPUT_TYPES[type], dims: dims.map(BigInt) };
      external.push({ ...lyingAt({ location: name, offset: 0, length: data.length }), ...described });
    }
    const model = create(ModelProtoSchema, {
      irVersion: 10n,
      opsetImport: [
        { domain: "", version: 21n },
        { domain: "com.microsoft", version: 1n },
      ],
      graph: {
        name: "merci-lens",
        node: this.nodes,
        input: this.inputs,
        output: this.outputs,
        initializer: [...this.constants, ...external],
      },
    });
    return { bytes: toBinary(ModelProtoSchema, model), weightFolder, inMemory };
  }
}
