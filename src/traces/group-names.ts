import { basename } from "node:path";
import { fingerprint } from "../common/digest";
import type { Extract } from "./layout";
import { groupKeyOf } from "./trace";

/** Names groups so that (step, group) alone tells them apart in one stream, whatever files and rows they came from. */
export class GroupNamer {
  private readonly taken = new Set<string>();
  private names = new Map<string, string>();
  private file = "";

  startFile(path: string): void {
    this.file = basename(path);
    this.names = new Map();
  }

  nameOf({ fields, choices }: Extract, position: number): string {
    const { group, step, prompt, messages, question, system, prompt_ids } = fields;
    const outerChoices = choices.slice(0, -1).map((choice) => ("key" in choice ? choice.key : choice.index + 1));
    // Where a row holds several responses, the row is the group, even if another row has the same id.
    const row = choices.length > 0 ? [position, ...outerChoices].join(".") : undefined;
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
    for (let attempt = 1; this.taken.has(groupKeyOf({ step, group })); attempt++) {
      group = `${wanted} (${this.file}${attempt > 1 ? `, ${attempt}` : ""})`;
    }
    this.taken.add(groupKeyOf({ step, group }));
    return group;
  }
}
