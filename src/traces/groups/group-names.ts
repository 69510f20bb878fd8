import { basename } from "node:path";
import { fingerprint } from "../../common/digest";
import { seedlessName } from "../files/folders";
import type { Extract } from "../fields/extract";
import type { Note } from "../formats/quirks";
import { groupKeyOf } from "../trace";

/** What the files of one import share. */
export class GroupNames {
  /** By step. */
  readonly taken = new Map<number | undefined, Set<string>>();
  /** The groups that the files of several seeds have in common, and the file that each was first met in. */
  readonly acrossSeeds = new Map<string, { name: string; path: string }>();
}

/** Names one file's groups so that (step, group) alone tells them apart, among all the files of an import. */
export class GroupNamer {
  private readonly names = new Map<string, string>();
  private readonly attempts = new Map<string, number>();
  private readonly sizes = new Map<string, number>();
  private readonly seedless: string | null;
  /** Its groups in the order in which they were met, each with the name that it had before any clash. */
  readonly claimed: { wanted: string; name: string; step: number | undefined }[] = [];

  constructor(
    private readonly path: string,
    private readonly shared: GroupNames,
    private readonly note: Note,
  ) {
    this.seedless = seedlessName(path);
  }

  /** `groupSize` is the trainer's, where that is known: more traces of one prompt are further groups. */
  nameOf({ fields, choices }: Extract, position: number, idsSpanRows = false, groupSize = Infinity): string {
    const { group, step, prompt, messages, question, system, prompt_ids, advantage } = fields;
    const outerChoices = choices.slice(0, -1).map((choice) => ("key" in choice ? choice.key : choice.index + 1));
    // Where a row holds several responses, the row is the group, even if another row has the same id.
    const isRowGroup = choices.length > 0 && !(idsSpanRows && group !== undefined);
    const row = isRowGroup ? [position, ...outerChoices].join(".") : undefined;
    const asked = (): string =>
      fingerprint(JSON.stringify([prompt ?? messages ?? question ?? prompt_ids, system])).slice(0, 12);
    const wanted = group ?? row ?? asked();
    const batch = group === undefined ? this.batchOf(JSON.stringify([step, wanted]), groupSize) : 0;
    const identity = JSON.stringify([step, wanted, row, batch]);
    let name = this.names.get(identity);
    if (name === undefined) {
      // Steps or advantages show a training run, whose seeds are different experiments.
      const isSeed = this.seedless !== null && step === undefined && advantage === undefined;
      name = isSeed
        ? this.claimAcrossSeeds(wanted, [this.seedless, identity, asked()].join())
        : this.claim(batch > 0 ? `${wanted} (${batch + 1})` : wanted, step);
      this.names.set(identity, name);
    }
    return name;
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

  private claimAcrossSeeds(wanted: string, key: string): string {
    const known = this.shared.acrossSeeds.get(key) ?? { name: this.claim(wanted, undefined), path: this.path };
    this.shared.acrossSeeds.set(key, known);
    if (known.path !== this.path)
      this.note("the files differ only in their seed, so a prompt's traces from all of them form one group");
    return known.name;
  }

  /** Gives up its names, so that reading the file again arrives at the same ones. */
  release(): void {
    for (const { name, step } of this.claimed.splice(0)) this.shared.taken.get(step)!.delete(name);
    this.attempts.clear();
  }

  /** The wanted name, or if that is taken, one with the file's name added. */
  claim(wanted: string, step: number | undefined): string {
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
    this.claimed.push({ wanted, name, step });
    return name;
  }
}
