/** Prints whether each graph that a job gives CUDA loads with the CPU provider forbidden, or else why not. */
import { range } from "d3-array";
import { InferenceSession } from "onnxruntime-node";
import { SILENT } from "../../src/common/reporter";
import { buildCounts } from "../../src/counters/kernel/kernel";
import { graphOfNetwork } from "../../src/counters/network";
import { buildMap } from "../../src/counters/views";
import { openCheckpoint } from "../../src/model/checkpoint";
import { graphOf } from "../../src/model/forward/stage";
import { hasVocabulary, projectionGraph } from "../../src/model/vocabulary";
import { Graph } from "../../src/model/tensor/graph";
import { causeIn } from "../../src/model/tensor/runtime";

async function placementOf(graph) {
  const { bytes, weightFolder } = graph.encode();
  const session = { disable_cpu_ep_fallback: "1", model_external_initializers_file_folder_path: weightFolder ?? "" };
  return InferenceSession.create(bytes, { executionProviders: ["cuda"], logSeverityLevel: 4, extra: { session } }).then(
    (loaded) => loaded.release().then(() => "cuda"),
    causeIn,
  );
}

const onlyOnCpu = new Graph();
onlyOnCpu.output("y", onlyOnCpu.op("Det", [onlyOnCpu.input("x", [2, 2])]));
const found = { control: await placementOf(onlyOnCpu) };
const zeros = (Kind, ...dims) => ({ data: new Kind(dims.reduce((a, b) => a * b)), dims });
const map = { mean: zeros(Float32Array, 896), axes: zeros(Float32Array, 896, 256) };
found["a head's map"] = await placementOf(graphOfNetwork(896, buildMap(map)));
found["a head's counts"] = await placementOf(graphOfNetwork(128, buildCounts(zeros(Int8Array, 40_000, 128), 0.8)));
for (const folder of process.argv.slice(2)) {
  const model = await openCheckpoint(folder, SILENT);
  for (const precision of ["fp16", "fp32"]) {
    const placement = { device: "cuda", precision };
    found[`${folder} ${precision}`] = await placementOf(
      graphOf(model, range(model.architecture.shape.layers), placement),
    );
    if (hasVocabulary(model))
      found[`${folder} ${precision} logits`] = await placementOf(projectionGraph(model, placement));
  }
}
console.log(JSON.stringify(found));
