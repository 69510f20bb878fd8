import type * as Ort from "onnxruntime-node";
import { DEVICE } from "../common/defaults";
import { messageOf, UserError } from "../common/errors";
import type { Graph } from "./graph";
import type { Tensor } from "./tensor";

export type Feeds = Record<string, Tensor<Float32Array | Int32Array | BigInt64Array>>;

export interface Session<Output extends string = string> {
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

export async function createSession<Output extends string = string>(graph: Graph): Promise<Session<Output>> {
  const ort = await loadRuntime();
  const { bytes, weightFolder } = graph.encode();
  const session = await ort.InferenceSession.create(bytes, {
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
