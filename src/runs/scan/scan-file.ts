import { fingerprint } from "../../common/digest";
import { expectedFailure } from "../../common/errors";
import { worded, type Message } from "../../common/remedies";
import { ScratchFile, type Extent } from "../../common/scratch";
import { FileImport, type LocatedTrace } from "../../rollouts/files/file-import";
import { rolloutOf } from "../../rollouts/files/rollout-key";
import { GroupNames } from "../../rollouts/groups/group-names";
import type { Remarks } from "../../rollouts/import";
import { RewardRule } from "../../rollouts/rewards/reward-rule";
import { groupKeyOf } from "../../rollouts/trace";
import { factsOf } from "../line-facts";
import { promptKeyOf } from "../prompt-list";
import { toRunTrace, type RunTrace } from "../run";
import type { Summariser } from "../summaries";
import { addCopy, readCopy } from "../trace-places";
import { LinesInPlace } from "./lines-in-place";
import type { IndexPart, LineColumns, ScanMessage, ScannedSummary, ScanRequest } from "./protocol";

/** Beyond this, traces are read a second time when their group is whole. A step of 6 million tokens needs about 40 MB. */
const REDUCED_BYTES = 200e6;
const SENDING_INTERVAL_MS = 400;
const SUMMARIES_A_MESSAGE = 500;

interface FileGroup {
  index: number;
  name: string;
  step: number | null;
  /** Its traces' places in the file. */
  members: number[];
}

const emptyPart = (): IndexPart => ({
  type: "index",
  format: "",
  lines: {
    isCopy: [],
    offset: [],
    length: [],
    group: [],
    key: [],
    outcome: [],
    reward: [],
    seen: [],
    earned: [],
    holds: [],
  },
  ...{ groups: [], shards: {}, faults: {} },
});

const FACTS = Object.keys(emptyPart().lines) as (keyof LineColumns)[];

/** One pass over a file or a piece of one, which gives its index and its groups' summaries. */
export class FileScan {
  private readonly remarks: Remarks = { notes: [], warnings: [] };
  private readonly rewardRule: RewardRule;
  private readonly file: FileImport;
  private readonly lines: LinesInPlace;
  private readonly copies = new ScratchFile();
  private readonly places: (Extent & { isCopy: boolean })[] = [];
  private readonly groups = new Map<string, FileGroup>();
  private readonly knownPrompts = new Set<string>();
  private readonly unsentPrompts: [string, string][] = [];
  private part = emptyPart();
  private sent = { copies: 0, time: 0 };
  private readonly unsummarised = new Set<FileGroup>();
  private readonly reduced = new Map<number, unknown>();
  private reducedBytes = 0;
  /** While steps only rise, a new step shows that the groups before it are whole. */
  private lastStep: number | "unordered" = -Infinity;
  private standsAlone = true;

  constructor(
    private readonly request: ScanRequest,
    private readonly summariser: Summariser<unknown> | undefined,
    private readonly send: (message: ScanMessage) => void,
  ) {
    const { path, options, ruleState } = request;
    const noted = new Set<string>();
    const note = (message: Message): void => {
      const text = worded(message, "terminal");
      if (!noted.has(text)) this.remarks.notes.push(message);
      noted.add(text);
    };
    this.rewardRule = Object.assign(new RewardRule(options.rewardWeights), { state: ruleState });
    this.file = new FileImport(path, options, new GroupNames(), this.rewardRule, note);
    this.lines = new LinesInPlace(path, options);
  }

  async run(): Promise<void> {
    const isWhole = await this.readAll().catch((error: unknown) => {
      if (expectedFailure(error) === null) throw error;
      return (this.standsAlone = false);
    });
    this.copies.close();
    if (isWhole) this.file.report((warning) => this.remarks.warnings.push(warning));
    // A warning counts the lines of the whole file.
    const standsAlone = this.standsAlone && this.remarks.warnings.length === 0;
    this.send({ type: "end", remarks: isWhole ? this.remarks : null, ruleState: this.rewardRule.state, standsAlone });
  }

