type Numbers = Float64Array | Int32Array | Uint8Array;

const BLOCK_BITS = 12;
const BLOCK = 2 ** BLOCK_BITS;

/** A long list of numbers in little memory. It grows by blocks, so it is never copied. */
export class NumberList {
  length = 0;
  private readonly blocks: Numbers[] = [];

  constructor(private readonly Block: new (length: number) => Numbers) {}

  push(value: number): void {
    const at = this.length++;
    (this.blocks[at >> BLOCK_BITS] ??= new this.Block(BLOCK))[at % BLOCK] = value;
  }

  at(index: number): number {
    return this.blocks[index >> BLOCK_BITS]![index % BLOCK]!;
  }
}
