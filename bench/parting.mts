/**
 * How often the Group page names the right parting, and how often it names one where there is none.
 *
 *   npx tsx bench/parting.mts [--rollouts ../shared/rollouts] [--tuning]
 *
 * `--tuning` uses the data that the rules were chosen on, and is never reported.
 */
import { groups, range, shuffler } from "d3-array";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { seededRandom } from "../src/common/random";
import { percent } from "../src/common/text";
import { partingOf } from "../src/features/parting/parting";
import { workingOf, type Working } from "../src/features/parting/results";
import { importTraces } from "../src/rollouts/import";
import { promptTextOf } from "../src/rollouts/trace";
import { agrees, firstAgrees, pairsIn } from "./parting-pairs.mts";

const { values } = parseArgs({
  options: { rollouts: { type: "string", default: "../shared/rollouts" }, tuning: { type: "boolean" } },
});
const GROUP_SIZE = 8;
const SHUFFLES = 20;

function report<Case>(name: string, cases: readonly Case[], holds: (one: Case) => boolean): void {
  const count = cases.filter(holds).length;
  console.log(`${name}: ${count} of ${cases.length}, ${percent(count / cases.length)}`);
}

const pairs = pairsIn(
  join(values.rollouts, "gsm8k_example_model_solutions.jsonl"),
  values.tuning ? "tuning" : "held-out",
);
report("GSM8K, the first parting", pairs, firstAgrees);
report("GSM8K, the wrong solution's own result", pairs, ({ ofWrong }) => agrees(ofWrong));
report("GSM8K, both", pairs, ({ ofRight, ofWrong }) => agrees(ofRight) && agrees(ofWrong));

/** The first `right` traces of a group are taken for its right ones. */
function isNamed({ traces, right }: { traces: Working[]; right: number }): boolean {
  const [one, other] = [traces.slice(0, right), traces.slice(right)];
  return partingOf(one, other) !== null || partingOf(other, one) !== null;
}

const llama = join(values.rollouts, `llama3b_amc23_all_step${values.tuning ? 400 : 800}.json`);
const mixed = groups(await importTraces([llama], {}, () => {}), ({ trace }) => trace.group)
  .flatMap(([, all]) => range(0, all.length - GROUP_SIZE + 1, GROUP_SIZE).map((at) => all.slice(at, at + GROUP_SIZE)))
  .map((group) => group.map(({ trace }) => trace).sort((a, b) => Number(b.correct) - Number(a.correct)))
  .map((traces) => ({
    traces: traces.map((trace) => workingOf(trace.response, promptTextOf(trace))),
    right: traces.filter(({ correct }) => correct).length,
  }))
  .filter(({ right }) => right > 0 && right < GROUP_SIZE);
const shuffle = shuffler(seededRandom("parting"));
report("Llama's mixed groups of 8 with a parting", mixed, isNamed);
report(
  "The same, with shuffled verdicts",
  range(SHUFFLES).flatMap(() => mixed.map(({ traces, right }) => ({ traces: shuffle([...traces]), right }))),
  isNamed,
);
