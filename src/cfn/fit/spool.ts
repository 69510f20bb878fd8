import { appendFileSync, closeSync, openSync, readSync } from "node:fs";
import { bytesOf, type Tensor } from "../../model/tensor";

const BATCH_ROWS = 4096;

/** Visited states in a scratch file. A fit reads them three times, and the backbone should run only once. */
export class StateSpool {
  rows = 0;

  constructor(
    private readonly path: string,
    readonly width: number,
  ) {}

  add(states: Tensor): void {
    appendFileSync(this.path, bytesOf(states.data));
    this.rows += states.dims[0]!;
  }

  *batches(): Generator<Tensor> {
    const descriptor = openSync(this.path, "r");
    try {
      for (let start = 0; start < this.rows; start += BATCH_ROWS) {
        const rows = Math.min(BATCH_ROWS, this.rows - start);
        const data = new Float32Array(rows * this.width);
        readSync(descriptor, data);
        yield { data, dims: [rows, this.width] };
      }
    } finally {
      closeSync(descriptor);
    }
  }
}
