import { LRUCache } from "lru-cache";
import { rememberLast } from "../method/remember";
import type { Settings } from "../method/settings";
import type { GroupOutline, Run, RunTrace } from "./run";

/**
 * Makes a small summary of a group in two stages, so that a file can be read once though its groups are interleaved:
 * each trace is reduced as it is met, and a group's reduced traces are summed up when it is whole. A summary is
 * plain JSON, and names traces only by their place in the group, since it is cached with a file and not with a run.
 */
export interface Summariser<Summary, Reduced = unknown> {
  /** The scanner threads know it by this. */
  name: string;
  ofTrace(trace: RunTrace, settings: Settings): Reduced;
  /** Left out, traces cannot be reduced, and a group is read again when it is whole. */
  bytesOf?(trace: Reduced): number;
  ofGroup(traces: Reduced[], step: number | null, settings: Settings): Summary;
  /** Where only some settings matter to a group with no scores. */
  unscoredSettings?: readonly (keyof Settings)[] | undefined;
  /** Too large to cache. */
  isTransient?: true;
}

const textOfAll = rememberLast((settings: Settings) => JSON.stringify(settings));
const textOfSome = rememberLast((settings: Settings, names: readonly (keyof Settings)[]) =>
  JSON.stringify(names.map((name) => settings[name])),
);

/** Two summaries with one key are the same. */
export function settingsKey(
  { unscoredSettings: names }: Summariser<unknown>,
  settings: Settings,
  isScored: boolean,
): string {
  return isScored || !names ? textOfAll(settings) : textOfSome(settings, names);
}

/** The saved settings and a what-if. */
const KEYS_KEPT = 2;

/** Holds each group's summary until the group changes. `keep` may put a part of it elsewhere. */
export class Summaries<Summary, Kept = Summary> {
  /** Apart for unscored and scored groups, whose keys differ. */
  private readonly held = [false, true].map(() => new LRUCache<string, WeakMap<object, Kept>>({ max: KEYS_KEPT }));
  private last: { settings: Settings; isScored: boolean; table: WeakMap<object, Kept> } | undefined;

  constructor(
    readonly summariser: Summariser<Summary>,
    private readonly keep = (summary: Summary) => summary as unknown as Kept,
  ) {}

  /** Without working it out. */
  peek(group: GroupOutline, settings: Settings): Kept | undefined {
    return this.tableFor(group, settings).get(group.members);
  }

  put(group: GroupOutline, settings: Settings, summary: Summary): Kept {
    const kept = this.keep(summary);
    this.tableFor(group, settings).set(group.members, kept);
    return kept;
  }

  readonly of = (run: Run, group: GroupOutline, settings: Settings): Kept => {
    const known = this.peek(group, settings);
    if (known) return known;
    const traces = run.load(group, { inPassing: true }).traces.map((trace) => this.summariser.ofTrace(trace, settings));
    return this.put(group, settings, this.summariser.ofGroup(traces, group.step, settings));
  };

  private tableFor({ scored }: GroupOutline, settings: Settings): WeakMap<object, Kept> {
    const isScored = scored > 0;
    if (this.last?.settings === settings && this.last.isScored === isScored) return this.last.table;
    const [tables, key] = [this.held[Number(isScored)]!, settingsKey(this.summariser, settings, isScored)];
    const table = tables.get(key) ?? tables.set(key, new WeakMap()).get(key)!;
    return (this.last = { settings, isScored, table }).table;
  }
}

/** Summaries that are asked for, with the settings to make them under. */
export interface SummaryRequest {
  summaries: Pick<Summaries<unknown, unknown>, "summariser" | "peek" | "of"> & {
    put(group: GroupOutline, settings: Settings, summary: unknown): unknown;
  };
  settings: Settings;
}