  private async readAll(): Promise<boolean> {
    const { rows } = this.file;
    const { pieceEnd, linesSent = 0 } = this.request;
    for await (const imported of this.file.read()) {
      // Such a file is read again whenever it grows, which only the importer knows to do.
      if (rows.isOneRecord) return false;
      let fault: string | undefined;
      const runTrace = toRunTrace(
        imported.trace,
        this.places.length,
        (cause) => (fault = `${imported.place}: ${cause}`),
      );
      if (pieceEnd !== undefined) {
        const { hasTurns, repeatsFor } = rows.layout!.format;
        this.standsAlone = imported.extent !== undefined && !fault && !hasTurns && !repeatsFor;
        if (!this.standsAlone || imported.extent!.offset >= pieceEnd) break;
      }
      const step = imported.trace.step ?? -Infinity;
      if (this.lastStep !== "unordered" && step !== this.lastStep) {
        if (step > this.lastStep) this.summarise();
        this.lastStep = step > this.lastStep ? step : "unordered";
      }
      this.add(imported, runTrace, fault);
      if (this.places.length <= linesSent) this.part = emptyPart();
      if (performance.now() - this.sent.time > SENDING_INTERVAL_MS) this.sendIndex();
    }
    this.summarise();
    return !rows.unfinished && this.groups.size > 0;
  }

  private add(imported: LocatedTrace, runTrace: RunTrace, fault: string | undefined): void {
    const { part } = this;
    const { trace } = imported;
    const group = this.groupOf(runTrace);
    group.members.push(runTrace.index);
    this.unsummarised.add(group);

    const isCopy = imported.extent === undefined;
    const { offset, length } = imported.extent ?? addCopy(this.copies, imported);
    this.places.push({ offset, length, isCopy });
    part.format = this.lines.format = this.file.rows.layout!.format.name;
    if (fault) part.faults[part.lines.key.length] = fault;
    if (trace.merci?.shard) part.shards[part.lines.key.length] = trace.merci.shard;
    const [{ key, outcome }, { reward, seen, earned, holds }] = [rolloutOf(trace), factsOf(runTrace)];
    const place = isCopy ? offset - this.sent.copies : offset;
    const line = {
      isCopy: Number(isCopy),
      offset: place,
      length,
      group: group.index,
      key,
      outcome,
      reward,
      seen,
      earned,
      holds,
    };
    for (const fact of FACTS) (part.lines[fact] as unknown[]).push(line[fact]);

    if (!this.summariser?.bytesOf || this.reducedBytes > REDUCED_BYTES) return;
    const reduced = this.summariser.ofTrace(runTrace, this.request.summaries!.settings);
    this.reduced.set(runTrace.index, reduced);
    this.reducedBytes += this.summariser.bytesOf(reduced);
  }

  private groupOf({ trace }: RunTrace): FileGroup {
    const key = groupKeyOf(trace);
    const known = this.groups.get(key);
    if (known) return known;
    const { wanted, step, joinKey } = this.file.namer.claimed.findLast(
      (one) => one.name === trace.group && one.step === trace.step,
    )!;
    const promptKey = promptKeyOf(trace);
    const prompt = fingerprint(promptKey);
    if (!this.knownPrompts.has(prompt)) this.unsentPrompts.push([prompt, promptKey]);
    this.knownPrompts.add(prompt);
    this.part.groups.push({ wanted, step, joinKey, prompt });
    const group = { index: this.groups.size, name: trace.group, step: step ?? null, members: [] };
    this.groups.set(key, group);
    return group;
  }

  private sendIndex(): void {
    const { part, copies, sent } = this;
    if (part.lines.key.length === 0) return;
    if (copies.size > sent.copies)
      part.copies = copies.read({ offset: sent.copies, length: copies.size - sent.copies });
    this.send({ type: "prompts", keys: this.unsentPrompts.splice(0) });
    this.send(part);
    [this.part, this.sent] = [emptyPart(), { copies: copies.size, time: performance.now() }];
  }

  /** A group that grows afterwards is summed up again. */
  private summarise(): void {
    const { summariser } = this;
    this.sendIndex();
    if (!summariser) return;
    const { settings } = this.request.summaries!;
    const groups = [...this.unsummarised];
    for (let from = 0; from < groups.length; from += SUMMARIES_A_MESSAGE) {
      const summaries = groups
        .slice(from, from + SUMMARIES_A_MESSAGE)
        .map(({ index, name, step, members }): ScannedSummary => {
          const traces = members.map(
            (at) => this.reduced.get(at) ?? summariser.ofTrace(this.reread(at, name), settings),
          );
          return [index, members.length, summariser.ofGroup(traces, step, settings)];
        });
      this.send({ type: "summaries", summaries });
    }
    this.unsummarised.clear();
    this.reduced.clear();
    this.reducedBytes = 0;
  }

  private reread(at: number, group: string): RunTrace {
    const place = this.places[at]!;
    return toRunTrace((place.isCopy ? readCopy(this.copies, place, group) : this.lines.read(place, group)).trace, at);
  }
}
