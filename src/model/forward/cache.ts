import { range } from "d3-array";
import type { Shape } from "../architectures/structure";
import type { Device } from "../devices/options";
import type { Feeds, Held } from "../tensor/runtime";
import type { Tensor } from "../tensor/tensor";
import { pastLength, type Step } from "./step";

const HEADROOM = 1.25;

/** The Node binding can leave a tensor on the device for WebGPU only. */
export function holdsCache(device: Device): boolean {
  return device === "webgpu";
}

/** How much of a cache of this many tokens is copied to the device at each step. */
export function gigabytesCopied({ layers, kvHeads, headSize }: Shape, device: Device, tokens: number): number {
  return device === "cpu" || holdsCache(device) ? 0 : (2 * 4 * layers * kvHeads * headSize * tokens) / 1e9;
}

export type Outputs = Record<string, Tensor | Held>;

/** The keys and values of some layers, each [tokens, sequences, heads, head size]. */
export interface KeyValues {
  /** Calls `run` with the step's past, and gives the cache that has the step's tokens after that past. */
  advance(step: Step, run: (past: Feeds) => Promise<Outputs>): Promise<KeyValues>;
  release(): void;
}

/** Grows in place, so that a step costs no copy. What has been written never changes, so it can be shared. */
class HostCache implements KeyValues {
  constructor(
    private readonly slots: readonly number[],
    private readonly shape: Shape,
    private readonly buffers = slots.map(() => new Float32Array(0)),
    private readonly batch = 1,
    private written = 0,
  ) {}

  async advance(step: Step, run: (past: Feeds) => Promise<Outputs>): Promise<KeyValues> {
    const { kvHeads, headSize } = this.shape;
    const [past, count, batch] = [pastLength(step), step.parents.length, step.sequences.length];
    const stride = batch * kvHeads * headSize;
    const goesStraightOn = step.kept === this.written && past === step.kept && this.keepsSequences(step);
    const hasRoom = (past + count) * stride <= this.buffers[0]!.length;
    const next = goesStraightOn && hasRoom ? this : this.copyFor(step, Math.ceil(HEADROOM * (past + count)));
    const dims = [past, batch, kvHeads, headSize];
    const outputs = await run(
      Object.fromEntries(
        this.slots.map((slot, index) => [
          `past${slot}`,
          { data: next.buffers[index]!.subarray(0, past * stride), dims },
        ]),
      ),
    );
    this.slots.forEach((slot, index) => {
      const { data } = outputs[`present${slot}`] as Tensor;
      next.buffers[index]!.set(data.subarray(0, count * stride), past * stride);
    });
    next.written = past + count;
    return next;
  }

  release(): void {}

  private keepsSequences({ sequences }: Step): boolean {
    return sequences.length === this.batch && sequences.every((sequence, index) => sequence === index);
  }

  private copyFor(step: Step, capacity: number): HostCache {
    const width = this.shape.kvHeads * this.shape.headSize;
    const batch = step.sequences.length;
    const whole = this.keepsSequences(step) ? step.kept : 0;
    const picked = [...range(step.kept).slice(whole), ...step.alsoKept];
    const rows = picked.flatMap((token) => step.sequences.map((sequence) => token * this.batch + sequence));
    const buffers = this.buffers.map((old) => {
      const buffer = new Float32Array(capacity * batch * width);
      buffer.set(old.subarray(0, whole * batch * width));
      rows.forEach((row, index) =>
        buffer.set(old.subarray(row * width, (row + 1) * width), (whole * batch + index) * width),
      );
      return buffer;
    });
    return new HostCache(this.slots, this.shape, buffers, batch);
  }
}

/** Stays on the device, where the graph picks the past from it. Advancing uses it up. */
class DeviceCache implements KeyValues {
  constructor(
    private readonly slots: readonly number[],
    private readonly tensors: readonly (Tensor | Held)[],
  ) {}

  async advance(step: Step, run: (past: Feeds) => Promise<Outputs>): Promise<KeyValues> {
    const indices = (values: readonly number[]): Feeds[string] => ({
      data: Int32Array.from(values),
      dims: [values.length],
    });
    const outputs = await run({
      kept_tokens: indices([...range(step.kept), ...step.alsoKept]),
      kept_sequences: indices(step.sequences),
      ...Object.fromEntries(this.slots.map((slot, index) => [`past${slot}`, this.tensors[index]!])),
    });
    this.release();
    return new DeviceCache(
      this.slots,
      this.slots.map((slot) => outputs[`present${slot}`]!),
    );
  }

  release(): void {
    for (const tensor of this.tensors) if ("location" in tensor && tensor.location !== "none") tensor.dispose();
  }
}

export function slotsOf(layers: readonly number[]): number[] {
  return layers.flatMap((layer) => [2 * layer, 2 * layer + 1]);
}

export function emptyKeyValues(layers: readonly number[], shape: Shape, device: Device): KeyValues {
  const slots = slotsOf(layers);
  if (!holdsCache(device)) return new HostCache(slots, shape);
  // One token that is never kept, since a device has no empty buffers.
  const unused = {
    data: new Float32Array(shape.kvHeads * shape.headSize),
    dims: [1, 1, shape.kvHeads, shape.headSize],
  };
  return new DeviceCache(
    slots,
    slots.map(() => unused),
  );
}
