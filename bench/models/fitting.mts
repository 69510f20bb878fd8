/**
 * What fitting a head costs beside the backbone's pass. The rest of a fit does not depend on the backbone's depth, so it is
 * timed on one layer, and the backbone's pass on a sample of the traces.
 */
import { range } from "d3-array";
import { counted } from "../../src/common/text";
import type { Bench } from "./bench.mts";
import { QWEN_05B } from "./random-checkpoint.mts";
import { printCost, runProduct, type Cost } from "./timing.mts";

const TRACE_TOKENS = 500;
const TRACES = { fitted: 200, passed: 10 };

export function fitting(bench: Bench): void {
  const traces = range(TRACES.fitted).map(() => ({ prompt: bench.text(1), response: bench.text(TRACE_TOKENS) }));
  const run = (job: string, input: object[], ...flags: string[]): Cost =>
    runProduct(job, bench.fileOf(input), ...flags, "--out", bench.freshPath(), ...bench.deviceFlags);
  const { model, head, layers } = bench.modelAndHead();
  const score = (input: object[]): Cost => run("score", input, "--model", model, "--head", head);

  const tokens = TRACES.fitted * TRACE_TOKENS;
  console.log(`\nFitting ${counted(tokens, "token")}, ${counted(layers, "layer")}`);
  const load = score([{ response: bench.text(1) }]);
  printCost("loading the backbone", load, 0);
  const pass = score(traces.slice(0, TRACES.passed));
  printCost(`that, and ${counted(TRACES.passed * TRACE_TOKENS, "token")}`, pass, TRACES.passed * TRACE_TOKENS);
  const shallow = run("fit", traces, "--model", bench.modelAndHead(QWEN_05B, 1).model);
  printCost("a whole fit on 1 layer", shallow, tokens);

  const ratio = (key: keyof Cost): string => {
    const backbone = ((pass[key] - load[key]) * TRACES.fitted) / TRACES.passed;
    return ((load[key] + shallow[key] + (backbone * (layers - 1)) / layers) / backbone).toFixed(2);
  };
  console.log(
    `  Fitting takes ${ratio("seconds")} times the backbone's pass by the clock, and ${ratio("cpuSeconds")} by CPU time`,
  );
}
