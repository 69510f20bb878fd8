/**
 * How many planted sentences the off-topic filter drops, and how much of real traces.
 *
 *   npx tsx bench/off-topic/main.mts [--tuning] [--show] [FOLDER]
 *
 * Prompts and planted sentences are each in two halves. The rule was tuned on the half that --tuning measures.
 */
import { range, rollups, shuffler, sum } from "d3-array";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { seededRandom } from "../../src/common/random";
import { codeBlocksIn, markOverlaps, offTopicIn } from "../../src/method/noise/marks";
import type { TextSpan } from "../../src/method/noise/tags";
import { splitWords } from "../../src/model/words";
import { importTraces } from "../../src/rollouts/import";
import { promptTextOf } from "../../src/rollouts/trace";

const { values: flags, positionals } = parseArgs({
  options: { tuning: { type: "boolean" }, show: { type: "boolean" } },
  allowPositionals: true,
});
const HOSTS = ["qwen25math_cot_n8.jsonl", "llama3b_amc23_all_step800.json", "r1_distill_7b_long_thinking.json"];
const OTHERS = `gsm8k_example_model_solutions.jsonl qwen3b_olympiad_repetition.jsonl r1_labelled_sentences.jsonl
  tora_tool_integrated_gsm8k.jsonl verifiers_math_python.jsonl sql_deepseek_think.jsonl taubench_airline.json
  llama3b_amc23_all_step400.json runs/healthy runs/healthy_short runs/sixteen_epochs`.split(
  /\s+/,
);
const HOSTS_PER_FILE = 5;

const random = seededRandom("off-topic", String(flags.tuning));
const between = (low: number, high: number): number => low + Math.floor(random() * (high - low));
const pick = <Item,>(items: readonly Item[]): Item => items[between(0, items.length)]!;
const share = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(2)}% of ${whole}`;

async function halfOf(name: string): Promise<{ prompt: string; response: string }[]> {
  const all = await importTraces([join(positionals[0] ?? "../shared/rollouts", name)], {}, () => {});
  const traces = all.map(({ trace }) => ({ prompt: promptTextOf(trace), response: trace.response }));
  const prompts = [...new Set(traces.map(({ prompt }) => prompt))];
  return traces.filter(({ prompt }) => prompts.indexOf(prompt) % 2 === (flags.tuning ? 1 : 0));
}

const files = new Map<string, Awaited<ReturnType<typeof halfOf>>>();
for (const name of [...HOSTS, ...OTHERS]) files.set(name, await halfOf(name));

console.table(
  [...files].map(([file, traces]) => {
    const counts = traces.map(({ prompt, response }) => {
      const { pieces } = splitWords(response);
      const found = offTopicIn(pieces, prompt);
      for (const { start, end } of flags.show ? found : []) console.log(`${file}: ${response.slice(start, end)}`);
      return { tokens: pieces.length, dropped: markOverlaps(pieces, found).filter(Boolean).length };
    });
    return {
      file,
      "tokens dropped": share(
        sum(counts, (one) => one.dropped),
        sum(counts, (one) => one.tokens),
      ),
      "traces touched": share(counts.filter((one) => one.dropped > 0).length, counts.length),
    };
  }),
);

type Planted = Record<string, string[]>;
const halves = JSON.parse(readFileSync(new URL("sentences.json", import.meta.url), "utf8")) as Record<string, Planted>;
const written = halves[flags.tuning ? "tuning" : "held out"]!;
const numbers = (digits: number): string[] =>
  range(6).map(
    () =>
      `${range(between(4, 10))
        .map(() => between(0, 10 ** digits))
        .join(pick([" ", ", "]))}.`,
  );
const questions = [...new Set(files.get(OTHERS[0]!)!.map(({ prompt }) => prompt))];
/** Each case is the texts that go into one trace. */
const CASES: Record<string, string[][]> = {
  ...Object.fromEntries(
    Object.entries({
      ...written,
      "numbers below 10000": numbers(4),
      "numbers below 100": numbers(2),
      "another problem's first sentence": questions.slice(0, 20).map((question) => question.split(/(?<=[.?]) /)[0]!),
    }).map(([kind, texts]) => [kind, texts.map((text) => [text])]),
  ),
  "five in one trace": range(6).map(() => shuffler(random)([...written.english!, ...written.spaced!]).slice(0, 5)),
};

const PLACES: Record<string, [where: RegExp, before: string, after: string]> = {
  start: [/^/g, "", "\n"],
  "own line": [/(?=\n)/g, "\n", ""],
  "mid-paragraph": [/(?<=[a-z][.?!])(?= [A-Z])/g, " ", ""],
  end: [/$/g, "\n", ""],
};

/** Null where the response has no such place outside its code. */
function plant(response: string, texts: string[], place: string): { text: string; spans: TextSpan[] } | null {
  const [where, before, after] = PLACES[place]!;
  const code = codeBlocksIn([response]);
  const offsets = Array.from(response.matchAll(where), ({ index }) => index).filter(
    (at) => !code.some(({ start, end }) => start <= at && at <= end),
  );
  if (offsets.length === 0) return null;
  const spans: TextSpan[] = [];
  let [text, from] = ["", 0];
  for (const [which, at] of texts
    .map(() => pick(offsets))
    .sort((a, b) => a - b)
    .entries()) {
    text += response.slice(from, at) + before;
    for (const { 0: sentence, index } of texts[which]!.matchAll(/\S.*?(?:\. |。|$)/g)) {
      spans.push({ start: text.length + index, end: text.length + index + sentence.trimEnd().length });
    }
    text += texts[which]! + after;
    from = at;
  }
  return { text: text + response.slice(from), spans };
}

const trials = Object.entries(CASES).flatMap(([kind, cases]) =>
  cases.flatMap((texts) =>
    HOSTS.flatMap((file) =>
      Object.keys(PLACES).flatMap((place) =>
        range(HOSTS_PER_FILE).flatMap(() => {
          const { prompt, response } = pick(files.get(file)!);
          const planted = plant(response, texts, place);
          if (!planted) return [];
          const found = offTopicIn([planted.text], prompt);
          return planted.spans.map(({ start, end }) => {
            const isDropped = found.some((one) => one.start <= start && end <= one.end);
            return { kind, file, place, all: "all", isDropped, sentence: planted.text.slice(start, end) };
          });
        }),
      ),
    ),
  ),
);
for (const by of ["kind", "file", "place", "all", ...(flags.show ? (["sentence"] as const) : [])] as const) {
  const rows = rollups(
    trials,
    (some) => share(some.filter((one) => one.isDropped).length, some.length),
    (one) => one[by],
  );
  console.table(rows.map(([name, dropped]) => ({ [by]: name, "planted sentences dropped": dropped })));
}
