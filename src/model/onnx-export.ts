/** A model that was exported to ONNX with its hidden states as an output. It is run as it is, a sequence at a time. */
import { range } from "d3-array";
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { asItIsNow, type OpenedFile } from "../common/opened-file";
import type { Reporter } from "../common/reporter";
import type { Shape } from "./architectures/structure";
import type { ModelDescription } from "./description";
import type { DeviceOptions } from "./devices/options";
import { openOnnxFile, type Feeds, type Port } from "./tensor/runtime";
import { readBytes } from "./tensor/safetensors";
import { BATCH_TOKENS, responseStatesOf, type StateSource } from "./state-source";
import { allRows } from "./tensor/tensor";

const HIDDEN_OUTPUTS = ["last_hidden_state", "hidden_states", "token_embeddings"];
const SAMPLES = { count: 1024, bytes: 4096 };

/** The file, and the external data that is named after it. */
export function exportFiles(path: string): OpenedFile[] {
  const stem = basename(path, ".onnx");
  const own = [".onnx", ".onnx_data", ".onnx.data", ".data"].map((ending) => stem + ending);
  const files = readdirSync(dirname(path)).filter((name) => own.includes(name.replace(/_\d+$/, "")));
  return files.sort().map((name) => asItIsNow(join(dirname(path), name)));
}

/** Of evenly spaced parts of each file. */
export function exportFingerprint(files: readonly OpenedFile[]): string {
  return fingerprint(
    ...files.flatMap((opened) => {
      const stride = Math.ceil(statSync(opened.file).size / SAMPLES.count);
      const part = { ...opened, name: "", dtype: "U8", shape: [SAMPLES.bytes], length: SAMPLES.bytes };
      return range(SAMPLES.count).map((index) => readBytes({ ...part, offset: index * stride }));
    }),
  );
}

/** What to feed an input for some ids; null for an input that we do not know. */
function feederOf({ name, type, dims }: Port, sizes: Partial<Shape>): ((ids: number[]) => Feeds[string]) | null {
  if (name.startsWith("past_key_values.") && type === "float32") {
    const size = (axis: number, otherwise: number): number => (typeof dims[axis] === "number" ? dims[axis] : otherwise);
    return () => ({
      data: new Float32Array(0),
      dims: [1, size(1, sizes.kvHeads ?? 0), 0, size(3, sizes.headSize ?? 0)],
    });
  }
  const valueOf = {
    input_ids: (id: number) => id,
    attention_mask: () => 1,
    position_ids: (_: number, position: number) => position,
  }[name];
  if (!valueOf || !["int32", "int64"].includes(type)) return null;
  return (ids) => {
    const values = ids.map(valueOf);
    return {
      data: type === "int32" ? Int32Array.from(values) : BigInt64Array.from(values, BigInt),
      dims: [1, ids.length],
    };
  };
}

export async function openExportStates(
  { sizes, files }: ModelDescription,
  path: string,
  { device = "cpu", precision = "auto" }: DeviceOptions,
  reporter: Reporter,
): Promise<StateSource> {
  if (!["auto", "cpu"].includes(device) || !["auto", "fp32"].includes(precision)) {
    throw new UserError(
      `${path} is an ONNX export, which runs only on the CPU and as it is. Name the safetensors checkpoint.`,
    );
  }
  reporter.progress({ stage: `Loading ${path}` });
  const session = await openOnnxFile(path, files);
  const refusal = (cause: string): UserError =>
    new UserError(`${path} ${cause}. Export it in fp32, with optimum's --task feature-extraction.`);
  const output = HIDDEN_OUTPUTS.find((name) =>
    session.outputs.some((port) => port.name === name && port.type === "float32"),
  );
  if (!output) throw refusal("has no fp32 output named last_hidden_state");
  const feeders = session.inputs.map((port) => {
    const feeder = feederOf(port, sizes);
    if (!feeder) throw refusal(`has an input that is not implemented: ${port.name} (${port.type})`);
    return [port.name, feeder] as const;
  });

  const statesOf = async (ids: number[]): Promise<Float32Array[]> => {
    if (ids.length === 0) return [];
    const feeds = Object.fromEntries(feeders.map(([name, feeder]) => [name, feeder(ids)]));
    const { data, dims } = (await session.run(feeds, [output]))[output]!;
    if (dims.join() !== [1, ids.length, sizes.hidden].join()) {
      throw refusal(`gives ${output} as [${dims.join(", ")}], not [1, ${ids.length}, ${sizes.hidden}]`);
    }
    return allRows({ data, dims: dims.slice(1) });
  };
  return {
    device: "cpu",
    precision: "as exported",
    batchTokens: BATCH_TOKENS,
    async *read(sequences, onTokens, isDone = () => false) {
      for (const sequence of sequences.filter((sequence) => !isDone(sequence))) {
        const rows = await statesOf([...sequence.promptIds, ...sequence.ids]);
        onTokens(sequence.ids.length);
        yield responseStatesOf(sequence, rows);
      }
    },
    release: () => session.release(),
  };
}
