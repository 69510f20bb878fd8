import { contentOf, type Bookmark, type ReadRecord } from "../containers/record";
import { groupsOfRows, possibleGroupSizes } from "../groups/group-size";
import type { JsonObject } from "../containers/json";
import { RecordLayout, type LayoutOptions } from "./record-layout";
import type { Note } from "./quirks";
import { recognise, reconsider } from "./recognise";
import { readRecords, WHOLE_FILE } from "../containers/records";
import { findRewardColumns } from "../rewards/reward-columns";
import type { RewardRule } from "../rewards/reward-rule";
import { episodeRows } from "../chat/episodes";
import { rowsInside } from "../containers/wrappers";

/** How many of a file's first rows show what its reward is made of, and where its episodes start. */
const SAMPLE_ROWS = 512;

/** One file's rows, from where the last reading stopped, and the layout that they turn out to have. */
export class Rows {
  layout: RecordLayout | undefined;
  rewardColumns: string[] | undefined;
  /** Where the logged advantages show it. */
  groupSize: number | undefined;
  /** Where and why the last reading met the end of the file too soon. */
  unfinished: string | undefined;
  /** Whether more bytes would change what was read, instead of adding to it. */
  isOneRecord = false;
  private allLayouts: RecordLayout[] | undefined;
  private readonly queue: ReadRecord[] = [];
  private bookmark: Bookmark | undefined;
  private isWrapped = false;
  private isSampled = false;
  private hasJoinedRows = false;
  private innerRows = 0;

  constructor(
    private readonly path: string,
    private readonly options: LayoutOptions & { following?: boolean | undefined; start?: number | undefined },
    private readonly rewardRule: RewardRule,
    private readonly note: Note,
  ) {
    if (options.start) this.bookmark = { position: 0, end: { offset: options.start, line: 1 } };
  }

  private get candidates(): RecordLayout[] {
    return (this.allLayouts ??= RecordLayout.candidates(this.options, this.rewardRule));
  }

  async *read(): AsyncGenerator<ReadRecord> {
    const { following, format } = this.options;
    const reading = {
      after: this.bookmark,
      following,
      asText: format === "text",
      columns: RecordLayout.columnsOf(this.candidates),
    };
    this.unfinished = undefined;
    for await (const read of readRecords(this.path, reading)) {
      if (following && "problem" in read && read.unfinished) {
        this.unfinished = `${read.place}: ${read.problem}`;
        break;
      }
      for (const row of this.unwrap(read)) {
        if (!this.layout?.format.enqueue) this.queue.push(row);
        else if (this.layout.format.enqueue(this.queue, row)) this.hasJoinedRows = true;
      }
      this.bookmark = { position: read.position, end: read.end };
      this.isOneRecord = read.place === WHOLE_FILE;
      if (!this.needsSample() || this.queue.length >= SAMPLE_ROWS) yield* this.drain(true);
    }
    yield* this.drain(this.unfinished !== undefined && this.hasJoinedRows);
  }

  private needsSample(): boolean {
    if (this.isSampled || !this.layout) return false;
    return this.layout.format.hasTurns ?? (this.hasRewardColumns() || this.rewardRule.wantsSample);
  }

  private hasRewardColumns(): boolean {
    return Boolean(this.layout?.format.hasRewardColumns && !this.options.fields?.["reward"]);
  }

  /** A row leaves the queue as it is given, so a reading that is broken off loses none and repeats none. */
  private *drain(hasMore: boolean): Generator<ReadRecord> {
    const sample = this.needsSample() ? this.queue.filter((row) => "record" in row).slice(0, SAMPLE_ROWS) : [];
    if (sample[0]) {
      const records = sample.map(({ record }) => record);
      if (this.hasRewardColumns()) {
        const { integers = [] } = sample[0];
        const columnsFor = (size: number | undefined, note: Note): ReturnType<typeof findRewardColumns> =>
          findRewardColumns(groupsOfRows(records, size), integers, this.options.rewardWeights, note);
        const sizes = possibleGroupSizes(records, records.length === SAMPLE_ROWS);
        // Any two points lie in a line, so pairs prove nothing.
        this.groupSize = sizes.find((size) => size > 2 && columnsFor(size, () => {}).fits) ?? sizes[0];
        this.rewardColumns = columnsFor(this.groupSize, this.note).names;
      } else {
        const { path, options, note } = this;
        if (this.layout!.format.hasTurns)
          this.layout = reconsider(this.layout!, records, this.candidates, { path, options, note });
        if (this.rewardRule.wantsSample) for (const record of records) this.layout!.preview(record);
      }
      this.isSampled = true;
    }
    // The next row may take the place of the last.
    const held = Number(hasMore && this.layout?.format.enqueue !== undefined);
    let given = 0;
    try {
      while (given < this.queue.length - held) yield this.queue[given++]!;
    } finally {
      this.queue.splice(0, given);
    }
  }

  private unwrap(read: ReadRecord): ReadRecord[] {
    if ("problem" in read || (!this.isWrapped && this.settleLayout(read))) return [read];
    const wrapped = rowsInside(read.record);
    const inner = wrapped ?? episodeRows(read.record);
    if (!inner) return [read];
    const rows = inner.map((row, index): ReadRecord => {
      const place = `${read.position === 1 ? "" : `${read.place}, `}record ${index + 1}`;
      return { place, position: ++this.innerRows, ...contentOf(row), ...(!wrapped && { format: "episode" }) };
    });
    this.isWrapped ||= rows.some((row) => "record" in row && this.settleLayout(row));
    return rows;
  }

  private settleLayout(row: { record: JsonObject; format?: string }): boolean {
    const { path, options, note } = this;
    this.layout ??= recognise(row, this.candidates, { path, options, note });
    return this.layout !== undefined;
  }
}
