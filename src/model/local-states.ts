import { group } from "d3-array";
import { runningOn, type Reporter } from "../common/reporter";
import { isLongText } from "./architectures/structure";
import type { Checkpoint, OnnxExport } from "./checkpoint";
import { openRunner } from "./devices/choose";
import type { DeviceOptions } from "./devices/options";
import { stepsOf, treesOf, type Tree } from "./forward/plan";
import type { Runner } from "./forward/runner";
import { openExportStates } from "./onnx-export";
import {
  areFinite,
  BATCH_TOKENS,
  responseStatesOf,
  type ResponseStates,
  type Sequence,
  type StateSource,
} from "./state-source";
import { allRows, rowOf } from "./tensor/tensor";

function isLong({ model }: Runner, { promptIds, ids }: Sequence): boolean {
  return isLongText(model.architecture, promptIds.length + ids.length);
}

/** Where a text's length changes the states of its first tokens, long and short texts can share none. */
function* forestOf<Item extends Sequence>(runner: Runner, sequences: readonly Item[]): Generator<Tree<Item>> {
  for (const alike of group(sequences, (sequence) => isLong(runner, sequence)).values()) yield* treesOf(alike);
}

async function* readTree<Item extends Sequence>(
  runner: Runner,
  tree: Tree<Item>,
  wanted: ReadonlySet<Item>,
  onTokens: (count: number) => void,
): AsyncGenerator<ResponseStates<Item>> {
  const ends = tree.ends.filter(({ sequence }) => wanted.has(sequence));
  const total = ends.reduce((count, { sequence }) => count + sequence.ids.length, 0);
  let reported = 0;
  let given = 0;
  const report = (done: number): void => {
    if (done > reported) onTokens(done - reported);
    reported = Math.max(reported, done);
  };
  const onProgress = (share: number): void => report(Math.floor(share * total));

  // The states from the root to the newest node.
  const path = { final: [] as Float32Array[], middle: [] as Float32Array[] };
  let next = 0;
  function* endingAt(node: number): Generator<ResponseStates<Item>> {
    for (; ends[next]?.node === node; next++) {
      const { sequence } = ends[next]!;
      report((given += sequence.ids.length));
      yield responseStatesOf(sequence, path.final, path.middle);
    }
  }

  yield* endingAt(-1);
  const planned = stepsOf(tree, runner.model.architecture.shape, (sequence) => wanted.has(sequence));
  const steps = planned.map((step) => ({ ...step, isLong: isLong(runner, tree.ends[0]!.sequence) }));
  for await (const { step, hidden, middle } of runner.run(steps, { onProgress })) {
    for (const [index, row] of allRows(hidden).entries()) {
      const position = tree.positions[step.start + index]!;
      path.final[position] = row;
      path.middle[position] = rowOf(middle!, index);
      yield* endingAt(step.start + index);
    }
  }
}

/** Runs a checkpoint on this machine. Whatever start its sequences share is computed once. */
export async function openLocalStates(
  checkpoint: Checkpoint | OnnxExport,
  options: DeviceOptions,
  reporter: Reporter,
  tokens?: number,
): Promise<StateSource> {
  if ("onnxFile" in checkpoint) {
    reporter.progress(runningOn("cpu in fp32"));
    return openExportStates(checkpoint, checkpoint.onnxFile, options, reporter);
  }
  const runner = await openRunner(checkpoint, options, reporter, { tokens });
  return {
    ...runner.placement,
    placement: runner.placement,
    batchTokens: BATCH_TOKENS,
    async *read(sequences, onTokens, isDone = () => false) {
      const wanted = new Set(sequences.filter((sequence) => !isDone(sequence)));
      const suspects = [];
      for (const tree of forestOf(runner, sequences)) {
        for await (const states of readTree(runner, tree, wanted, onTokens)) {
          if (sequences.length > 1 && !areFinite(states)) suspects.push(states.sequence);
          else yield states;
        }
      }
      // One NaN spreads to all that was packed with it, since a masked attention weight of 0 times NaN is NaN.
      for (const sequence of suspects)
        for (const tree of treesOf([sequence])) yield* readTree(runner, tree, wanted, () => {});
    },
    release: () => runner.release(),
  };
}
