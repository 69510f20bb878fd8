/** Remembers every rollout of an import by its content, so that a later file's copy of one is known for what it is. */
import { isNamedByStep, partlessName, seedlessName } from "./names";
import type { RunFile } from "./run-files";
import { InputChanged } from "./snapshot";

type Step = number | null;

/** A rollout that counts. */
export interface Original {
  /** Its place among all that count, from 0. */
  index: number;
  group: string;
  file: LedgerFile;
}

/** One step's rollouts. They are looked up by key only once a second file has that step, which is seldom. */
class StepRollouts {
  readonly files = new Set<LedgerFile>();
  private readonly keys: number[] = [];
  private readonly indices: number[] = [];
  private readonly byKey = new Map<number, number[]>();
  private indexed = 0;

  add(key: number, index: number): void {
    this.keys.push(key);
    this.indices.push(index);
  }

  with(key: number): readonly number[] {
    for (; this.indexed < this.keys.length; this.indexed++) {
      const one = this.keys[this.indexed]!;
      (this.byKey.get(one) ?? this.byKey.set(one, []).get(one)!).push(this.indices[this.indexed]!);
    }
    return this.byKey.get(key) ?? [];
  }
}

export class Ledger {
  readonly steps = new Map<Step, StepRollouts>();
  /** For each rollout that counts. */
  readonly files: LedgerFile[] = [];
  readonly groups: string[] = [];
  /** The files that have given a rollout. */
  readonly readPaths = new Set<string>();
  /** The keys of scores and grades that fitted no rollout, by step. */
  readonly unmatched = new Map<Step, Set<number>>();

  at(step: Step): StepRollouts {
    return this.steps.get(step) ?? this.steps.set(step, new StepRollouts()).get(step)!;
  }
}

/** What one file is to the others. Each of its lines matches at most one rollout, so equal responses stay several. */
export class LedgerFile {
  /** How many of its rollouts count. */
  size = 0;
  /** How many of its scores or grades are of rollouts that the dumps no longer hold. */
  stale = 0;
  /** The parts of one step, and the seeds of one evaluation, may be equal without being copies. */
  private readonly family: string;
  private readonly matched = new Set<number>();
  /** For a key that many rollouts share: those that this file may still match, the best last. */
  private readonly candidates = new Map<string, number[]>();

  constructor(
    private readonly ledger: Ledger,
    readonly file: RunFile,
  ) {
    this.family = partlessName(file.path) ?? seedlessName(file.path) ?? file.path;
  }

  get hasMatches(): boolean {
    return this.matched.size > 0;
  }

  add(step: Step, key: number, group: string): void {
    const { ledger } = this;
    const rollouts = ledger.at(step);
    const followsResults = !rollouts.files.has(this) && [...rollouts.files].some(({ file }) => file.role !== "dump");
    if (this.file.role === "dump" && (followsResults || ledger.unmatched.get(step)?.has(key))) {
      throw new InputChanged(`${this.file.path} has rollouts whose scores were read before them. Open it again.`);
    }
    rollouts.files.add(this);
    rollouts.add(key, ledger.files.length);
    ledger.files.push(this);
    ledger.groups.push(group);
    if (this.size++ === 0) ledger.readPaths.add(this.file.path);
  }

  /** For a step that the file holds, though its rollouts count at another. */
  holdStep(step: Step): void {
    this.ledger.at(step).files.add(this);
  }

  /** Takes another file's rollout with this content that no earlier line has taken. */
  match(step: Step, key: number): Original | undefined {
    const { files, groups, steps } = this.ledger;
    const rollouts = steps.get(step);
    if (!rollouts || (rollouts.files.size === 1 && rollouts.files.has(this))) return undefined;
    const same = rollouts.with(key);
    if (same.length === 0) return undefined;
    const name = `${step} ${key}`;
    const isOfSource = (at: number): number => Number(files[at]!.file.path === this.file.source);
    const left =
      this.candidates.get(name) ??
      same
        .filter((at) => !this.isSiblingOf(files[at]!, step) && !this.matched.has(at))
        .sort((a, b) => isOfSource(a) - isOfSource(b) || b - a);
    if (same.length > 1) this.candidates.set(name, left);
    const index = left.pop();
    if (index === undefined) return undefined;
    this.matched.add(index);
    return { index, group: groups[index]!, file: files[index]! };
  }

  /** Numbered files whose records have no step are steps or shards, and so differ however equal they are. */
  private isSiblingOf({ family, file }: LedgerFile, step: Step): boolean {
    const areNumbered = [file, this.file].every(({ path, role }) => role === "dump" && isNamedByStep(path));
    return family === this.family || (step === null && areNumbered);
  }

  /** A result's line needs no more proof than its content to belong to a dump's rollout. */
  isResultOf(original: Original): boolean {
    return this.file.role !== "dump" && (original.file.file.role === "dump" || this.file.role === "result beside");
  }

  /** Whether a line that matches nothing is a result for a rollout that is gone, and not a rollout of its own. */
  isStaleAt(step: Step): boolean {
    const { role, source, input } = this.file;
    if (role !== "result") return role === "result beside";
    if (source !== undefined && this.ledger.readPaths.has(source)) return true;
    const filesThere = step === null ? [] : [...(this.ledger.steps.get(step)?.files ?? [])];
    return filesThere.some(({ file }) => file.role === "dump" && file.input === input);
  }

  addStale(step: Step, key: number): void {
    const { unmatched } = this.ledger;
    unmatched.set(step, (unmatched.get(step) ?? new Set<number>()).add(key));
    this.stale++;
  }
}
