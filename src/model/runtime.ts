import { realpathSync } from "node:fs";
import type * as Ort from "onnxruntime-node";
import { DEVICE } from "../common/defaults";
import { messageOf, UserError } from "../common/errors";
import { excerpt } from "../common/text";
import type { Graph } from "./graph";
import type { Tensor } from "./tensor";

export type Feeds = Record<string, Tensor<Float32Array | Int32Array | BigInt64Array>>;

/** An input or output. `type` is "float32", "int64" and so on; a dimension given as text may vary. */
export interface Port {
  name: string;
  type: string;
  dims: readonly (number | string)[];
}

export interface Session<Output extends string = string> {
  inputs: Port[];
  outputs: Port[];
  run(feeds: Feeds): Promise<Record<Output, Tensor>>;
  release(): Promise<void>;
}

/** The only way to onnxruntime. It loads late, so that the switch below is set first. */
async function loadRuntime(): Promise<typeof Ort> {
  process.env["ORT_DISABLE_TELEMETRY"] = "1";
  try {
    return await import("onnxruntime-node");
  } catch (error) {
    throw new UserError(
      `onnxruntime does not load on ${process.platform}-${process.arch}, so models cannot run here; run files ` +
        `still open. The cause: ${messageOf(error).split("\n")[0]}`,
    );
  }
}

function portOf(value: Ort.InferenceSession.ValueMetadata): Port {
  return { name: value.name, type: value.isTensor ? value.type : "other", dims: value.isTensor ? value.shape : [] };
}

async function open<Output extends string>(
  model: Uint8Array | string,
  weightFolder: string | null,
): Promise<Session<Output>> {
  const ort = await loadRuntime();
  const session = await ort.InferenceSession.create(model as Uint8Array, {
    executionProviders: [DEVICE],
    logSeverityLevel: 3,
    // Shapes change from run to run, so a remembered memory plan would only pile up.
    enableMemPattern: false,
    extra: {
      session: {
        // Several sessions take turns, and the idle one's threads must not spin on the busy one's cores.
        force_spinning_stop: "1",
        ...(weightFolder && { model_external_initializers_file_folder_path: weightFolder }),
      },
    },
  });
  return {
    inputs: session.inputMetadata.map(portOf),
    outputs: session.outputMetadata.map(portOf),
    async run(feeds) {
      const inputs = Object.entries(feeds).map(([name, { data, dims }]) => {
        const type = data instanceof Float32Array ? "float32" : data instanceof Int32Array ? "int32" : "int64";
        return [name, new ort.Tensor(type, data, dims)] as const;
      });
      const outputs = Object.entries(await session.run(Object.fromEntries(inputs)));
      return Object.fromEntries(outputs.map(([name, { data, dims }]) => [name, { data, dims }])) as Record<
        Output,
        Tensor
      >;
    },
    release: () => session.release(),
  };
}

export function createSession<Output extends string = string>(graph: Graph): Promise<Session<Output>> {
  const { bytes, weightFolder } = graph.encode();
  return open(bytes, weightFolder);
}

/** A user's own model, with any external data beside it. */
export async function openOnnxFile(path: string): Promise<Session> {
  const file = realpathSync(path);
  const refusal = (what: string, error: unknown): UserError =>
    error instanceof UserError
      ? error
      : new UserError(
          `${path} ${what} (${excerpt(messageOf(error), 300)}). Export it again, with fp32 inputs and outputs.`,
        );
  const session = await open(file, null).catch((error: unknown) => {
    throw refusal("is not an ONNX model that can be loaded", error);
  });
  return {
    ...session,
    run: (feeds) =>
      session.run(feeds).catch((error: unknown) => {
        throw refusal("fails when it is run", error);
      }),
  };
}
