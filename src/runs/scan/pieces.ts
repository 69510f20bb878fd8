/**
 * Shares one large JSON Lines file among the threads. It is cut where one step ends and the next begins, so that no group
 * is cut. The cuts are only a guess: unless the pieces prove to read as the whole file would, it is scanned in one.
 */
import { extent, pairs, range } from "d3-array";
import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { readRecords } from "../../rollouts/containers/records";
import { THREADS, type Scan } from "./pool";
import type { ScanEnd, ScanMessage, ScanRequest } from "./protocol";

const SMALLEST_PIECE_BYTES = 32e6;
/** How many lines are looked at to see whether the steps are in order. */
const SAMPLES = 16;

/** Of the first line that begins after this byte, or for 0 of the file's first. NaN where it has no step. */
async function lineAfter({ path, options }: ScanRequest, offset: number): Promise<{ offset: number; step: number }> {
  const after = offset > 0 ? { position: 0, end: { offset, line: 1 } } : undefined;
  for await (const read of readRecords(path, { after, asText: options.format === "text" })) {
    if (after && read.extent?.offset === offset) continue;
    const step = read.extent && "record" in read ? read.record[options.fields?.["step"] ?? "step"] : undefined;
    return { offset: read.extent?.offset ?? 0, step: typeof step === "number" ? step : NaN };
  }
  return { offset: Infinity, step: Infinity };
}

/** Where the pieces after the first begin. */
async function cutsOf(request: ScanRequest): Promise<number[]> {
  const { size } = statSync(request.path);
  const count = Math.min(THREADS, Math.floor(size / SMALLEST_PIECE_BYTES));
  if (count < 2 || !/\.(?:jsonl|ndjson)$/i.test(request.path)) return [];
  const stepAt = async (share: number): Promise<number> => (await lineAfter(request, Math.floor(size * share))).step;
  if (Number.isNaN(await stepAt(0))) return [];
  const steps = await Promise.all(range(SAMPLES).map((at) => stepAt(at / SAMPLES)));
  if (steps[0] === steps.at(-1) || !pairs(steps).every(([step, next]) => step <= next)) return [];

  const firstLineWhere = async (isLate: (step: number) => boolean): Promise<number> => {
    let [low, high] = [0, size];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (isLate((await lineAfter(request, middle)).step)) high = middle;
      else low = middle + 1;
    }
    return (await lineAfter(request, low)).offset;
  };
  const cuts = new Set<number>();
  for (const share of range(1, count).map((at) => at / count)) {
    const step = await stepAt(share);
    const [start, end] = [await firstLineWhere((one) => one >= step), await firstLineWhere((one) => one > step)];
    cuts.add(size * share - start < end - size * share ? start : end);
  }
  return [...cuts].filter((cut) => cut > 0 && cut < size).sort((a, b) => a - b);
}

/** What has come of one piece. */
class Piece {
  lines = 0;
  /** Of each group. */
  readonly steps: number[] = [];
  format = "";
  end: ScanEnd | undefined;

  see(message: ScanMessage): void {
    if (message.type === "end") this.end = message;
    if (message.type !== "index") return;
    this.lines += message.lines.key.length;
    this.format = message.format;
    for (const { step } of message.groups) this.steps.push(step ?? NaN);
  }

  /** Whether it goes on from the piece before it just as one scan of both would have. */
  follows({ end, format, steps }: Piece): boolean {
    const { standsAlone, remarks } = this.end!;
    const isLater = ![...steps, ...this.steps].includes(NaN) && extent(steps)[1]! < extent(this.steps)[0]!;
    const saysSame = end!.remarks !== null && (remarks === null || isDeepStrictEqual(remarks, end!.remarks));
    return standsAlone && format === this.format && isLater && saysSame;
  }
}

function withGroupsFrom(first: number, message: ScanMessage): ScanMessage {
  if (message.type === "index") message.lines.group = message.lines.group.map((group) => first + group);
  if (message.type === "summaries") for (const summary of message.summaries) summary[0] += first;
  return message;
}

/** Gives what one scan of the whole file would. */
export async function scanInPieces(request: ScanRequest, start: (request: ScanRequest) => Scan): Promise<Scan> {
  const cuts = await cutsOf(request);
  if (cuts.length === 0) return start(request);
  const scans = [0, ...cuts].map((offset, at) =>
    start({ ...request, options: { ...request.options, start: offset }, pieceEnd: cuts[at] ?? Infinity }),
  );
  const destroy = (): void => scans.forEach((scan) => scan.destroy());

  async function* joined(): AsyncGenerator<ScanMessage> {
    let [last, groups, linesSent] = [new Piece(), 0, 0];
    for (const [at, scan] of scans.entries()) {
      const [piece, waiting] = [new Piece(), [] as ScanMessage[]];
      for await (const message of scan) {
        piece.see(message);
        if (message.type === "end") continue;
        // The first piece is the file's start whatever follows, so it is shown as it comes.
        if (at === 0) yield message;
        else waiting.push(message);
      }
      if (at === 0) linesSent = piece.lines;
      if (!(at === 0 ? piece.end!.standsAlone : piece.follows(last))) {
        destroy();
        scans.push(start({ ...request, linesSent }));
        yield* scans.at(-1)!;
        return;
      }
      for (const message of waiting) yield withGroupsFrom(groups, message);
      [last, groups, linesSent] = [piece, groups + piece.steps.length, linesSent + (at > 0 ? piece.lines : 0)];
    }
    yield last.end!;
  }
  return { [Symbol.asyncIterator]: joined, destroy };
}
