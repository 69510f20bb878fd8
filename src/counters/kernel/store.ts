import { EXCERPT_BYTES } from "./excerpts";

/** What is known of a trace that stored visits came from. */
export interface StoredTrace {
  fingerprint: string;
  place: string;
  group: string;
  step?: number | undefined;
  /** The start of the question. */
  prompt: string;
  times: number;
  /** Which of the head's batches counted it. */
  batch: number;
}

/** Stored visits, a row each. A row's values never change, so whoever holds these has a count that stays as it is. */
export interface Rows {
  /** For each view. */
  points: Int8Array[];
  overlaps: Float32Array[];
  /** How many visits a row stands for. */
  masses: Float32Array;
  /** 0 or 1. How well the two halves agree says how much of a result is luck. */
  halves: Uint8Array;
  /** Places in `traces`. */
  owners: Int32Array;
  excerpts: Uint8Array;
}

export interface Stored extends Rows {
  traces: StoredTrace[];
}

type Column = Int8Array | Float32Array | Uint8Array | Int32Array;

/** Makes each column from the same one of `rows`, and the number of values that it has in a row. */
function mapColumns(
  rows: Rows,
  widths: readonly number[],
  make: <Kind extends Column>(column: Kind, width: number) => Kind,
): Rows {
  return {
    points: rows.points.map((points, view) => make(points, widths[view]!)),
    overlaps: rows.overlaps.map((overlaps) => make(overlaps, 1)),
    masses: make(rows.masses, 1),
    halves: make(rows.halves, 1),
    owners: make(rows.owners, 1),
    excerpts: make(rows.excerpts, EXCERPT_BYTES),
  };
}

function columnsOf({ points, overlaps, masses, halves, owners, excerpts }: Rows): Column[] {
  return [...points, ...overlaps, masses, halves, owners, excerpts];
}

const like = <Kind extends Column>(column: Kind, length: number): Kind =>
  new (column.constructor as new (length: number) => Kind)(length);

export function nothingStored(views: number): Stored {
  return {
    points: Array.from({ length: views }, () => new Int8Array()),
    overlaps: Array.from({ length: views }, () => new Float32Array()),
    masses: new Float32Array(),
    halves: new Uint8Array(),
    owners: new Int32Array(),
    excerpts: new Uint8Array(),
    traces: [],
  };
}

/** A copy with these masses, less the rows whose mass is 0 and the traces that have no row left. */
export function withMasses(stored: Stored, widths: readonly number[], masses: Float32Array): Stored {
  const kept = Int32Array.from(masses.keys()).filter((row) => masses[row]! > 0);
  const rows = mapColumns({ ...stored, masses }, widths, (column, width) => {
    const copy = like(column, kept.length * width);
    if (width === 1) kept.forEach((row, at) => (copy[at] = column[row]!));
    else kept.forEach((row, at) => copy.set(column.subarray(row * width, (row + 1) * width), at * width));
    return copy;
  });
  const places = new Map([...new Set(rows.owners)].map((owner, place) => [owner, place]));
  const traces = [...places.keys()].map((owner) => stored.traces[owner]!);
  return { ...rows, owners: rows.owners.map((owner) => places.get(owner)!), traces };
}

/** Stored visits with room to add more. */
export class Store {
  private room: Rows;
  private readonly traces: StoredTrace[];
  size: number;

  constructor(
    stored: Stored,
    private readonly widths: readonly number[],
  ) {
    [this.room, this.traces, this.size] = [stored, [...stored.traces], stored.masses.length];
  }

  get stored(): Stored {
    const rows = mapColumns(
      this.room,
      this.widths,
      (column, width) => column.subarray(0, this.size * width) as typeof column,
    );
    return { ...rows, traces: [...this.traces] };
  }

  append({ traces, ...rows }: Stored): void {
    const size = this.size + rows.masses.length;
    if (size > this.room.masses.length) {
      this.room = mapColumns(this.room, this.widths, (column, width) => {
        const larger = like(column, Math.ceil(1.4 * size) * width);
        larger.set(column);
        return larger;
      });
    }
    const added = columnsOf({ ...rows, owners: rows.owners.map((owner) => owner + this.traces.length) });
    const capacity = this.room.masses.length;
    columnsOf(this.room).forEach((column, at) => column.set(added[at]!, (this.size * column.length) / (capacity || 1)));
    for (const trace of traces) this.traces.push(trace);
    this.size = size;
  }
}
