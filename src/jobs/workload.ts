import { group } from "d3-array";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { sum } from "../merci/statistics";
import { groupTitle } from "../runs/notes";
import { TraceIndex, type IndexedGroup } from "../runs/trace-index";
import { streamTraces } from "../traces/import";
import type { ReadsTraces } from "./protocol";

/** Near enough for sizing batches, without tokenizing. */
export const CHARACTERS_PER_TOKEN = 3;
/** What a trace counts as besides its response, so that a batch of very short ones has an end. */
const OVERHEAD_TOKENS = 32;
/** Before this, the rate says little. */
const SETTLING_SECONDS = 5;

export async function indexInputs({ inputs, layout = {} }: ReadsTraces, reporter: Reporter): Promise<TraceIndex> {
  const index = new TraceIndex();
  try {
    for await (const imported of streamTraces(inputs, layout, reporter.warn)) {
      index.add(imported);
      if (index.size % 1000 === 0) reporter.progress({ stage: "Reading", done: index.size, unit: "traces" });
    }
    return index;
  } catch (error) {
    index.close();
    throw error;
  }
}

export function countTraces(groups: readonly { members: readonly number[] }[]): number {
  return sum(groups.map(({ members }) => members.length));
}

/** The groups of each step, in order. Where none has a step they are all one step, unless `online` asks for steps. */
export function byStep(groups: readonly IndexedGroup[], online = false): IndexedGroup[][] {
  const stepless = groups.find(({ step }) => step === null);
  if (stepless && (online || groups.some(({ step }) => step !== null))) {
    const who = online ? "--online walks a run's steps" : "Each step is counted against the earlier ones";
    throw new UserError(`${who}, and ${groupTitle(stepless)} has none. Pass --field step=PATH.`);
  }
  return [...group(groups, ({ step }) => step ?? 0)].sort(([a], [b]) => a - b).map(([, step]) => step);
}

/** Takes whole groups off the front of `waiting`, for as long as they fit into one batch. */
export function takeBatch<Group extends { members: readonly number[] }>(
  waiting: Group[],
  index: TraceIndex,
  batchTokens: number,
): Group[] {
  let [count, tokens] = [0, 0];
  while (count < waiting.length && tokens < batchTokens) {
    tokens += sum(
      waiting[count++]!.members.map((at) => OVERHEAD_TOKENS + index.charactersAt(at) / CHARACTERS_PER_TOKEN),
    );
  }
  return waiting.splice(0, count);
}

/** Progress in traces, which are known beforehand, with the tokens so far, which move more often. */
export class Meter {
  private done = 0;
  private tokens = 0;
  private readonly began = performance.now();

  constructor(
    private readonly stage: string,
    private readonly total: number,
    private readonly reporter: Reporter,
  ) {}

  readonly addTokens = (count: number): void => {
    this.tokens += count;
    this.addTraces(0);
  };

  addTraces(count: number): void {
    const { stage, total, tokens } = this;
    const [done, seconds] = [(this.done += count), (performance.now() - this.began) / 1000];
    this.reporter.progress({
      stage,
      done,
      ...(done > 0 && seconds >= SETTLING_SECONDS && { secondsLeft: (seconds * (total - done)) / done }),
      total,
      unit: `traces (${counted(tokens, "token")} read)`,
    });
  }
}
