import { basename } from "node:path";
import { fingerprint } from "../common/digest";
import type { Extract } from "./layout";
import { groupKeyOf } from "./trace";

/** Names one file's groups so that (step, group) alone tells them apart, among all the files that share `taken`. */
export class GroupNamer {
  private readonly names = new Map<string, string>();
  private readonly attempts = new Map<string, number>();

  constructor(
    private readonly path: string,
    private readonly taken: Set<string>,
  ) {}

  nameOf({ fields, choices }: Extract, position: number, idsSpanRows = false): string {
    const { group, step, prompt, messages, question, system, prompt_ids } = fields;
    const outerChoices = choices.slice(0, -1).map((choice) => ("key" in choice ? choice.key : choice.index + 1));
    // Where a row holds several responses, the row is the group, even if another row has the same id.
    const isRowGroup = choices.length > 0 && !(idsSpanRows && group !== undefined);
    const row = isRowGroup ? [position, ...outerChoices].join(".") : undefined;
    const wanted =
      group ?? row ?? fingerprint(JSON.stringify([prompt ?? messages ?? question ?? prompt_ids, system])).slice(0, 12);
    const identity = JSON.stringify([step, wanted, row]);
    let name = this.names.get(identity);
    if (name === undefined) {
      name = this.claim(wanted, step);
      this.names.set(identity, name);
    }
    return name;
  }

  private claim(wanted: string, step: number | undefined): string {
    let group = wanted;
    const key = groupKeyOf({ step, group });
    // Going on from the last attempt keeps a file quick whose rows all have one id.
    for (let attempt = this.attempts.get(key) ?? 1; this.taken.has(groupKeyOf({ step, group })); attempt++) {
      group = `${wanted} (${basename(this.path)}${attempt > 1 ? `, ${attempt}` : ""})`;
      this.attempts.set(key, attempt);
    }
    this.taken.add(groupKeyOf({ step, group }));
    return group;
  }
}
