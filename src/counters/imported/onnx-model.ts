import { fromBinary } from "@bufbuild/protobuf";
import { readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { ModelProtoSchema, TensorProto_DataType as DataType, type GraphProto, type ValueInfoProto } from "onnx-buf";
import { UserError } from "../../common/errors";

/** A size is null where it may differ from run to run. */
export interface Port {
  name: string;
  dims: (number | null)[];
  isFloat: boolean;
}

export function isOnnx(path: string): boolean {
  return /\.onnx$/i.test(path);
}

function graphOf(path: string): GraphProto {
  const bytes = readFileSync(path);
  let graph: GraphProto | undefined;
  try {
    graph = fromBinary(ModelProtoSchema, bytes).graph;
  } catch {
    // Refused below.
  }
  if (!graph) throw new UserError(`${path} is not an ONNX model, or is cut short. Export or copy it again.`);
  return graph;
}

/** The files beside a model that hold its weights. */
export function externalDataOf(path: string): string[] {
  const entries = graphOf(path).initializer.flatMap(({ externalData }) => externalData);
  const locations = [...new Set(entries.filter(({ key }) => key === "location").map(({ value }) => value))];
  const outside = locations.find((location) => isAbsolute(location) || location.split(/[/\\]/).includes(".."));
  if (outside) throw new UserError(`${path} keeps weights outside its folder, in ${outside}. Export it again.`);
  return locations.map((location) => join(dirname(path), location));
}

function toPort({ name, type }: ValueInfoProto): Port {
  const tensor = type?.value.case === "tensorType" ? type.value.value : undefined;
  const dims = tensor?.shape?.dim.map(({ value }) => (value.case === "dimValue" ? Number(value.value) : null)) ?? [];
  return { name, dims, isFloat: tensor?.elemType === Number(DataType.FLOAT) };
}

export function portsOf(path: string): { inputs: Port[]; outputs: Port[] } {
  const { input, output, initializer } = graphOf(path);
  // Old exports list their weights among the inputs.
  const weights = new Set(initializer.map(({ name }) => name));
  return { inputs: input.filter(({ name }) => !weights.has(name)).map(toPort), outputs: output.map(toPort) };
}
