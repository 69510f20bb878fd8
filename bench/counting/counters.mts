/** The counters that the benchmark compares, each fitted as `fit` would, on states from the cache. */
import { shuffler } from "d3-array";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pythonForChecks } from "../../scripts/python.mts";
import { CLI, ROOT, runOrExit } from "../../scripts/support.mts";
import { writeAtomically } from "../../src/common/files";
import { seededRandom } from "../../src/common/random";
import { SILENT } from "../../src/common/reporter";
import type { Counter } from "../../src/counters/counter";
import { openHead } from "../../src/counters/open";
import type { TallyOptions } from "../../src/counters/recipe";
import { recipeFor, type RecipeChoice } from "../../src/counters/registry";
import { SAMPLE_TOKENS } from "../../src/jobs/counting";
import { visitOf } from "../../src/jobs/read-visits";
import type { Measurement } from "../../src/method/filters";
import { sum } from "../../src/method/statistics";
import type { States } from "../../src/model/state-source";
import { jsonLines, type Trace } from "../../src/rollouts/trace";
import type { StateCache } from "./state-cache.mts";

export interface Fitted {
  coins?: number;
  measure(trace: Trace): Promise<Measurement>;
  release(): Promise<void>;
}

/** A trace that stands several times is visited as often. */
export type Fit = (shown: readonly Trace[], cache: StateCache) => Promise<Fitted>;

export const tokensOf = (traces: readonly Trace[], cache: StateCache): number =>
  sum(traces.map((trace) => cache.encoded(trace).ids.length));

function measuring(counter: Counter, cache: StateCache, statesOf: (trace: Trace) => States, coins = 0): Fitted {
  return {
    coins,
    async measure(trace) {
      const { prompt, pieces: tokens } = cache.encoded(trace);
      const { u, firstHalf } = await counter.measure(statesOf(trace), { fingerprint: "" });
      return { prompt, tokens, inverseCounts: u, firstHalf };
    },
    release: () => counter.release(),
  };
}

export function withRecipe(options: RecipeChoice & TallyOptions, { finalOnly = false } = {}): Fit {
  return async (shown, cache) => {
    const statesOf = (trace: Trace): States =>
      finalOnly ? { chunks: cache.states(trace).chunks } : cache.states(trace);
    const distinct = [...new Set(shown)];
    let tokens = 0;
    const sample = shuffler(seededRandom("sample"))([...distinct])
      .filter((one) => (tokens += tokensOf([one], cache)) <= SAMPLE_TOKENS)
      .map(statesOf);
    const { sizes, identity } = cache.backbone;
    const start = { ...options, expectedVisits: tokensOf(shown, cache) };
    const tally = await recipeFor(options).start(() => sample, sizes.hidden, start, SILENT);
    tally.beginSteps([null]);
    for (const trace of distinct) {
      const turn = distinct.filter(({ group }) => group === trace.group).indexOf(trace);
      const copies = shown
        .filter((other) => other === trace)
        .map(() => ({ trace, turn, place: "", encoded: cache.encoded(trace) }));
      await tally.add(visitOf(copies, statesOf(trace)));
    }
    const counter = await (await tally.head({ backbone: identity, visited: new Set(), traces: shown.length })).load();
    await tally.release();
    return measuring(counter, cache, statesOf);
  };
}

/**
 * The Python package's replay writes the head, from `steps` steps that share out the traces. With `cached`, the replay
 * reads the backbone's states from the cache, which takes a fraction of the time.
 */
export function withMlp(flags: readonly string[], { cached = false, steps = 1 } = {}): Fit {
  return async (shown, cache) => {
    const python = pythonForChecks();
    if (!python) throw new Error("The mlp recipe needs a Python with ./trainer[test]. Name it in MERCI_PYTHON.");
    const folder = mkdtempSync(join(tmpdir(), "merci-counting-"));
    const [rollouts, out] = [join(folder, "rollouts.jsonl"), join(folder, "replay")];
    const lines = shown.map((trace, at) => ({ ...trace, step: 1 + (at % steps) })).sort((a, b) => a.step - b.step);
    await writeAtomically(rollouts, jsonLines(lines));
    const replay = cached
      ? [join(ROOT, "bench", "counting", "cached_replay.py"), cache.folder]
      : ["-m", "merci_trainer.replay"];
    const common = ["--model", cache.backbone.identity.name, "--merci-lens", `node "${CLI}"`, "--out", out];
    runOrExit(python, [...replay, rollouts, "--recipe", "mlp", ...common, ...flags]);
    const head = await openHead({ head: join(out, `checkpoint-${steps}`, "merci.head.safetensors") });
    const counter = await head.load();
    rmSync(folder, { recursive: true });
    return measuring(counter, cache, (trace) => cache.states(trace), head.coins);
  };
}

/** No model at all, to show what the tests ask beyond matching text. */
export const withTrigrams: Fit = (shown, cache) => {
  const trigramsOf = (trace: Trace): string[] =>
    cache.encoded(trace).ids.map((_, at, ids) => ids.slice(Math.max(0, at - 2), at + 1).join());
  const counts = new Map<string, number>();
  for (const trigram of shown.flatMap(trigramsOf)) counts.set(trigram, (counts.get(trigram) ?? 0) + 1);
  return Promise.resolve({
    measure(trace) {
      const { prompt, pieces: tokens } = cache.encoded(trace);
      return Promise.resolve({
        prompt,
        tokens,
        inverseCounts: trigramsOf(trace).map((one) => 1 / (1 + (counts.get(one) ?? 0))),
      });
    },
    release: () => Promise.resolve(),
  });
};
