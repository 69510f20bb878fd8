/** How much faster `score` is with the ngram recipe than with a backbone. */
import { join } from "node:path";
import { ROOT } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { writeAtomically } from "../../src/common/files";
import { sum } from "../../src/method/statistics";
import { importTraces } from "../../src/rollouts/import";
import { jsonLines, type Trace } from "../../src/rollouts/trace";
import { linesOf } from "../models/bench.mts";
import { runProduct } from "../models/timing.mts";
import { inScratch } from "./scale.mts";

const ROLLOUTS = "llama3b_amc23_all_step400.json";
const MODEL_TRACES = 4;
const EXAMPLE_HEAD = join(ROOT, "media", "example", "example.head.safetensors");

/**
 * The backbone has the lighter job: it scores against a small fitted head, and ngram also counts all that it scores.
 * Start-up is measured on one short trace and taken off, since it would weigh on the backbone's few traces alone.
 */
export async function speed(rollouts: string): Promise<void> {
  const all = (await importTraces([join(rollouts, ROLLOUTS)], {}, () => {})).map(({ trace }) => trace);
  const few = all.filter((_, at) => at % Math.ceil(all.length / MODEL_TRACES) === 0);
  await inScratch(async (path) => {
    async function ratesOf(traces: Trace[], flags: string[]): Promise<Record<string, number>> {
      async function costOf(some: Trace[]): Promise<ReturnType<typeof runProduct>> {
        await writeAtomically(path("in.jsonl"), jsonLines(some));
        return runProduct("score", path("in.jsonl"), ...flags, "--out", path("run"), "--force");
      }
      const short = [{ ...traces[0]!, response: "So it is 4." }];
      // The first start downloads the model, or brings it into the file cache.
      await costOf(short);
      const [start, whole] = [await costOf(short), await costOf(traces)];
      const tokens = sum(linesOf(path("run")).map((line) => line.tokens!.length));
      const characters = sum(traces.map(({ response }) => response.length));
      return {
        Tokens: tokens,
        "Tokens a second": Math.round(tokens / (whole.seconds - start.seconds)),
        "Tokens a CPU second": Math.round(tokens / (whole.cpuSeconds - start.cpuSeconds)),
        "Characters a CPU second": Math.round(characters / (whole.cpuSeconds - start.cpuSeconds)),
      };
    }
    const model = await ratesOf(few, ["--head", EXAMPLE_HEAD, "--model", DEFAULT_MODEL, "--device", "cpu"]);
    const ngram = await ratesOf(all, ["--recipe", "ngram"]);
    const ratios = Object.keys(model)
      .slice(1)
      .map((name): [string, number] => [name, Math.round(ngram[name]! / model[name]!)]);
    console.table({ [DEFAULT_MODEL]: model, ngram, "Times as many": Object.fromEntries(ratios) });
  });
}
