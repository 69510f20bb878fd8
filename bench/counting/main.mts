/** Does a counter mean anything? docs/benchmarks.md describes each part. */
import { Argument, Command } from "commander";
import { join } from "node:path";
import { ROOT } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { NO_MODEL } from "../../src/common/wording-only";
import { amcCase, type Split } from "./cases.mts";
import { cost } from "./cost.mts";
import { tokensOf, withMlp, withRecipe, withTrigrams, type Fit } from "./counters.mts";
import { prepareMeaning } from "./meaning.mts";
import { agreementOf, runFrom } from "./repeatability.mts";
import { ngramMemory, scale } from "./scale.mts";
import { speed } from "./speed.mts";
import { StateCache } from "./state-cache.mts";

const program = new Command("npm run bench:counting --")
  .addArgument(
    new Argument("[PART...]")
      .choices(["meaning", "repeatability", "scale", "cost", "ngram", "speed"])
      .default(["meaning"]),
  )
  .option("--model <M>", "the backbone", DEFAULT_MODEL)
  .option("--rollouts <FOLDER>", "where the published rollouts are", join(ROOT, "..", "shared", "rollouts"))
  .option("--tuning", "use the moves and problems that are for tuning, and not the held-out ones")
  .option("--deals <N>", "how many ways to deal out the moves' visits", Number, 5)
  .option("--only <TEXT>", "only the counters with this in their names", "")
  .option("--cached", "give the mlp recipe's replay the cached states, so that it need not run the backbone")
  .option("--head <FILE>", "for cost: a full head to time, in the place of fitting one")
  .parse();
const { model, rollouts, tuning, deals, only, cached, head } = program.opts<
  Record<"model" | "rollouts" | "only", string> & { tuning?: true; cached?: true; deals: number; head?: string }
>();
const split: Split = tuning ? "tuning" : "held out";

async function printRows<Row>(
  rows: Record<string, Row>,
  figuresOf: (row: Row) => Promise<Record<string, number>>,
): Promise<void> {
  const table: Record<string, object> = {};
  for (const [name, row] of Object.entries(rows).filter(([other]) => other.includes(only))) {
    console.error(`Trying ${name}.`);
    table[name] = Object.fromEntries(
      Object.entries(await figuresOf(row)).map(([key, value]) => [key, Number(value.toFixed(3))]),
    );
  }
  console.table(table);
}

async function meaning(): Promise<void> {
  const cache = await StateCache.open(model);
  const tests = await prepareMeaning(rollouts, split, cache);
  console.log(`${model}, ${split}, about ${tests.visits} visits`);
  const counters = {
    "kernel, as it comes": withRecipe({}),
    "kernel, a tenth of the visits": withRecipe({ capacity: Math.round(tests.visits / 10) }),
    "kernel, the last layer alone": withRecipe({}, { finalOnly: true }),
    "mlp, as it comes": withMlp([], { cached }),
    "mlp, a tenth of the visits": withMlp(["--capacity", String(Math.round(tests.visits / 10))], { cached }),
    "mlp, in 8 steps": withMlp([], { cached, steps: 8 }),
    "mlp, the last layer and 20 coins": withMlp(["--reads", "last-layer", "--coins", "20"], { cached }),
    "token trigrams": withTrigrams,
  };
  await printRows(counters, async (fit) => ({
    ...(await tests.test(fit, deals)),
    "Exact repeats": await tests.exactRepeats(fit),
  }));
}

async function repeatability(): Promise<void> {
  const cache = await StateCache.open(model);
  const { halves, scored } = await amcCase(rollouts, split);
  await cache.prepare([...halves.flat(), ...scored.flat()]);
  console.log(`${model}, ${split}, halves of ${halves.map((half) => tokensOf(half, cache)).join(" and ")} tokens`);
  const run = (fit: Fit, half: 0 | 1): ReturnType<typeof runFrom> => runFrom(fit, halves[half], scored.flat(), cache);
  // Both halves must fit, for the seeds' test is of a head that has kept all its visits.
  const capacity = Math.max(...halves.map((half) => tokensOf(half, cache)));
  const pairs = {
    "kernel, two halves": () => [run(withRecipe({}), 0), run(withRecipe({}), 1)],
    "kernel, two seeds": () => [0, 1].map((seed) => run(withRecipe({ seed, capacity }), 0)),
    "kernel, two seeds, a tenth of the visits": () =>
      [0, 1].map((seed) => run(withRecipe({ seed, capacity: Math.round(capacity / 10) }), 0)),
  };
  await printRows(pairs, async (start) => {
    const [first, second] = await Promise.all(start());
    return agreementOf([first!, second!]);
  });
}

/** Meaning, repeatability and memory for the recipe that needs no model. */
async function ngram(): Promise<void> {
  const [cache, fit] = [await StateCache.open(NO_MODEL), withRecipe({ recipe: "ngram" })];
  const tests = await prepareMeaning(rollouts, split, cache);
  await printRows({ ngram: fit }, async () => ({
    ...(await tests.test(fit, deals)),
    "Exact repeats": await tests.exactRepeats(fit),
  }));
  const { halves, scored } = await amcCase(rollouts, split);
  await cache.prepare([...halves.flat(), ...scored.flat()]);
  const run = (half: 0 | 1): ReturnType<typeof runFrom> => runFrom(fit, halves[half], scored.flat(), cache);
  await printRows({ "ngram, two halves": fit }, async () => agreementOf([await run(0), await run(1)]));
  await ngramMemory([5e6, 2e7]);
}

const PARTS = {
  ngram,
  meaning,
  repeatability,
  cost: () => cost(rollouts, head),
  scale: () => scale([1e6, 1e7]),
  speed: () => speed(rollouts),
};
for (const part of program.processedArgs[0] as (keyof typeof PARTS)[]) await PARTS[part]();
