/** The devices are checked by the product's own `doctor`, for the benchmark and the self-test alike. */
import { CLI } from "../../scripts/support.mts";
import { compact, counted } from "../../src/common/text";
import type { Placement } from "../../src/model/devices/options";
import type { Bench } from "./bench.mts";
import { QWEN_7B } from "./random-checkpoint.mts";
import { timed } from "./timing.mts";

/** What it printed, and the placements that passed, of which the CPU is the first. */
export function runDoctor(model: string): { text: string; passed: Placement[] } {
  const { seconds, stdout } = timed(process.execPath, [CLI, "doctor", "--model", model]);
  const passed = [...stdout.matchAll(/^(?<device>\w+) +(?<precision>fp\d+) +passed/gm)];
  return {
    text: `${stdout}That took ${compact(seconds)} s.`,
    passed: passed.map(({ groups }) => groups as unknown as Placement),
  };
}

export function checking(bench: Bench): void {
  const { model, layers } = bench.modelAndHead(QWEN_7B);
  console.log(`\nChecking the devices with the Qwen2.5-7B shape, ${counted(layers, "layer")}`);
  console.log(runDoctor(model).text);
}
