/**
 * How well the overview's judgements hold on published rollouts: collapses, approaches, changed phrases and word salad.
 *
 *   npx tsx bench/diagnosis.mts [--rollouts ../shared/rollouts] [--tuning] [PART...]
 *
 * `--tuning` uses the data that the thresholds were chosen on, and is never reported.
 */
import { groups, range, shuffler } from "d3-array";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { seededRandom } from "../src/common/random";
import { decimal } from "../src/common/text";
import { findWordSalad } from "../src/features/findings/word-salad";
import { resolveSettings } from "../src/method/settings";
import { sortByResults } from "../src/features/overview/approaches";
import { overviewOfRun } from "../src/features/overview/overview";
import { changedPhrases, type PromptResponses } from "../src/features/phrases/phrases";
import { buildRun } from "../src/runs/run";
import { importTraces } from "../src/rollouts/import";
import { coreOf } from "../src/rollouts/chat/question";
import type { Trace } from "../src/rollouts/trace";
import { plantedRun, tracesOfLines, type Planting } from "./planted-run.mts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rollouts: { type: "string", default: "../shared/rollouts" }, tuning: { type: "boolean" } },
});
const LLAMA = `llama3b_amc23_all_step${values.tuning ? 400 : 800}.json`;
const SEEDS = range(20).map((seed) => seed + (values.tuning ? 0 : 1000));

async function poolsIn(name: string): Promise<Trace[][]> {
  const traces = (await importTraces([join(values.rollouts, name)], {}, () => {})).map(({ trace }) => trace);
  return groups(traces, ({ group }) => group).map(([, same]) => same);
}

async function collapses(): Promise<void> {
  const pools = await poolsIn(LLAMA);
  const cases: Record<string, Omit<Planting, "seed">> = {
    "nothing planted": {},
    "onto one response": { collapsed: 4 },
    "the same, 1 trace in 10 as before": { collapsed: 4, leak: 0.1 },
    "onto one answer": { collapsed: 4, onto: "answer" },
    "onto one answer, 1 in 10 as before": { collapsed: 4, onto: "answer", leak: 0.1 },
    "nothing planted, 6 steps": { steps: 6 },
    "onto one answer, 6 steps": { collapsed: 4, onto: "answer", steps: 6 },
    "nothing planted, groups of 4": { groupSize: 4 },
    "onto one answer, groups of 4": { collapsed: 4, onto: "answer", groupSize: 4 },
  };
  const rows = Object.entries(cases).map(([name, planting]): [string, object] => {
    const row = { planted: 0, "within 2 steps": 0, exact: 0, "false alarms": 0, "runs said to collapse": 0 };
    for (const seed of SEEDS) {
      const { lines, onsets } = plantedRun(pools, { ...planting, seed });
      const overview = overviewOfRun(buildRun("run", tracesOfLines(lines)), resolveSettings());
      const planted = new Map([...onsets].map(([prompt, step]) => [coreOf({ prompt }), step]));
      row.planted += planted.size;
      row["runs said to collapse"] += Number(overview.collapse !== null);
      for (const { text, collapse } of overview.prompts) {
        if (!collapse) continue;
        const miss = Math.abs(collapse.step - (planted.get(text) ?? NaN));
        row["false alarms"] += Number(Number.isNaN(miss));
        row["within 2 steps"] += Number(miss <= 2);
        row.exact += Number(miss === 0);
      }
    }
    return [name, row];
  });
  console.table(Object.fromEntries(rows));
}

const CALCULATION = /<<[^<>=]*=([^<>]*)>>/g;

