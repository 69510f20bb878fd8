import { UserError } from "../../common/errors";
import type { OpenedFile } from "../../common/opened-file";
import { openOnnxFile, type Session } from "../../model/tensor/runtime";
import { sizeOf, type Tensor } from "../../model/tensor/tensor";
import type { Head } from "../head";
import { coinCounter, type Network } from "../network";
import { portsOf, type Port } from "./onnx-model";

function describe(ports: readonly Port[]): string {
  const one = ({ name, dims, isFloat }: Port): string =>
    `${name} [${dims.map((size) => size ?? "any").join(", ")}]${isFloat ? "" : " (not fp32)"}`;
  return ports.map(one).join(" and ") || "nothing";
}

/** An export with no dynamic axis takes a fixed number of states, so they go in blocks, the last one padded. */
function networkOf(session: Session, path: string, input: Port, output: Port): Network {
  const [width, coins] = [input.dims.at(-1)!, output.dims.at(-1)!];
  const leading = input.dims.slice(0, -1);
  const free = leading.lastIndexOf(null);
  const fixedRows = sizeOf(leading.map((size) => size ?? 1));

  const run = async (states: Tensor): Promise<Tensor> => {
    const rows = states.dims[0]!;
    const repeats = free < 0 ? 1 : Math.ceil(rows / fixedRows);
    const dims = [...leading.map((size, axis) => size ?? (axis === free ? repeats : 1)), width];
    const blockRows = fixedRows * repeats;
    const result = new Float32Array(rows * coins);
    for (let start = 0; start < rows; start += blockRows) {
      const data = new Float32Array(blockRows * width);
      data.set(states.data.subarray(start * width, (start + blockRows) * width));
      const block = (await session.run({ [input.name]: { data, dims } }))[output.name]!.data;
      if (block.length !== blockRows * coins) {
        throw new UserError(`${path} gave ${block.length} numbers for ${blockRows} states, not ${coins} for each.`);
      }
      result.set(block.subarray(0, (rows - start) * coins), start * coins);
    }
    return { data: result, dims: [rows, coins] };
  };
  return { run, release: () => session.release() };
}

/** Any network that someone exported, from states to coins. */
export function readOnnxHead(path: string, files: readonly OpenedFile[]): Head {
  const { inputs, outputs } = portsOf(path);
  const [input, output] = [inputs[0], outputs[0]];
  const [width, coins] = [input?.dims.at(-1), output?.dims.at(-1)];
  const isPlain = inputs.length === 1 && outputs.length === 1 && input!.dims.length === output!.dims.length;
  if (!isPlain || !width || !coins || !input!.isFloat || !output!.isFloat) {
    throw new UserError(
      `${path} is not a head: a head takes [tokens, hidden] and gives [tokens, coins], in fp32, and this takes ` +
        `${describe(inputs)} and gives ${describe(outputs)}.`,
    );
  }
  return {
    width,
    coins,
    offset: 0,
    load: async () => coinCounter(networkOf(await openOnnxFile(path, files), path, input!, output!)),
  };
}
