import { NumberList } from "../common/number-list";
import { ScratchFile, type Extent } from "../common/scratch";
import type { Rollout } from "../rollouts/files/rollout-key";
import type { ImportedTrace } from "../rollouts/import";
import type { Trace } from "../rollouts/trace";
import { HOLDS, type LineFacts } from "./line-facts";
import { withAttached, type RewardFacts } from "./outcome/reward-tally";
import type { LinesInPlace } from "./scan/lines-in-place";
import type { Shard } from "./selection";

/** Where a trace's text lies: in the user's own file, or in our temporary copy. */
export interface LinePlace extends Extent {
  /** The place of its file in `TracePlaces.scanned`, or NOT_SCANNED. */
  file: number;
  isCopy: boolean;
}

export const NOT_SCANNED = -1;

/** A trace of a user's file, as a run takes it in. */
export interface Line extends Rollout, LineFacts, LinePlace {
  path: string;
  /** When its file was written. Of several results for one rollout, the latest is shown. */
  time: number;
  promptKey: string;
  /** What is wrong with its measurement, and where. */
  fault: string | undefined;
  shard: Shard | undefined;
  /** The length of its response. A scan leaves it out, since only jobs ask for it. */
  characters?: number;
  /** Where it was scanned: its group among its file's, and its place in that group. */
  scannedGroup?: number;
  turn?: number;
}

export const addCopy = (copies: ScratchFile, { trace, place }: ImportedTrace): Extent =>
  copies.add(JSON.stringify({ trace, place }));

/** A group may have got another name in the run than it had when the copy was made. */
export function readCopy(copies: ScratchFile, extent: Extent, group: string): ImportedTrace {
  const { trace, place } = JSON.parse(copies.read(extent).toString()) as ImportedTrace;
  return { trace: Object.assign(trace, { group }), place };
}

/** The dump says how a rollout fared, even where the scored copy was made before the dump was read in another way. */
function withScores(rollout: Trace, scored: Trace): Trace {
  const { group, reward, rewards, advantage, answer, correct } = rollout;
  const own = Object.entries({ group, reward, rewards, advantage, answer, correct });
  return { ...rollout, ...scored, ...Object.fromEntries(own.filter(([, value]) => value !== undefined)) };
}

/** A grade settles whether the answer is right. The reward stays the one that training used, if there is one. */
function withGrade(trace: Trace, { reward, correct, final_answer, merci }: Trace): Trace {
  const query = merci?.["sql"] !== undefined && { merci: { ...trace.merci, sql: merci["sql"] } };
  return { ...trace, reward: trace.reward ?? reward, correct, final_answer, ...query };
}

/** Where each of a run's traces lies: its rollout's line, and the lines that give that rollout scores and a grade. */
export class TracePlaces {
  /** The traces that cannot be read in place. */
  readonly copies = new ScratchFile();
  readonly scanned: LinesInPlace[] = [];
  // A list for each fact, since a run has a million rollouts.
  private readonly files = new NumberList(Int32Array);
  private readonly areCopies = new NumberList(Uint8Array);
  private readonly offsets = new NumberList(Float64Array);
  private readonly lengths = new NumberList(Int32Array);
  private readonly rewards = new NumberList(Float64Array);
  private readonly seen = new NumberList(Int32Array);
  private readonly earned = new NumberList(Float64Array);
  private readonly outcomes = new NumberList(Int32Array);
  private readonly holds = new NumberList(Uint8Array);
  private readonly times = new NumberList(Float64Array);
  private readonly characters: number[] = [];
  private readonly scores = new Map<number, Line>();
  private readonly grades = new Map<number, Line>();
  bytes = 0;

  get size(): number {
    return this.files.length;
  }

  /** Gives the rollout's place in the run. */
  add({ file, isCopy, offset, length, reward, seen, earned, outcome, holds, time, characters }: Line): number {
    if (characters !== undefined) this.characters[this.size] = characters;
    this.areCopies.push(Number(isCopy));
    this.times.push(time);
    this.offsets.push(offset);
    this.lengths.push(length);
    this.rewards.push(reward ?? NaN);
    this.seen.push(seen);
    this.earned.push(earned);
    this.outcomes.push(outcome);
    this.holds.push(holds);
    this.bytes += length;
    this.files.push(file);
    return this.size - 1;
  }

  /** Takes the scores and the grade that a copy of this rollout has, and says whether that changed the trace. */
  attach(index: number, line: Line): boolean {
    const [scored, graded, own] = [this.scores.get(index), this.grades.get(index), this.holds.at(index)];
    const rank = (holds: number): number => holds & (HOLDS.attempt | HOLDS.scores | HOLDS.logged);
    const lead = rank(line.holds) - rank(scored?.holds ?? own);
    const isLater = line.time >= (scored?.time ?? this.times.at(index)) && !(line.holds & HOLDS.logged);
    const givesScores = (line.holds & HOLDS.attempt) > 0 && (lead > 0 || (lead === 0 && isLater));
    const isNewGrade = (line.holds & HOLDS.grade) > 0 && line.outcome !== this.outcomes.at(index);
    const givesGrade = isNewGrade && line.time >= (graded?.time ?? 0);
    if (givesScores) {
      this.bytes += line.length - this.bytesAt(index);
      this.scores.set(index, line);
    }
    if (givesGrade) this.grades.set(index, line);
    return givesScores || givesGrade;
  }

  /** Whether the trace is just what this file's line says, so that what was worked out from that line holds for it. */
  isAllFrom(index: number, file: number): boolean {
    const scored = this.scores.get(index);
    if (this.grades.has(index)) return false;
    return scored ? scored.file === file && scored.outcome === this.outcomes.at(index) : this.files.at(index) === file;
  }

  isScored(index: number): boolean {
    return ((this.scores.get(index)?.holds ?? this.holds.at(index)) & HOLDS.scores) > 0;
  }

  rewardFactsAt(index: number): RewardFacts {
    const reward = Number.isNaN(this.rewards.at(index)) ? null : this.rewards.at(index);
    const own = { reward, seen: this.seen.at(index), earned: this.earned.at(index) };
    return withAttached(withAttached(own, this.scores.get(index)), this.grades.get(index));
  }

  bytesAt(index: number): number {
    return this.scores.get(index)?.length ?? this.lengths.at(index);
  }

  charactersAt(index: number): number {
    return this.characters[index] ?? this.read(index, "").trace.response.length;
  }

  read(index: number, group: string): ImportedTrace {
    const read = (line: LinePlace): ImportedTrace =>
      line.isCopy ? readCopy(this.copies, line, group) : this.scanned[line.file]!.read(line, group);
    const [scored, graded] = [this.scores.get(index), this.grades.get(index)];
    const [file, isCopy] = [this.files.at(index), this.areCopies.at(index) === 1];
    const { trace: rollout, place } = read({
      file,
      isCopy,
      offset: this.offsets.at(index),
      length: this.lengths.at(index),
    });
    const trace = scored ? withScores(rollout, read(scored).trace) : rollout;
    return { trace: graded ? withGrade(trace, read(graded).trace) : trace, place };
  }

  close(): void {
    this.copies.close();
  }
}