/** Two right solutions truly share an approach if their calculators gave the same results. The sorting does not see those marks. */
async function approaches(): Promise<void> {
  const all = await poolsIn("gsm8k_example_model_solutions.jsonl");
  const pools = values.tuning ? all.slice(0, all.length / 2) : all.slice(all.length / 2);
  const pairs = pools.flatMap((pool) => {
    const right = pool.filter(({ correct, reward }) => correct ?? reward === 1).map(({ response }) => response);
    const solutions = [...right, String(pool[0]!["ground_truth"])].filter((text) => text.match(CALCULATION));
    const paths = solutions.map((text) =>
      [...new Set([...text.matchAll(CALCULATION)].map(([, result]) => Number(result)))].sort().join(),
    );
    const texts = solutions.map((text) => text.replace(CALCULATION, ""));
    const found = sortByResults(pool[0]!.prompt!, texts);
    return texts.flatMap((_, a) =>
      range(a).map((b) => ({
        isSame: paths[a] === paths[b],
        isJoined: found.some(({ members }) => members.includes(a) && members.includes(b)),
      })),
    );
  });
  const same = pairs.filter(({ isSame }) => isSame).length;
  const scoreOf = (joined: typeof pairs): object => {
    const right = joined.filter(({ isSame }) => isSame).length;
    return {
      pairs: pairs.length,
      "same path": same,
      joined: joined.length,
      precision: decimal(right / joined.length, 2),
      recall: decimal(right / same, 2),
    };
  };
  console.table({ approaches: scoreOf(pairs.filter(({ isJoined }) => isJoined)), "final answer": scoreOf(pairs) });
}

async function phrases(): Promise<void> {
  const pools = await poolsIn(LLAMA);
  const found = SEEDS.map((seed) => {
    const halves = pools.map((pool): PromptResponses => {
      const responses = shuffler(seededRandom("halves", seed, pool[0]!.group))(
        pool.map((one, trace) => ({ trace, text: one.response, question: coreOf(one) })),
      );
      return [responses.slice(0, pool.length / 2), responses.slice(pool.length / 2)];
    });
    return changedPhrases(halves).found;
  });
  console.log(
    `Of ${SEEDS.length} random splits of one file into halves, ${found.filter(Boolean).length} show a changed phrase.`,
  );
}

async function salad(): Promise<void> {
  const files = values.tuning
    ? [LLAMA, "tora_tool_integrated_gsm8k.jsonl"]
    : [
        LLAMA,
        "qwen25math_cot_n8.jsonl",
        "gsm8k_example_model_solutions.jsonl",
        "r1_distill_7b_long_thinking.json",
        "sql_deepseek_think.jsonl",
      ];
  const pools = (await Promise.all(files.map(poolsIn))).flat();
  const random = seededRandom("salad");
  const running = pools.flat().flatMap(({ response }) => response.match(/\b[a-z]{2,}\b/g) ?? []);
  const saladOf = (words: readonly string[]): string =>
    range(60)
      .map(() => words[Math.floor(random() * words.length)])
      .join(" ");
  const vocabulary = [...new Set(running)];
  const ways: Record<string, (text: string) => string> = {
    "as published": (text) => text,
    "60 words from the vocabulary added": (text) => `${saladOf(vocabulary)}\n${text}`,
    "60 words added, as often as each occurs": (text) => `${saladOf(running)}\n${text}`,
  };
  const rows = Object.entries(ways).map(([name, change]): [string, object] => {
    const flagged = pools.flatMap((pool) =>
      pool.flatMap(({ response }, at) => {
        const others = (): string[] => [
          coreOf(pool[0]!),
          ...pool
            .filter((_, other) => other !== at)
            .slice(0, 7)
            .map((one) => one.response),
        ];
        const text = change(response);
        return findWordSalad(text, others)
          .slice(0, 1)
          .map(({ start, end }) => text.slice(start, end));
      }),
    );
    if (name === "as published") console.log(flagged.map((text) => text.slice(0, 200)));
    return [name, { traces: pools.flat().length, flagged: flagged.length }];
  });
  console.table(Object.fromEntries(rows));
}

for (const [name, part] of Object.entries({ collapses, approaches, phrases, salad })) {
  if (positionals.length === 0 || positionals.includes(name)) await part();
}
