/**
 * The problems that the overview finds in each run, and its false alarms on the shuffled steps of a run with none.
 *
 *   npx tsx bench/events.mts [--shuffles 50] RUN...
 */
import { parseArgs } from "node:util";
import { resolveSettings } from "../src/method/settings";
import { eventsOf } from "../src/features/overview/events/story";
import { overviewOfRun } from "../src/features/overview/overview";
import { buildRun, runName } from "../src/runs/run";
import { importTraces } from "../src/rollouts/import";
import { falseAlarms } from "./shuffled-steps.mts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { shuffles: { type: "string", default: "50" } },
});

for (const path of positionals) {
  const traces = (await importTraces([path], {}, () => {})).map(({ trace }) => trace);
  const run = buildRun(runName([path]), traces);
  const overview = overviewOfRun(run, resolveSettings());
  const problems = eventsOf(overview)
    .filter(({ isProblem }) => isProblem)
    .map(({ kind, step, until }) => `${kind} ${step}${until === null ? "" : ` to ${until}`}`);
  const shuffles = Number(values.shuffles);
  const found =
    problems.join(", ") || `no problem; one in ${falseAlarms(run, overview, shuffles)} of ${shuffles} shuffles`;
  console.log(`${run.name}: ${found}`);
}
