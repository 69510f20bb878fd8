import { fingerprint } from "../../common/digest";
import { expectedFailure } from "../../common/errors";
import { FileImport, type LocatedTrace } from "../../traces/files/file-import";
import { rolloutKeyOf } from "../../traces/files/rollout-key";
import { GroupNames } from "../../traces/groups/group-names";
import type { Remarks } from "../../traces/import";
import { RewardRule } from "../../traces/rewards/reward-rule";
import { groupKeyOf } from "../../traces/trace";
import { factsOf } from "../line-facts";
import { promptKeyOf } from "../prompt-list";
import { toRunTrace, type RunTrace } from "../run";
import { settingsKey, type Summariser } from "../summaries";
import { EntryWriter, fileKeyOf, indexEntry, promptsEntry, summariesEntry, writeEntry } from "./cache";
import { LinesInPlace } from "./lines-in-place";
import type { IndexPart, LineColumns, ScanMessage, ScannedGroup, ScannedSummary, ScanRequest } from "./protocol";

/** Beyond this, traces are read a second time when their group is whole. A step of 6 million tokens needs about 40 MB. */
const BRIEF_BYTES = 200e6;
const SENDING_INTERVAL_MS = 400;
const SUMMARIES_A_MESSAGE = 500;

/** One pass over one file, which gives its index and its groups' summaries, and caches both. */
export class FileScan {
  private readonly remarks: Remarks = { notes: [], warnings: [] };
  private readonly file: FileImport;
  private readonly lines: LinesInPlace;
  private readonly whole: IndexPart = {
    format: "",
    lines: { offset: [], length: [], group: [], key: [], reward: [], seen: [], earned: [], outcome: [], holds: [] },
    groups: [],
    shards: [],
    faults: [],
  };
  private readonly byKey = new Map<string, ScannedGroup>();
  private readonly prompts = new Map<string, string>();
  private readonly unsentPrompts: [string, string][] = [];
  /** For each group, its traces. */
  private readonly members: number[][] = [];
  private isScored = false;
  private sent = { traces: 0, groups: 0, faults: 0, time: 0 };
  private readonly unsummarised = new Set<ScannedGroup>();
  private readonly briefs = new Map<number, unknown>();
  private briefBytes = 0;
  /** While steps only rise, a new step shows that the groups before it are whole. */
  private lastStep: number | "unordered" = -Infinity;
  private readonly cachedSummaries = new EntryWriter();

  constructor(
    private readonly request: ScanRequest,
    private readonly summariser: Summariser<unknown> | undefined,
    private readonly send: (message: ScanMessage) => void,
  ) {
    const { path, options } = request;
    const note = (message: string): unknown => this.remarks.notes.includes(message) || this.remarks.notes.push(message);
    this.file = new FileImport(path, { ...options, following: true }, new GroupNames(), new RewardRule(), note);
    this.lines = new LinesInPlace(path, options);
  }

  async run(): Promise<void> {
    const fileKey = fileKeyOf(this.request.path, this.request.options);
    const isWhole = await this.readAll().catch((error: unknown) => {
      if (expectedFailure(error) === null) throw error;
      return false;
    });
    if (isWhole) this.file.report((warning) => this.remarks.warnings.push(warning));
    const end: ScanMessage = { type: "end", remarks: isWhole ? this.remarks : null };
    if (isWhole && this.lines.isAsFirstSeen) this.cache(fileKey, end);
    this.cachedSummaries.finish(null);
    this.send(end);
  }

  private async readAll(): Promise<boolean> {
    let isInPlace = true;
    for await (const imported of this.file.read()) {
      if (!(isInPlace = imported.extent !== undefined)) break;
      const step = imported.trace.step ?? -Infinity;
      if (this.lastStep !== "unordered" && step !== this.lastStep) {
        if (step > this.lastStep) this.summarise();
        this.lastStep = step > this.lastStep ? step : "unordered";
      }
      this.add(imported);
      if (performance.now() - this.sent.time > SENDING_INTERVAL_MS) this.sendIndex();
    }
    this.summarise();
    return isInPlace && !this.file.rows.unfinished && this.byKey.size > 0;
  }

