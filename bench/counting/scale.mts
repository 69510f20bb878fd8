/** The recipes at training scale: their memory, and what they keep of rare states. */
import { range } from "d3-array";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../scripts/support.mts";
import { writeAtomically } from "../../src/common/files";
import { seededRandom } from "../../src/common/random";
import { SILENT } from "../../src/common/reporter";
import { seenBefore } from "../../src/jobs/seen-before";
import { sum } from "../../src/method/statistics";
import { jsonLines, type Trace } from "../../src/rollouts/trace";
import { linesOf } from "../models/bench.mts";
import { runProduct } from "../models/timing.mts";

const TINY = join(ROOT, "test", "fixtures", "checkpoints", "qwen2");
/** Each is one token of the tiny checkpoint. */
const LETTERS = { usual: "bcdfgmnpqvwxyz0123456789=+", rare: "BCDFGHJKLMNPQRVWXZ" };
const TRACE_TOKENS = 250;
const ONE_IN = 10_000;

function traceOf(key: string | number, tokens: number, letters = LETTERS.usual): Trace {
  const random = seededRandom("scale", key);
  const response = range(tokens)
    .map(() => letters[Math.floor(letters.length * random())])
    .join("");
  return { group: String(key), prompt: "q", response };
}

export async function inScratch(work: (path: (name: string) => string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "merci-counting-"));
  await work((name) => join(folder, name)).finally(() => rmSync(folder, { recursive: true }));
}

export function scale(sizes: readonly number[]): Promise<void> {
  return inScratch(async (path) => {
    const rows = [];
    for (const visits of sizes) {
      const planted = [
        {
          name: "Each planted state is 1 in 10,000",
          trace: traceOf("often", 20, LETTERS.rare),
          times: visits / ONE_IN,
        },
        { name: "All 50 together are", trace: traceOf("seldom", 50, LETTERS.rare), times: visits / ONE_IN / 50 },
      ];
      const count = visits / TRACE_TOKENS;
      function* traces(): Generator<Trace> {
        for (let at = 0; at < count; at++) {
          yield traceOf(at, TRACE_TOKENS);
          for (const { trace, times } of planted)
            if (at % (count / times) === 0) yield { ...trace, group: `planted ${at}` };
        }
      }
      await writeAtomically(path("all.jsonl"), jsonLines(traces()));
      await writeAtomically(path("planted.jsonl"), jsonLines(planted.map(({ trace }) => trace)));
      const { peakBytes } = runProduct("fit", path("all.jsonl"), "--model", TINY, "--out", path("head"), "--force");
      runProduct("score", path("planted.jsonl"), "--head", path("head"), "--out", path("run"), "--force");
      const row: Record<string, number | string> = { Visits: visits, "Peak MB": Math.round(peakBytes / 1e6) };
      for (const [at, trace] of linesOf(path("run")).entries()) {
        const tokens = { start: 0, end: trace.tokens!.length };
        const { count, neighbours } = await seenBefore({ head: path("head"), trace, tokens }, SILENT);
        const own = sum(neighbours.filter(({ isSameTrace }) => isSameTrace).map(({ counts }) => counts));
        row[planted[at]!.name] =
          `planted ${planted[at]!.times}, counted ${count.toFixed(0)}, ${own.toFixed(1)} from itself in the sources listed`;
      }
      rows.push(row);
    }
    console.table(rows);
  });
}

/** The worst case: nearly every sequence is new. */
export function ngramMemory(sizes: readonly number[]): Promise<void> {
  const tokens = 4 * TRACE_TOKENS;
  return inScratch(async (path) => {
    const rows = [];
    for (const visits of sizes) {
      const random = seededRandom("words", visits);
      function* traces(): Generator<Trace> {
        for (let at = 0; at < visits / tokens; at++) {
          const words = range(tokens).map(() => ` ${Math.floor(ONE_IN * random())}`);
          yield { group: String(at >> 3), prompt: `q${at >> 3}`, response: words.join("") };
        }
      }
      await writeAtomically(path("all.jsonl"), jsonLines(traces()));
      const { peakBytes } = runProduct("fit", path("all.jsonl"), "--recipe", "ngram", "--out", path("head"), "--force");
      const megabytes = (bytes: number): number => Math.round(bytes / 1e6);
      rows.push({ Visits: visits, "Peak MB": megabytes(peakBytes), "Head MB": megabytes(statSync(path("head")).size) });
    }
    console.table(rows);
  });
}
