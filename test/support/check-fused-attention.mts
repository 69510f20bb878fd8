/**
 * Prints the verdict on WebGPU for a model that uses the runtime's own attention operator. On Chromium's software
 * Vulkan that gives wrong numbers, and no error, from 32 tokens on. The driver is chosen when a process starts.
 */
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";

const { architecture, weights } = await openCheckpoint(process.argv[2], { progress() {}, warn() {} });

function layer(blocks, x, index) {
  const { graph } = blocks;
  const tokens = graph.op("Shape", [x], { end: 1 });
  const lengths = [graph.op("Sub", [tokens, graph.integers(1)]), tokens].map((n) => graph.op("Cast", [n], { to: 6 }));
  const rows = graph.reshape(blocks.rmsNorm(x, "norm"), 1, -1, architecture.shape.hidden);
  const heads = { num_heads: 2, kv_num_heads: 2 };
  const [mixed] = graph.opWithOutputs(
    3,
    "com.microsoft.GroupQueryAttention",
    [rows, rows, rows, "", "", ...lengths],
    heads,
  );
  return architecture.layer(blocks, graph.reshape(mixed, -1, architecture.shape.hidden), index);
}

const shape = { ...architecture.shape, layers: 1 };
const model = { weights, architecture: { ...architecture, shape, layer, tiedEmbeddings: false } };
console.log(JSON.stringify(await checkDevice(model, { device: "webgpu", precision: "fp32" }, false, () => {})));
