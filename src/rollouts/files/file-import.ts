import { UserError } from "../../common/errors";
import { remedy, type Message } from "../../common/remedies";
import type { Extent } from "../../common/scratch";
import { counted, excerpt } from "../../common/text";
import { assembleTrace, NewerFormatError } from "../formats/assemble";
import { WrongWeights } from "../rewards/components";
import type { ReadRecord } from "../containers/record";
import type { FieldName } from "../fields/fields";
import { isNamedByStep, stepInName } from "./names";
import { GroupNamer, type GroupNames } from "../groups/group-names";
import { parseJson, type JsonObject } from "../containers/json";
import type { RecordLayout, LayoutOptions } from "../formats/record-layout";
import type { Extract } from "../fields/extract";
import { entry, spellingOf, type Choice } from "../fields/paths";
import type { Note } from "../formats/quirks";
import { withRewardColumns } from "../rewards/reward-columns";
import type { RewardRule } from "../rewards/reward-rule";
import { Rows } from "../formats/rows";
import { overlookedReward } from "../fields/plain-fields";
import { RecordCounts } from "./record-counts";
import type { Trace } from "../trace";

export interface ImportedTrace {
  trace: Trace;
  /** "file.jsonl, line 3". */
  place: string;
}

/** How one file is read. */
export interface FileOptions extends LayoutOptions {
  /** For records that have no step of their own. */
  step?: number | undefined;
  following?: boolean | undefined;
  /** In JSON Lines, the offset of the line to start at. Lines are then numbered from there. */
  start?: number | undefined;
}

export interface LocatedTrace extends ImportedTrace {
  /** The bytes of its line, where they alone give this trace again. */
  extent?: Extent | undefined;
}

const PROMPT_OR_GROUP = remedy("fields", [["prompt"], ["group"]]);

type Origin = Pick<FileOptions, "step"> & { path: string };

function extractFrom(
  record: JsonObject,
  choices: Choice[],
  layout: RecordLayout,
  { path, step }: Origin,
  note: Note,
): Extract {
  const extract = layout.extract(record, choices, note);
  extract.fields.step ??= step;
  if (layout.format.hasStepInName && isNamedByStep(path)) extract.fields.step ??= stepInName(path);
  return extract;
}

/** The trace of a line that had an `extent`. */
export function traceOfLine(line: string, layout: RecordLayout, origin: Origin, group: string): Trace {
  const silent = (): void => {};
  const record = layout.shape(parseJson(line.trim()) as JsonObject, silent);
  return assembleTrace(extractFrom(record, [], layout, origin, silent), group);
}

/** Turns one file's rows into traces. Each `read` goes on where the last one stopped. */
export class FileImport {
  readonly rows: Rows;
  readonly recordCounts: RecordCounts;
  readonly namer: GroupNamer;
  private readonly unfilled: Set<string>;
  private readonly ready: LocatedTrace[] = [];
  private ungrouped = 0;
  private emptyAdvantages = 0;
  private hasNotedGroups = false;
  private filter: unknown;

  constructor(
    readonly path: string,
    private readonly options: FileOptions,
    groupNames: GroupNames,
    private readonly rewardRule: RewardRule,
    private readonly note: Note,
  ) {
    this.rows = new Rows(path, options, rewardRule, note);
    this.recordCounts = new RecordCounts(path, !options.format && !options.fields);
    this.namer = new GroupNamer(path, groupNames, note);
    this.unfilled = new Set(Object.keys(options.fields ?? {}));
    this.filter = options.filter;
  }

  async *read(): AsyncGenerator<LocatedTrace> {
    try {
      while (this.ready.length > 0) yield this.ready.pop()!;
      for await (const row of this.rows.read()) {
        if ("problem" in row) this.recordCounts.skip(row.place, row.problem);
        else this.skippingFaults(row.place, () => this.takeApart(row));
        this.ready.reverse();
        while (this.ready.length > 0) yield this.ready.pop()!;
      }
    } catch (error) {
      if (error instanceof NewerFormatError) throw new UserError(`${this.path}: ${error.message}. Update Merci Lens.`);
      if (error instanceof WrongWeights)
        throw new UserError([`${this.path}: ${error.message}. `, remedy("mendWeights"), "."]);
      throw error;
    }
  }

