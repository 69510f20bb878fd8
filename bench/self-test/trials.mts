/** Each way to score, on one random model: how fast it is, and how far its u lies from that of our runtime on the CPU. */
import { median, range } from "d3-array";
import { join } from "node:path";
import { CLI } from "../../scripts/support.mts";
import { shellWord } from "../../src/common/text";
import { largestOf } from "../../src/method/statistics";
import { ON_CPU, type Placement } from "../../src/model/devices/options";
import { linesOf, type Bench } from "../models/bench.mts";
import { runDoctor } from "../models/checking.mts";
import { runProduct, runScript, timed } from "../models/timing.mts";
import { indented, type Report } from "./report.mts";

/** Half precision moves the typical u by well under this, and a wrong kernel by far more. */
const WORST_MEDIAN_GAP = 0.05;

/** Starting takes a time that varies, so the work must take this share of it, or this long, before its rate is believed. */
const TIMEABLE = { share: 0.5, seconds: 15 };
const GROWTH = [1, 4, 16];

interface Outcome {
  seconds: number;
  peakBytes?: number;
  counts: number[];
}

const countsIn = (run: string): number[] => linesOf(run).flatMap((line) => line.inverse_counts as number[]);

export class Trials {
  private readonly inputs: Record<"least" | "small", string>;
  private reference: number[] | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly parts: { model: string; head: string },
    private readonly gpuTraces: number,
    private readonly report: Report,
  ) {
    this.inputs = { least: this.input(1, 2), small: this.input(4, 100) };
  }

  /** The CPU first, and then all that passed. */
  checkDevices(): Placement[] {
    const { text, passed } = runDoctor(this.parts.model);
    this.report.paragraph(indented(text));
    return passed;
  }

  ourRuntime(placement: Placement): void {
    const { device, precision } = placement;
    this.measure("Our runtime", device, precision, (input) => {
      const outcome = this.score(input, this.parts.head, placement);
      if (device === "cpu" && precision === "fp32" && input === this.inputs.small) this.reference = outcome.counts;
      return outcome;
    });
  }

  pytorchScript(device: string): void {
    const precision = device === "cpu" ? "fp32" : "bf16";
    const { model, head } = this.parts;
    this.measure("A transformers script", device, precision, (input) => {
      const out = this.bench.freshPath();
      const flags = ["--model", model, "--head", head, "--out", out, "--device", device, "--precision", precision];
      const cost = runScript(this.bench.options.python!, "batches", input, ...flags);
      return { ...cost, counts: countsIn(out) };
    });
  }

  /** It takes only heads of our own, so it first counts other traces, and its reference is our runtime with that head. */
  pythonScorer(device: string): void {
    const precision = device === "cpu" ? "fp32" : "bf16";
    const replay = (input: string, ...flags: string[]): { out: string; seconds: number } => {
      const [out, ours] = [this.bench.freshPath(), [process.execPath, CLI].map(shellWord).join(" ")];
      const given = ["--model", this.parts.model, "--out", out, "--merci-lens", ours, "--device", device, ...flags];
      return { out, ...timed(this.bench.options.python!, ["-m", "merci_trainer.replay", input, ...given]) };
    };
    this.report.attempt("Fitting a kernel head in Python", () => {
      const head = join(replay(this.input(4, 100)).out, "checkpoint-0", "merci.head.safetensors");
      this.reference = this.score(this.inputs.small, head, ON_CPU).counts;
      this.measure("Our Python scorer", device, precision, (input) => {
        const { out, seconds } = replay(input, "--head", head);
        return { seconds, counts: countsIn(join(out, "rollouts", "step-000000.merci.jsonl")) };
      });
    });
  }

  /** No two traces share a start, so that every scorer computes the same tokens. */
  private input(traces: number, tokens: number): string {
    const { bench } = this;
    return bench.fileOf(range(traces).map(() => ({ prompt: bench.text(4), response: bench.text(tokens) })));
  }

  private score(input: string, head: string, { device, precision }: Placement): Outcome {
    const out = this.bench.freshPath();
    const flags = ["--head", head, "--out", out, "--device", device, "--precision", precision];
    return { ...runProduct("score", input, "--model", this.parts.model, ...flags), counts: countsIn(out) };
  }

  /** The rate is from the difference between a lighter and a heavier input, which leaves out starting and loading. */
  private measure(scorer: string, device: string, precision: string, run: (input: string) => Outcome): void {
    const title = `${scorer} on ${device} in ${precision}`;
    this.report.attempt(title, () => {
      // The first run also brings the weights into the file cache.
      const small = run(this.inputs.small);
      const light = run(this.inputs.least);
      let [heavy, rate] = [light, "too quick to time"];
      for (const times of GROWTH) {
        heavy = run(device === "cpu" ? this.input(times, 500) : this.input(times * this.gpuTraces, 500));
        const seconds = heavy.seconds - light.seconds;
        if (seconds < Math.min(TIMEABLE.seconds, TIMEABLE.share * light.seconds)) continue;
        rate = Number(((heavy.counts.length - light.counts.length) / seconds).toPrecision(2)).toLocaleString("en");
        break;
      }
      const { reference } = this;
      if (reference?.length !== small.counts.length) throw new Error("It scored other tokens than the reference did.");
      const gaps = small.counts.map((u, at) => Math.abs(u / reference[at]! - 1));
      const typical = gaps.some(Number.isNaN) ? NaN : median(gaps)!;
      this.report.row([
        scorer,
        `${device}, ${precision}`,
        light.seconds.toFixed(1),
        rate,
        heavy.peakBytes === undefined ? "–" : (heavy.peakBytes / 1e9).toFixed(1),
        ...[typical, largestOf(gaps)].map((gap) => gap.toExponential(0)),
      ]);
      if (!(typical < WORST_MEDIAN_GAP)) this.report.fail(title, `Its median u is off by ${typical.toPrecision(2)}.`);
    });
  }
}
