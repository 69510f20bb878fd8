import { valueAtPlace } from "../../method/statistics";

/** A row is a sequence's key, its count in each half of the visits, and what `lost` was when the row was made. */
export const COLUMNS = 4;
const FEWEST_ROWS = 1024;

/** How often each sequence was counted. It is a hash table in typed lists, since a Map would take five times the memory. */
export class Table {
  size: number;
  private data!: Float64Array;
  /** Each has the number of a row plus 1, or 0 if it is free. */
  private slots!: Int32Array;

  /** `lost` is the most by which forgetting can have lowered any count. `rows` is copied. */
  constructor(
    rows: Float64Array = new Float64Array(),
    public lost = 0,
  ) {
    this.size = rows.length / COLUMNS;
    this.makeRoom(rows, this.size);
  }

  get rows(): Float64Array {
    return this.data.subarray(0, COLUMNS * this.size);
  }

  private makeRoom(rows: Float64Array, wanted: number): void {
    const room = Math.max(FEWEST_ROWS, wanted);
    this.data = new Float64Array(COLUMNS * room);
    this.data.set(rows);
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * room)));
    this.index();
  }

  private index(): void {
    for (let row = 0; row < this.size; row++) this.slots[this.slotOf(this.data[COLUMNS * row]!)] = row + 1;
  }

  private slotOf(key: number): number {
    const { slots, data } = this;
    const mask = slots.length - 1;
    let slot = key & mask;
    while (slots[slot] !== 0 && data[COLUMNS * (slots[slot]! - 1)] !== key) slot = (slot + 1) & mask;
    return slot;
  }

  /** Two numbers for each key: its count in each half. */
  countsOf(keys: Float64Array): Float64Array {
    const counts = new Float64Array(2 * keys.length);
    for (let at = 0; at < keys.length; at++) {
      const start = COLUMNS * (this.slots[this.slotOf(keys[at]!)]! - 1);
      if (start < 0) continue;
      counts[2 * at] = this.data[start + 1]!;
      counts[2 * at + 1] = this.data[start + 2]!;
    }
    return counts;
  }

  /** Each key gains `first` in one half and `second` in the other. */
  add(keys: Float64Array, first: number, second: number): void {
    const needed = this.size + keys.length;
    if (COLUMNS * needed > this.data.length) this.makeRoom(this.rows, Math.ceil(1.5 * needed));
    const { slots, data } = this;
    for (const key of keys) {
      const slot = this.slotOf(key);
      if (slots[slot] === 0) {
        data[COLUMNS * this.size] = key;
        data[COLUMNS * this.size + 3] = this.lost;
        slots[slot] = ++this.size;
      }
      const start = COLUMNS * (slots[slot]! - 1);
      data[start + 1]! += first;
      data[start + 2]! += second;
    }
  }

  fade(left: number): void {
    const { rows } = this;
    for (let at = 0; at < rows.length; at++) if (at % COLUMNS > 0) rows[at]! *= left;
    this.lost *= left;
  }

  /**
   * Forgets the rarest sequences. Each is judged by the highest count that it could truly have. Judged by its stored
   * count, a phrase that became common late would be forgotten at every step, and would look new for ever.
   */
  keepAtMost(capacity: number): void {
    const { data, size } = this;
    if (size <= capacity) return;
    const highest = (row: number): number =>
      data[COLUMNS * row + 1]! + data[COLUMNS * row + 2]! + data[COLUMNS * row + 3]!;
    const all = new Float64Array(size).map((_, row) => highest(row));
    // Ties all go, so that the result does not depend on the order of the rows.
    const limit = valueAtPlace(all, size - capacity - 1);
    this.size = 0;
    for (let row = 0; row < size; row++) {
      if (highest(row) > limit) data.copyWithin(COLUMNS * this.size++, COLUMNS * row, COLUMNS * (row + 1));
    }
    data.fill(0, COLUMNS * this.size);
    this.lost = Math.max(this.lost, limit);
    this.slots.fill(0);
    this.index();
  }
}