  /** Tells of what was skipped, and of what looks wrong about the whole. */
  report(warn: (message: Message) => void): void {
    this.recordCounts.report(warn);
    for (const name of this.unfilled)
      warn(`${this.path}: no record has a value at "${this.options.fields?.[name]}" for ${name}.`);
    this.unfilled.clear();
    if (this.emptyAdvantages > 0 && this.emptyAdvantages === this.recordCounts.imported) {
      this.note(
        "every logged advantage is NaN or empty, so the trainer may have learnt nothing. Those shown are worked out from the rewards",
      );
    }
    if (this.ungrouped < 2 || this.hasNotedGroups) return;
    this.hasNotedGroups = true;
    warn([
      `${this.path}: ${counted(this.ungrouped, "trace")} have neither a prompt nor a group, so all the traces of a step form one group. ` +
        "If that is wrong, ",
      PROMPT_OR_GROUP,
      ".",
    ]);
  }

  private skippingFaults(place: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      const isFatal =
        error instanceof NewerFormatError || error instanceof WrongWeights || this.recordCounts.hasGivenUp;
      if (isFatal || !(error instanceof UserError)) throw error;
      this.recordCounts.skip(place, error.message);
    }
  }

  private takeApart(row: ReadRecord & { record: JsonObject }): void {
    const { layout, rewardColumns = [] } = this.rows;
    if (layout && this.isRepeat(row, layout)) return;
    const record = layout?.shape(withRewardColumns(row.record, rewardColumns, !!this.options.rewardWeights), this.note);
    const everyChoice = layout && record ? layout.choices(record) : [];
    if (!layout || !record || everyChoice.length === 0) {
      const keys = excerpt(Object.keys(row.record).join(", "), 160);
      return this.recordCounts.skip(row.place, `no response was found among its keys (${keys})`, row.record);
    }
    let first: Extract | undefined;
    for (const [index, choices] of everyChoice.entries()) {
      const place = choices.length > 0 ? `${row.place}, response ${index + 1}` : row.place;
      this.skippingFaults(place, () => {
        const extract = extractFrom(record, choices, layout, { path: this.path, step: this.options.step }, this.note);
        const { idsSpanRows, hasRewardColumns } = layout.format;
        const trace = assembleTrace(
          extract,
          this.namer.nameOf(extract, row.position, idsSpanRows, this.rows.groupSize),
        );
        if (!("inverse_counts" in record)) this.watchRewards(extract, record);
        this.watch(extract, (first ??= extract));
        this.recordCounts.imported++;
        const standsAlone = choices.length === 0 && !hasRewardColumns && !this.rewardRule.isUsed;
        const extent = standsAlone ? row.extent : undefined;
        this.ready.push({ trace, place: `${this.path}, ${place}`, ...(extent && { extent }) });
      });
    }
  }

  private isRepeat({ record, place }: { record: JsonObject; place: string }, { format }: RecordLayout): boolean {
    const value = format.repeatsFor && entry(record, format.repeatsFor);
    if (typeof value !== "string" || value === (this.filter ??= value)) return false;
    const [kept, other] = [excerpt(this.filter as string, 40), excerpt(value, 40)];
    if (!this.options.filter)
      this.note([
        `the rewards are those of the filter "${kept}". The same responses are also listed under "${other}": for its rewards, `,
        remedy("evalFilter", other),
      ]);
    else this.recordCounts.passOver(`${place}: its filter is "${other}", and none is "${kept}"`);
    return true;
  }

  private watchRewards({ fields, leftovers, choices }: Extract, record: JsonObject): void {
    const isLogged = spellingOf(record, "advantage") ?? spellingOf(record, "advantages");
    if (isLogged && fields.advantage === undefined && !leftovers[isLogged]) this.emptyAdvantages++;
    if (this.recordCounts.imported > 0 || (fields.reward ?? fields.correct) !== undefined) return;
    const likely = overlookedReward(record, choices.length > 0);
    if (likely && !this.options.fields?.["reward"]) {
      this.note([
        `the traces have no rewards, but "${excerpt(likely, 60)}" may hold them. If so, `,
        remedy("fields", [["reward", likely]]),
      ]);
    }
  }

  private watch({ fields, choices }: Extract, first: Extract): void {
    for (const name of this.unfilled) if (fields[name as FieldName] !== undefined) this.unfilled.delete(name);
    if (fields.group !== undefined) return;
    const asked = ({ prompt, messages, question, prompt_ids }: Extract["fields"]): unknown =>
      prompt ?? messages ?? question ?? prompt_ids;
    if (choices.length === 0 && asked(fields) === undefined) this.ungrouped++;
    if (choices.length > 0 && asked(fields) === undefined && fields !== first.fields) {
      this.note([
        "there are no prompts, so the responses of one list are taken to be one group. If that is wrong, ",
        PROMPT_OR_GROUP,
      ]);
    }
    if (choices.length === 1 && typeof asked(fields) === "string" && asked(fields) !== asked(first.fields)) {
      this.note([
        "the responses of one list are one group, but their prompts differ. To separate them, ",
        remedy("fields", [["group"]]),
      ]);
    }
  }
}
