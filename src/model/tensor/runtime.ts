import { realpathSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import type * as Ort from "onnxruntime-node";
import { messageOf, UserError } from "../../common/errors";
import { refuseIfChanged, type OpenedFile } from "../../common/opened-file";
import { excerpt } from "../../common/text";
import type { FileInMemory, Graph, Supplies } from "./graph";
import type { Tensor } from "./tensor";

export type Device = "cpu" | "cuda" | "webgpu" | "dml" | "coreml";

/** An output that stayed in a device's memory, to be fed to a later run. */
export type Held = Pick<Ort.Tensor, "dims" | "location" | "dispose">;

export type Feeds = Record<string, Tensor<Float32Array | Int8Array | Int32Array | BigInt64Array> | Held>;

const FEED_TYPES = {
  Float32Array: "float32",
  Int8Array: "int8",
  Int32Array: "int32",
  BigInt64Array: "int64",
} as const;

/** An input or output. `type` is "float32", "int64" and so on; a dimension given as text may vary. */
export interface Port {
  name: string;
  type: string;
  dims: readonly (number | string)[];
}

export interface Session<Output extends string = string, Result = Tensor> {
  inputs: Port[];
  outputs: Port[];
  /** Gives the outputs that are `wanted`, or all. */
  run(feeds: Feeds, wanted?: readonly Output[]): Promise<Record<Output, Result>>;
  release(): Promise<void>;
}

/** The only way to onnxruntime. It loads late, so that the switches below are set first. */
async function loadRuntime(): Promise<typeof Ort> {
  process.env["ORT_DISABLE_TELEMETRY"] = "1";
  // Or else NVIDIA's fp32 products would have the precision of fp16.
  process.env["NVIDIA_TF32_OVERRIDE"] = "0";
  try {
    return await import("onnxruntime-node");
  } catch (error) {
    throw new UserError(
      `onnxruntime does not load on ${process.platform}-${process.arch}, so models cannot run here; run files ` +
        `still open. The cause: ${messageOf(error).split("\n")[0]}`,
    );
  }
}

/** A runtime error's message, without the places in the runtime's source that it starts with. */
export function causeIn(error: unknown): string {
  const whole = messageOf(error);
  const message =
    /\bCU[A-Z]+ failure \d+: .*?(?= ; GPU=)/.exec(whole)?.[0] ??
    whole.replace(/^.*\.(?:cc|cpp|h):\d+ (?:.*(?:was false\.|\[ONNXRuntimeError\] :) )?/s, "");
  return excerpt(message, 300).replace(/\.$/, "");
}

function portOf(value: Ort.InferenceSession.ValueMetadata): Port {
  return { name: value.name, type: value.isTensor ? value.type : "other", dims: value.isTensor ? value.shape : [] };
}

export interface SessionOptions {
  device?: Device;
  /** Outputs to leave on the device. Only WebGPU can. */
  held?: readonly string[];
  /** It will be run on a few tokens only, so preparing its weights would cost more than it saves. */
  once?: boolean;
  /** See `Graph.isWide`. */
  wide?: boolean;
  supplies?: Supplies | undefined;
}

async function open<Output extends string, Result>(
  model: Uint8Array | string,
  { weightFolder = null, inMemory = [] }: { weightFolder?: string | null; inMemory?: FileInMemory[] },
  { device = "cpu", held = [], once = false, wide = false }: SessionOptions = {},
): Promise<Session<Output, Result>> {
  const ort = await loadRuntime();
  const session = await ort.InferenceSession.create(model as Uint8Array, {
    executionProviders: [device],
    logSeverityLevel: 3,
    ...(inMemory.length > 0 && { externalData: inMemory }),
    // By itself the runtime starts a thread for each core of the machine, even in a batch job that may use only a few.
    ...(availableParallelism() < cpus().length && { intraOpNumThreads: availableParallelism() }),
    // Shapes change from run to run, so a remembered memory plan would only pile up.
    enableMemPattern: false,
    // Otherwise the runtime plans which values may share memory, in a time that grows as the square of their number.
    ...(wide && (device === "cpu" || device === "cuda") && { executionMode: "parallel", interOpNumThreads: 2 }),
    ...(once && { graphOptimizationLevel: "disabled" }),
    ...(held.length > 0 && { preferredOutputLocation: Object.fromEntries(held.map((name) => [name, "gpu-buffer"])) }),
    extra: {
      session: {
        // Several sessions take turns, and the idle one's threads must not spin on the busy one's cores.
        force_spinning_stop: "1",
        // The softmax of a masked score is a denormal number, and those are many times slower to compute.
        set_denormal_as_zero: "1",
        // Or else they would come from an arena that grows by doubling, and take up to twice their size on the GPU.
        ...(device === "cuda" && { use_device_allocator_for_initializers: "1" }),
        ...(weightFolder && { model_external_initializers_file_folder_path: weightFolder }),
      },
    },
  });
  const toRuntime = (value: Feeds[string]): Ort.Tensor => {
    if ("location" in value) return value as Ort.Tensor;
    return new ort.Tensor(FEED_TYPES[value.data[Symbol.toStringTag]], value.data, value.dims);
  };
  return {
    inputs: session.inputMetadata.map(portOf),
    outputs: session.outputMetadata.map(portOf),
    async run(feeds, wanted) {
      const inputs = Object.fromEntries(Object.entries(feeds).map(([name, value]) => [name, toRuntime(value)]));
      const outputs = Object.entries(await session.run(inputs, wanted ?? session.outputNames));
      return Object.fromEntries(
        outputs.map(([name, value]) => [name, held.includes(name) ? value : { data: value.data, dims: value.dims }]),
      ) as Record<Output, Result>;
    },
    release: () => session.release(),
  };
}

export function createSession<Output extends string = string, Result = Tensor>(
  graph: Graph,
  options: SessionOptions = {},
): Promise<Session<Output, Result>> {
  const { bytes, ...external } = graph.encode(options.supplies);
  return fromFiles(graph.weightFiles, open(bytes, external, { wide: graph.isWide, ...options }));
}

/** The runtime opens files by their paths, and maps some into memory, where a later write would still reach it. */
async function fromFiles<Output extends string, Result>(
  files: readonly OpenedFile[],
  opening: Promise<Session<Output, Result>>,
): Promise<Session<Output, Result>> {
  const check = (): void => files.forEach((file) => refuseIfChanged(file));
  const session = await opening.finally(check);
  return { ...session, run: (feeds, wanted) => session.run(feeds, wanted).finally(check) };
}

/** Runs a graph once. */
export async function compute<Output extends string>(graph: Graph, feeds: Feeds): Promise<Record<Output, Tensor>> {
  const session = await createSession<Output>(graph);
  return session.run(feeds).finally(() => session.release());
}

/** A user's own model. `files` are it and its external data, as they were when they were fingerprinted. */
export async function openOnnxFile(path: string, files: readonly OpenedFile[]): Promise<Session> {
  const file = realpathSync(path);
  const refusal = (what: string, error: unknown): UserError =>
    error instanceof UserError
      ? error
      : new UserError(`${path} ${what} (${causeIn(error)}). Export it again, with fp32 inputs and outputs.`);
  const session = await fromFiles(files, open<string, Tensor>(file, {})).catch((error: unknown) => {
    throw refusal("is not an ONNX model that can be loaded", error);
  });
  return {
    ...session,
    run: (feeds, wanted) =>
      session.run(feeds, wanted).catch((error: unknown) => {
        throw refusal("fails when it is run", error);
      }),
  };
}
