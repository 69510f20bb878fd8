/**
 * With no head to start from, the first step sets the count up. The step is counted before it is scored,
 * and its states wait in the journal, condensed, so that the backbone reads it only once.
 */
import type { Reporter } from "../../common/reporter";
import type { Condenser, CountedStates, Visit } from "../../counters/counter";
import type { Tally } from "../../counters/tally";
import type { TallyOptions } from "../../counters/recipe";
import type { GroupOutline } from "../../runs/run";
import { drawSample, scaleOf, setUp, type Counting } from "../counting";
import type { EncodedTrace } from "../encode";
import {
  inBatches,
  readVisits,
  sameTogether,
  visitOf,
  type GroupPart,
  type VisitInputs,
  type Watch,
} from "../read-visits";
import { countTraces, estimateTokens, Meter } from "../workload";
import { keyOfTrace, keysOf, type Scoring } from "./rounds";

export class FirstStep {
  private readonly parts: Record<"sample" | "rest", GroupPart[]>;
  private readonly reading: VisitInputs;
  private readonly watch: Watch;
  private hasReadSample = false;

  constructor(
    private readonly groups: readonly GroupOutline[],
    private readonly counting: Counting,
    private readonly options: TallyOptions,
    private readonly scoring: Scoring,
    private readonly reporter: Reporter,
  ) {
    this.parts = drawSample(groups, scoring.stored);
    const tokens = estimateTokens(groups, scoring.stored);
    const meter = new Meter("Reading the traces to count against", countTraces(groups), reporter, tokens);
    this.reading = { ...scoring, meter };
    const policy = scoring.policy?.isBackbone ? scoring.policy : null;
    this.watch = policy ? { isDone: policy.isDone, onStates: (states) => policy.measure(states) } : {};
  }

  private keyOf(trace: Pick<EncodedTrace, "fingerprint" | "counted">, { fingerprint }: Condenser): string {
    return keysOf("states", fingerprint, this.scoring) + keyOfTrace(trace);
  }

  private async condense(visits: Iterable<Visit> | AsyncIterable<Visit>, condenser: Condenser): Promise<void> {
    for await (const { trace, states } of visits) {
      this.scoring.journal.add(this.keyOf(trace, condenser), await condenser.condense(states));
    }
  }

  setUp(): Promise<Tally> {
    const { parts, reading } = this;
    const visits = readVisits(parts.sample, reading, { ...this.watch, isDone: () => false });
    this.hasReadSample = true;
    return setUp(
      this.counting,
      { visits, scale: scaleOf(parts, reading.stored) },
      { ...this.options, site: this.scoring.site },
      ({ condenser }, sample) => this.condense(sample, condenser),
      this.reporter,
    );
  }

  /** Counts the step, in one order however often it was interrupted, and gives each trace's states. */
  async count(tally: Tally): Promise<(trace: EncodedTrace) => CountedStates | null> {
    const { condenser } = tally;
    const { parts, reading, watch } = this;
    const { journal } = this.scoring;
    const isDone = (trace: EncodedTrace): boolean =>
      journal.has(this.keyOf(trace, condenser)) && (watch.isDone?.(trace) ?? true);
    for (const some of this.hasReadSample ? [parts.rest] : [parts.sample, parts.rest]) {
      await this.condense(readVisits(some, reading, { ...watch, isDone }), condenser);
    }
    const statesOf = (trace: EncodedTrace): CountedStates | null => {
      const condensed = journal.get<string>(this.keyOf(trace, condenser));
      return condensed === undefined ? null : condenser.expand(condensed);
    };
    let done = 0;
    for await (const members of inBatches(this.groups, reading)) {
      this.reporter.progress({ stage: "Counting visits", done, total: countTraces(this.groups), unit: "traces" });
      done += members.length;
      for (const [trace, copies] of sameTogether(members)) {
        const states = statesOf(trace);
        if (states) await tally.add(visitOf(copies, states));
      }
    }
    this.scoring.meter.readAhead(countTraces(this.groups));
    return statesOf;
  }
}
