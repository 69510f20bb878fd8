import { excerpt } from "../common/text";
import type { Shard } from "./selection";

/** Notices shards that do not add up to one run. */
export class ShardWatch {
  /** For each number of shards, the files of each shard. */
  private readonly seen = new Map<number, Map<number, Set<string>>>();

  see(shard: Shard, file: string): void {
    const files = this.seen.get(shard.of) ?? new Map<number, Set<string>>();
    this.seen.set(shard.of, files.set(shard.index, (files.get(shard.index) ?? new Set<string>()).add(file)));
  }

  problems(): string[] {
    if (this.seen.size > 1) {
      return [
        `These shards come from different splits (into ${[...this.seen.keys()].join(" and ")}), so groups may be missing or appear twice.`,
      ];
    }
    return [...this.seen].flatMap(([of, files]) => [
      ...(files.size < of
        ? [
            `Only ${files.size} of ${of} shards are here (${excerpt([...files.keys()].sort((a, b) => a - b).join(", "), 80)}), so groups are missing. Open them all as one run.`,
          ]
        : []),
      ...[...files]
        .filter(([, paths]) => paths.size > 1)
        .map(
          ([index, paths]) =>
            `Shard ${index} of ${of} appears in ${[...paths].join(" and in ")}, so groups may appear twice.`,
        ),
    ]);
  }
}
