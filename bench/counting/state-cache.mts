/** Keeps a backbone's states on disk, so that trying a counter takes seconds. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/support.mts";
import { writeAtomically } from "../../src/common/files";
import { SILENT } from "../../src/common/reporter";
import { openBackbone, type Backbone } from "../../src/jobs/backbone";
import { Encoder, type EncodedTrace } from "../../src/jobs/encode";
import type { States } from "../../src/model/state-source";
import { bytesOf, type Tensor } from "../../src/model/tensor/tensor";
import type { Trace } from "../../src/rollouts/trace";

export class StateCache {
  private readonly encodings = new Map<Trace, EncodedTrace>();
  readonly folder: string;

  private constructor(readonly backbone: Backbone) {
    this.folder = join(ROOT, "out", "counting-states", backbone.identity.fingerprint);
    mkdirSync(this.folder, { recursive: true });
  }

  static async open(model: string): Promise<StateCache> {
    return new StateCache(await openBackbone(model, { device: "cpu" }, SILENT));
  }

  /** Runs the backbone on those that are not on disk yet. */
  async prepare(traces: readonly Trace[]): Promise<void> {
    const encoder = new Encoder(this.backbone, "", SILENT);
    for (const trace of traces) {
      const { encoded, refusal } = await encoder.encode({ trace, place: "" });
      if (!encoded) throw new Error(refusal);
      this.encodings.set(trace, encoded);
    }
    const missing = traces.map((trace) => this.encoded(trace)).filter((one) => !existsSync(this.pathOf(one)));
    if (missing.length === 0) return;
    console.error(`Running ${this.backbone.identity.name} on ${missing.length} traces.`);
    const stateSource = await this.backbone.load();
    for await (const { sequence, chunks, middle = chunks } of stateSource.read(missing, () => {})) {
      await writeAtomically(
        this.pathOf(sequence),
        [...chunks, ...middle].map(({ data }) => bytesOf(data)),
      );
    }
    await stateSource.release();
  }

  encoded(trace: Trace): EncodedTrace {
    return this.encodings.get(trace)!;
  }

  states(trace: Trace): States {
    const encoded = this.encoded(trace);
    const values = new Float32Array(new Uint8Array(readFileSync(this.pathOf(encoded))).buffer);
    const dims = [encoded.ids.length, this.backbone.sizes.hidden];
    const layer = (data: Float32Array): Tensor[] => [{ data, dims }];
    return { chunks: layer(values.subarray(0, values.length / 2)), middle: layer(values.subarray(values.length / 2)) };
  }

  pathOf({ fingerprint }: EncodedTrace): string {
    return join(this.folder, fingerprint);
  }
}
