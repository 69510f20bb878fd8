/** What the parts of the benchmark share: their options, and a folder of inputs that is deleted at the end. */
import { range } from "d3-array";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EXAMPLE } from "../../scripts/support.mts";
import { randomSigns, seededRandom } from "../../src/common/random";
import type { Qwen2Config } from "../../src/model/random-weights";
import { encodeSafetensors } from "../../src/model/tensor/safetensors";
import type { Trace } from "../../src/rollouts/trace";
import { QWEN_05B, writeRandomCheckpoint } from "./random-checkpoint.mts";

const COINS = 20;

export interface Options {
  device: string;
  precision: string;
  /** Fewer than the real shape has, for a quick look. */
  layers: number | undefined;
  /** How often each scoring is timed. */
  rounds: number;
  /** One that has torch and transformers; null if there is none. */
  python: string | null;
  rollouts: Trace[];
  tokenizerFolder: string;
}

export function linesOf(path: string): Trace[] {
  return readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as Trace);
}

export class Bench {
  private readonly folder = mkdtempSync(join(tmpdir(), "merci-bench-"));
  private readonly words = [...new Set(linesOf(EXAMPLE.run).flatMap(({ tokens }) => tokens ?? []))].filter((token) =>
    /^ [a-z]{2,}$/.test(token),
  );
  private readonly random = seededRandom("benchmark");
  private files = 0;

  constructor(readonly options: Options) {}

  get deviceFlags(): string[] {
    return ["--device", this.options.device, "--precision", this.options.precision];
  }

  freshPath(ending = ""): string {
    return join(this.folder, `${this.files++}${ending}`);
  }

  fileOf(lines: readonly object[]): string {
    const path = this.freshPath(".jsonl");
    writeFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    return path;
  }

  /** Random words of one token each, so that two texts share no start. */
  text(tokens: number): string {
    return range(tokens)
      .map(() => this.words[Math.floor(this.random() * this.words.length)])
      .join("");
  }

  /** A random checkpoint, and a linear head for it. */
  modelAndHead(
    config: Qwen2Config = QWEN_05B,
    layers = this.options.layers ?? config.num_hidden_layers,
  ): { model: string; head: string; layers: number } {
    const [model, head] = [this.freshPath(), this.freshPath(".safetensors")];
    writeRandomCheckpoint(model, { ...config, num_hidden_layers: layers }, this.options.tokenizerFolder);
    const width = config.hidden_size;
    const data = randomSigns(this.random, COINS * width).map((sign) => sign / Math.sqrt(width));
    writeFileSync(head, Buffer.concat(encodeSafetensors({ weight: { data, dims: [COINS, width] } }, {})));
    return { model, head, layers };
  }

  discard(): void {
    rmSync(this.folder, { recursive: true });
  }
}