  private add({ trace, extent, place }: LocatedTrace): void {
    const { whole } = this;
    const runTrace = toRunTrace(trace, whole.lines.key.length, (fault) => whole.faults.push(`${place}: ${fault}`));
    const key = groupKeyOf(trace);
    let group = this.byKey.get(key);
    if (!group) {
      const { wanted, step, joinKey } = this.file.namer.claimed.findLast(
        (one) => one.name === trace.group && one.step === trace.step,
      )!;
      group = { index: whole.groups.length, wanted, step, joinKey, prompt: this.notePrompt(promptKeyOf(trace)) };
      this.byKey.set(key, group);
      whole.groups.push(group);
    }
    (this.members[group.index] ??= []).push(runTrace.index);
    this.unsummarised.add(group);
    this.isScored ||= runTrace.measurement !== null;

    whole.format = this.lines.format = this.file.rows.layout!.format.name;
    const line = { ...extent!, group: group.index, key: rolloutKeyOf(trace), ...factsOf(runTrace) };
    for (const [fact, column] of Object.entries<unknown[]>(whole.lines)) column.push(line[fact as keyof LineColumns]);
    const shard = trace.merci?.shard;
    if (shard && !whole.shards.some(({ index, of }) => index === shard.index && of === shard.of))
      whole.shards.push(shard);
    this.holdBrief(runTrace);
  }

  private notePrompt(key: string): string {
    const id = fingerprint(key);
    if (!this.prompts.has(id)) this.unsentPrompts.push([id, key]);
    this.prompts.set(id, key);
    return id;
  }

  private holdBrief(trace: RunTrace): void {
    if (!this.summariser?.bytesOf || this.briefBytes > BRIEF_BYTES) return;
    const brief = this.summariser.ofTrace(trace, this.request.wanted!.settings);
    this.briefs.set(trace.index, brief);
    this.briefBytes += this.summariser.bytesOf(brief);
  }

  private sendIndex(): void {
    const { whole, sent } = this;
    const traces = whole.lines.key.length;
    if (traces === sent.traces) return;
    const columns = Object.entries<unknown[]>(whole.lines).map(([fact, column]) => [fact, column.slice(sent.traces)]);
    const [groups, faults] = [whole.groups.slice(sent.groups), whole.faults.slice(sent.faults)];
    this.send({ type: "prompts", keys: this.unsentPrompts.splice(0) });
    this.send({ type: "index", part: { ...whole, lines: Object.fromEntries(columns) as LineColumns, groups, faults } });
    this.sent = { traces, groups: whole.groups.length, faults: whole.faults.length, time: performance.now() };
  }

  /** A group that grows afterwards is summed up again. */
  private summarise(): void {
    const { summariser, whole } = this;
    this.sendIndex();
    if (!summariser) return;
    const { settings } = this.request.wanted!;
    const groups = [...this.unsummarised];
    for (let from = 0; from < groups.length; from += SUMMARIES_A_MESSAGE) {
      const summaries = groups
        .slice(from, from + SUMMARIES_A_MESSAGE)
        .map(({ index, wanted: name, step = null }): ScannedSummary => {
          const [members, { offset, length }] = [this.members[index]!, whole.lines];
          const reread = (at: number): RunTrace =>
            toRunTrace(this.lines.read({ offset: offset[at]!, length: length[at]! }, name), at);
          const briefs = members.map((at) => this.briefs.get(at) ?? summariser.ofTrace(reread(at), settings));
          return [index, members.length, summariser.ofGroup(briefs, step, settings)];
        });
      this.send({ type: "summaries", summaries });
      if (!summariser.isTransient) this.cachedSummaries.add({ type: "summaries", summaries });
    }
    this.unsummarised.clear();
    this.briefs.clear();
    this.briefBytes = 0;
  }

  private cache(fileKey: string, end: ScanMessage): void {
    const { summariser, whole } = this;
    writeEntry(promptsEntry(fileKey), [{ type: "prompts", keys: [...this.prompts] }, end]);
    writeEntry(indexEntry(fileKey), [{ type: "index", part: whole }, end]);
    if (!summariser || summariser.isTransient) return;
    const settings = settingsKey(summariser, this.request.wanted!.settings, this.isScored);
    this.cachedSummaries.add(end);
    this.cachedSummaries.finish(summariesEntry(fileKey, summariser.name, settings));
  }
}
