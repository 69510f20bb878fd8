import { ScratchFile, type Extent } from "../common/scratch";
import type { ImportedTrace } from "../traces/import";
import { groupKeyOf } from "../traces/trace";

export interface IndexedGroup {
  /** Its place among the run's groups, from 0. */
  index: number;
  name: string;
  step: number | null;
  /** Its traces' places in the run. */
  members: number[];
}

/** Traces of any format on disk, by their place and their group. Memory holds a few numbers for each. */
export class TraceIndex {
  readonly groups: IndexedGroup[] = [];
  private readonly byKey = new Map<string, IndexedGroup>();
  private readonly entries: (Extent & { characters: number })[] = [];
  private readonly file = new ScratchFile();

  get size(): number {
    return this.entries.length;
  }

  add(imported: ImportedTrace): IndexedGroup {
    const { group: name, step = null } = imported.trace;
    const key = groupKeyOf(imported.trace);
    let group = this.byKey.get(key);
    if (!group) {
      this.byKey.set(key, (group = { index: this.groups.length, name, step, members: [] }));
      this.groups.push(group);
    }
    group.members.push(this.size);
    this.store(this.size, imported);
    return group;
  }

  at(index: number): ImportedTrace {
    return JSON.parse(this.file.read(this.entries[index]!).toString()) as ImportedTrace;
  }

  bytesAt(index: number): number {
    return this.entries[index]!.length;
  }

  /** The length of a response, without reading it. */
  charactersAt(index: number): number {
    return this.entries[index]!.characters;
  }

  private store(index: number, imported: ImportedTrace): void {
    const { offset, length } = this.file.add(JSON.stringify(imported));
    this.entries[index] = { offset, length, characters: imported.trace.response.length };
  }

  close(): void {
    this.file.close();
  }
}

export function keyOfGroup({ name, step }: Pick<IndexedGroup, "name" | "step">): string {
  return groupKeyOf({ group: name, step: step ?? undefined });
}
