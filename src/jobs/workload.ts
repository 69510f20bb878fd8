import { group } from "d3-array";
import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import { Pace, type Reporter } from "../common/reporter";
import { sum } from "../method/statistics";
import { groupTitle } from "../runs/labels";
import type { GroupOutline } from "../runs/run";
import { StoredRun } from "../runs/stored-run";
import type { ReadsTraces } from "./protocol";

/** Near enough for sizing batches, without tokenizing. */
export const CHARACTERS_PER_TOKEN = 3;
/** What a trace counts as besides its response, so that a batch of very short ones has an end. */
const OVERHEAD_TOKENS = 32;

const PROGRESS_INTERVAL_MS = 500;

/** With no scans, so that every trace is copied: a job takes hours, and its inputs may change or go meanwhile. */
export async function storeInputs({ inputs, layout }: ReadsTraces, reporter: Reporter): Promise<StoredRun> {
  const stored = new StoredRun(inputs, { ...layout, prefer: "rollouts" }, reporter.warn);
  const tell = (): void => reporter.progress({ stage: "Reading", done: stored.size, unit: "traces" });
  const ticker = setInterval(tell, PROGRESS_INTERVAL_MS);
  try {
    await stored.read().finally(() => clearInterval(ticker));
    return stored;
  } catch (error) {
    stored.close();
    throw error;
  }
}

export function countTraces(groups: readonly { members: readonly number[] }[]): number {
  return sum(groups.map(({ members }) => members.length));
}

/** Of the responses, without tokenizing them. */
export function estimateTokens(groups: readonly { members: readonly number[] }[], stored: StoredRun): number {
  return sum(groups.map(({ members }) => sum(members.map((at) => stored.charactersAt(at))))) / CHARACTERS_PER_TOKEN;
}

/** The groups of each step, in order. Where none has a step they are all one step, unless `online` asks for steps. */
export function byStep(groups: readonly GroupOutline[], online = false): GroupOutline[][] {
  const stepless = groups.find(({ step }) => step === null);
  if (stepless && (online || groups.some(({ step }) => step !== null))) {
    const who = online ? [remedy("online"), " walks a run's steps"] : "Each step is counted against the earlier ones";
    throw new UserError([
      who,
      `, but ${groupTitle({ ...stepless, label: null })} has no step. `,
      remedy("fields", [["step"]]),
      ".",
    ]);
  }
  return [...group(groups, ({ step }) => step ?? 0)].sort(([a], [b]) => a - b).map(([, step]) => step);
}

/** Takes whole groups off the front of `waiting`, for as long as they fit into one batch. */
export function takeBatch<Group extends { members: readonly number[] }>(
  waiting: Group[],
  stored: StoredRun,
  batchTokens: number,
): Group[] {
  let [count, tokens] = [0, 0];
  while (count < waiting.length && tokens < batchTokens) {
    tokens += sum(
      waiting[count++]!.members.map((at) => OVERHEAD_TOKENS + stored.charactersAt(at) / CHARACTERS_PER_TOKEN),
    );
  }
  return waiting.splice(0, count);
}

/** Progress in traces, which are known beforehand, with the rate in tokens. Make it once the model is loaded. */
export class Meter {
  private done = 0;
  /** Those that were done before any token was read, as when a job is resumed. They took no time. */
  private resumed = 0;
  private tokens = 0;
  private readonly pace = new Pace();

  /** `expectedTokens` gives a time left until the first trace is done, which can take long for a large model. */
  constructor(
    private readonly stage: string,
    private readonly total: number,
    private readonly reporter: Reporter,
    private readonly expectedTokens = Infinity,
  ) {}

  readonly addTokens = (count: number): void => {
    this.tokens += count;
    this.addTraces(0);
  };

  /** Another stage has done the model's work for the first `count` traces, in the time so far. */
  readAhead(count: number): void {
    this.pace.workedAhead(count / this.total);
  }

  addTraces(count: number): void {
    const done = (this.done += count);
    if (this.tokens === 0) this.resumed = done;
    const { stage, total, tokens, resumed } = this;
    const shareByTokens = tokens / (this.expectedTokens * (1 - resumed / total));
    const share = done > resumed ? (done - resumed) / (total - resumed) : shareByTokens < 1 ? shareByTokens : 0;
    this.reporter.progress({ stage, done, total, unit: "traces", ...this.pace.at(tokens, share) });
  }
}
