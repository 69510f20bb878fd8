/** What a full kernel head costs beside the backbone. That depends on how many stored points lie near, so the text is real. */
import { group, median, range } from "d3-array";
import { statSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { SILENT } from "../../src/common/reporter";
import { openHead } from "../../src/counters/open";
import { recipeOf } from "../../src/counters/registry";
import { openBackbone } from "../../src/jobs/backbone";
import { Encoder } from "../../src/jobs/encode";
import { visitOf } from "../../src/jobs/read-visits";
import { measureTrace } from "../../src/jobs/scoring/measure";
import { findCheckpoint } from "../../src/model/checkpoint-folders";
import { importTraces } from "../../src/rollouts/import";
import { QWEN_05B, writeRandomCheckpoint } from "../models/random-checkpoint.mts";
import { runProduct } from "../models/timing.mts";
import { inScratch } from "./scale.mts";

/** They overfill a head. Most of it is then from the very prompts that are counted, which is the costly case. */
const FILLING = ["qwen25math_cot_n8.jsonl", "llama3b_amc23_step800.json"];
const COUNTED = "llama3b_amc23_step400.json";
const [ROUNDS, TRACES] = [3, 8];

async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function cost(rollouts: string, given?: string): Promise<void> {
  return inScratch(async (path) => {
    const file = given ?? path("head");
    if (!given)
      runProduct("fit", ...FILLING.map((name) => join(rollouts, name)), "--model", DEFAULT_MODEL, "--out", file);
    const head = await openHead({ head: file });
    const [counter, tally] = [await head.load(), await recipeOf(head.own!).continue(head.own!, {})()];
    const { tokenizerFolder } = await findCheckpoint(DEFAULT_MODEL, "description", SILENT);
    const backbone = await openBackbone(DEFAULT_MODEL, { device: "cpu" }, SILENT);
    const larger = await openBackbone(
      writeRandomCheckpoint(path("0.5B"), QWEN_05B, tokenizerFolder),
      { device: "cpu" },
      SILENT,
    );
    const [own, yardstick, encoder] = [await backbone.load(), await larger.load(), new Encoder(backbone, "", SILENT)];
    const groups = [
      ...group(await importTraces([join(rollouts, COUNTED)], {}, console.warn), ({ trace }) => trace.group).values(),
    ];
    const rounds: Record<"pass" | "counting" | "adding", number>[] = [];
    tally.beginSteps([null]);
    for (const round of range(ROUNDS)) {
      const seconds = { pass: 0, counting: 0, adding: 0 };
      for (const { trace } of range(TRACES).map((at) => groups[(round * TRACES + at) % groups.length]![round]!)) {
        const encoded = (await encoder.encode({ trace, place: "" })).encoded!;
        const states = (await own.read([encoded], () => {}).next()).value as Parameters<typeof visitOf>[1];
        // Without the prompt, which a group shares.
        seconds.pass += await secondsFor(() => yardstick.read([{ ...encoded, promptIds: [] }], () => {}).next());
        seconds.counting += await secondsFor(() => measureTrace(counter, states, encoded));
        seconds.adding += await secondsFor(() => tally.add(visitOf([{ trace, encoded, place: "", turn: 0 }], states)));
      }
      rounds.push(seconds);
    }
    const overPass = (part: "counting" | "adding"): string =>
      median(rounds, (seconds) => seconds[part] / seconds.pass)!.toFixed(3);
    console.table({
      "Counting, over a 0.5B backbone's fp32 pass": overPass("counting"),
      "Adding the visits, over the same": overPass("adding"),
      "The head, in MB": (statSync(file).size / 1e6).toFixed(1),
    });
    await Promise.all([own, yardstick, counter, tally].map((part) => part.release()));
  });
}
