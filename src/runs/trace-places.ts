import { ScratchFile, type Extent } from "../common/scratch";
import type { Trace } from "../traces/trace";
import { HOLDS, type LineFacts } from "./line-facts";
import { withAttached, type RewardFacts } from "./outcome/reward-tally";
import type { LinesInPlace } from "./scan/lines-in-place";

/** A line in the user's own file, or else in our temporary copy. */
export interface Line extends Extent, LineFacts {
  file: LinesInPlace | null;
  /** When its file was written. Of several results for one rollout, the latest is shown. */
  time: number;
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
  private readonly copies = new ScratchFile();
  // A list for each fact, since a run has a million rollouts.
  private readonly files: (LinesInPlace | null)[] = [];
  private readonly offsets: number[] = [];
  private readonly lengths: number[] = [];
  private readonly rewards: number[] = [];
  private readonly seen: number[] = [];
  private readonly earned: number[] = [];
  private readonly outcomes: number[] = [];
  private readonly holds: number[] = [];
  private readonly times: number[] = [];
  private readonly scores = new Map<number, Line>();
  private readonly grades = new Map<number, Line>();
  bytes = 0;
  hasCopies = false;

  get size(): number {
    return this.files.length;
  }

  /** For a trace that cannot be read in place. */
  copy(trace: Trace, facts: LineFacts, time: number): Line {
    this.hasCopies = true;
    return { file: null, ...this.copies.add(JSON.stringify(trace)), ...facts, time };
  }

  /** Gives the rollout's place in the run. */
  add({ file, offset, length, reward, seen, earned, outcome, holds, time }: Line): number {
    this.times.push(time);
    this.offsets.push(offset);
    this.lengths.push(length);
    this.rewards.push(reward ?? NaN);
    this.seen.push(seen);
    this.earned.push(earned);
    this.outcomes.push(outcome);
    this.holds.push(holds);
    this.bytes += length;
    return this.files.push(file) - 1;
  }

  /** Takes the scores and the grade that a copy of this rollout has, and says whether that changed the trace. */
  attach(index: number, line: Line): boolean {
    const [scored, graded, own] = [this.scores.get(index), this.grades.get(index), this.holds[index]!];
    const rank = (holds: number): number => holds & (HOLDS.attempt | HOLDS.scores | HOLDS.logged);
    const lead = rank(line.holds) - rank(scored?.holds ?? own);
    const isLater = line.time >= (scored?.time ?? this.times[index]!) && !(line.holds & HOLDS.logged);
    const givesScores = (line.holds & HOLDS.attempt) > 0 && (lead > 0 || (lead === 0 && isLater));
    const isNewGrade = (line.holds & HOLDS.grade) > 0 && line.outcome !== this.outcomes[index];
    const givesGrade = isNewGrade && line.time >= (graded?.time ?? 0);
    if (givesScores) {
      this.bytes += line.length - this.bytesAt(index);
      this.scores.set(index, line);
    }
    if (givesGrade) this.grades.set(index, line);
    return givesScores || givesGrade;
  }

  /** Whether the trace is just what this file's line says, so that what was worked out from that line holds for it. */
  isAllFrom(index: number, file: LinesInPlace): boolean {
    const scored = this.scores.get(index);
    if (this.grades.has(index)) return false;
    return scored ? scored.file === file && scored.outcome === this.outcomes[index] : this.files[index] === file;
  }

  isScored(index: number): boolean {
    return ((this.scores.get(index)?.holds ?? this.holds[index]!) & HOLDS.scores) > 0;
  }

  rewardFactsAt(index: number): RewardFacts {
    const reward = Number.isNaN(this.rewards[index]) ? null : this.rewards[index]!;
    const own = { reward, seen: this.seen[index]!, earned: this.earned[index]! };
    return withAttached(withAttached(own, this.scores.get(index)), this.grades.get(index));
  }

  bytesAt(index: number): number {
    return this.scores.get(index)?.length ?? this.lengths[index]!;
  }

  read(index: number, group: string): Trace {
    const read = (line: Pick<Line, "file" | "offset" | "length">): Trace =>
      line.file?.read(line, group) ?? (JSON.parse(this.copies.read(line).toString()) as Trace);
    const [scored, graded] = [this.scores.get(index), this.grades.get(index)];
    const rollout = read({ file: this.files[index]!, offset: this.offsets[index]!, length: this.lengths[index]! });
    const trace = scored ? withScores(rollout, read(scored)) : rollout;
    return graded ? withGrade(trace, read(graded)) : trace;
  }

  close(): void {
    this.copies.close();
  }
}
