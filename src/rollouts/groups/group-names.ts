import { basename } from "node:path";
import { remedy } from "../../common/remedies";
import { fingerprint } from "../../common/digest";
import { partlessName, seedlessName } from "../files/names";
import type { Extract } from "../fields/extract";
import type { Note } from "../formats/quirks";
import { groupKeyOf } from "../trace";

/** What the files of one import share. */
export class GroupNames {
  /** By step. */
  readonly taken = new Map<number | undefined, Set<string>>();
  /** The groups that several files may have a part of, and the file that each was first met in. */
  readonly acrossFiles = new Map<string, { name: string; path: string }>();
}

/** A group's request for a name. */
export interface Claim {
  wanted: string;
  step: number | undefined;
  /** Equal for the parts of one group, where the file's name shows that other files may hold the rest. */
  joinKey?: string | undefined;
}

/** Names one file's groups so that (step, group) alone tells them apart, among all the files of an import. */
export class GroupNamer {
  private readonly names = new Map<string, string>();
  private readonly attempts = new Map<string, number>();
  private readonly sizes = new Map<string, number>();
  private readonly prompts = new Map<string, string | undefined>();
  private readonly seedless: string | null;
  private readonly partless: string | null;
  /** Its groups in the order in which they were met, each with the name that it got. */
  readonly claimed: (Claim & { name: string })[] = [];

  constructor(
    private readonly path: string,
    private readonly shared: GroupNames,
    private readonly note: Note,
  ) {
    [this.seedless, this.partless] = [seedlessName(path), partlessName(path)];
  }

  /** `groupSize` is the trainer's, where that is known: more traces of one prompt are further groups. */
  nameOf({ fields, choices }: Extract, position: number, idsSpanRows = false, groupSize = Infinity): string {
    const { group, step, prompt, messages, question, system, prompt_ids, advantage } = fields;
    const outerChoices = choices.slice(0, -1).map((choice) => ("key" in choice ? choice.key : choice.index + 1));
    // Where a row holds several responses, the row is the group, even if another row has the same id.
    const isRowGroup = choices.length > 0 && !(idsSpanRows && group !== undefined);
    const row = isRowGroup ? [position, ...outerChoices].join(".") : undefined;
    const text = prompt ?? messages ?? question ?? prompt_ids;
    const asked = (): string => fingerprint(JSON.stringify([text, system])).slice(0, 12);
    const wanted = group ?? row ?? asked();
    const answer =
      (group ?? row) === undefined && text !== undefined
        ? this.answerOf(`${step} ${wanted}`, fields.answer)
        : undefined;
    const batch = group === undefined ? this.batchOf(JSON.stringify([step, wanted, answer]), groupSize) : 0;
    const identity = JSON.stringify([step, wanted, answer, row, batch]);
    let name = this.names.get(identity);
    if (name === undefined) {
      // Steps or advantages show a training run, whose seeds are different experiments.
      const isSeed = this.seedless !== null && step === undefined && advantage === undefined;
      // Advantages that add up to nothing within this file show that its groups are whole.
      const isPart = this.partless !== null && groupSize === Infinity;
      const joinKey = isSeed || isPart ? fingerprint(identity, asked()) : undefined;
      name = this.claim({ wanted: batch > 0 ? `${wanted} (${batch + 1})` : wanted, step, joinKey });
      this.names.set(identity, name);
    }
    return name;
  }

  /** One text with two expected answers is two problems, as when an image goes with it. */
  private answerOf(prompt: string, answer: string | undefined): string | undefined {
    const first = this.prompts.get(prompt) ?? this.prompts.set(prompt, answer).get(prompt);
    if (answer !== undefined && answer !== first)
      this.note([
        "traces with one prompt have different expected answers, so they form separate groups. If that field holds the model's own answer, ",
        remedy("fields", [["answer"]]),
      ]);
    return answer;
  }

  private batchOf(key: string, groupSize: number): number {
    if (groupSize === Infinity) return 0;
    const before = this.sizes.get(key) ?? 0;
    this.sizes.set(key, before + 1);
    if (before === groupSize)
      this.note(
        `a prompt comes twice in one step. The logged advantages show groups of ${groupSize}, so its traces are split into groups of that size`,
      );
    return Math.floor(before / groupSize);
  }

  /** Gives up its names, so that reading the file again arrives at the same ones. */
  release(): void {
    for (const { name, step, joinKey } of this.claimed.splice(0)) {
      const key = this.keyAcrossFiles(joinKey);
      if ((this.shared.acrossFiles.get(key)?.path ?? this.path) !== this.path) continue;
      this.shared.acrossFiles.delete(key);
      this.shared.taken.get(step)!.delete(name);
    }
    this.attempts.clear();
  }

  /** The name of the group that another file began, or the wanted one, or if that is taken, one with the file's name added. */
  claim(claim: Claim): string {
    const key = this.keyAcrossFiles(claim.joinKey);
    const begun = this.shared.acrossFiles.get(key);
    const name = begun?.name ?? this.freeName(claim);
    if (begun) {
      this.note(
        this.partless === null
          ? "the files differ only in their seed, so a prompt's traces from all of them form one group"
          : "the files are parts of one batch, so a prompt's traces from all of them form one group",
      );
    } else if (claim.joinKey) this.shared.acrossFiles.set(key, { name, path: this.path });
    this.claimed.push({ ...claim, name });
    return name;
  }

  private keyAcrossFiles(joinKey: string | undefined): string {
    return joinKey ? `${this.partless ?? this.seedless} ${joinKey}` : "";
  }

  private freeName({ wanted, step }: Claim): string {
    const taken = this.shared.taken.get(step) ?? new Set<string>();
    let name = wanted;
    while (taken.has(name)) {
      // Going on from the last attempt keeps a file quick whose rows all have one id.
      const key = groupKeyOf({ step, group: wanted });
      const attempt = (this.attempts.get(key) ?? 0) + 1;
      name = `${wanted} (${basename(this.path)}${attempt > 1 ? `, ${attempt}` : ""})`;
      this.attempts.set(key, attempt);
    }
    this.shared.taken.set(step, taken.add(name));
    return name;
  }
}
