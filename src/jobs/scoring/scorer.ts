import type { CountedStates, Counter } from "../../counters/counter";
import type { GroupOutline } from "../../runs/run";
import { keyOfGroup, type Trace } from "../../rollouts/trace";
import type { EncodedTrace, Encoding } from "../encode";
import { countedStates, encodePart, sameTogether, visitOf, type Member } from "../read-visits";
import { takeBatch } from "../workload";
import { measureTrace } from "./measure";
import { keyOfTrace, keysOf, type Round, type Scoring } from "./rounds";
import { runLine, type Measured } from "./run-line";

export interface ScoredGroup {
  group: GroupOutline;
  lines: Trace[];
  encodings: Encoding[];
}

/** Gives each of a round's groups as soon as all its traces are measured. */
export async function* scoreRound(round: Round, scoring: Scoring): AsyncGenerator<ScoredGroup> {
  const { stored, stateSource, meter, backbone, journal, steering } = scoring;
  const { device, precision } = stateSource;
  const policy = scoring.policy?.isBackbone ? scoring.policy : null;
  const keyOf = (trace: EncodedTrace): string =>
    keysOf("u", round.head.identity.fingerprint, scoring) + keyOfTrace(trace);
  const isDone = (trace: EncodedTrace): boolean => journal.has(keyOf(trace)) && (policy?.isDone(trace) ?? true);
  const lineOf = (encoding: Encoding): Trace => {
    const { encoded } = encoding;
    const line = runLine(encoding, encoded && journal.get<Measured>(keyOf(encoded))!, {
      ...round,
      backbone,
      device,
      precision,
    });
    return policy?.addTo(line, encoded) ?? line;
  };

  const waiting = [...round.groups];
  // A head that is counting must meet its visits in one order, whatever the user looks at.
  const placeOfWanted = (): number =>
    steering.first === undefined || round.count
      ? -1
      : waiting.findIndex((group) => keyOfGroup(group) === steering.first);
  let counter: Counter | undefined;

  async function* read(traces: EncodedTrace[]): AsyncGenerator<[EncodedTrace, CountedStates | null]> {
    if (round.statesOf) {
      for (const trace of traces.filter((one) => !isDone(one))) {
        meter.addTokens(trace.ids.length);
        yield [trace, round.statesOf(trace)];
      }
      return;
    }
    for await (const states of stateSource.read(traces, meter.addTokens, round.count ? undefined : isDone)) {
      await policy?.measure(states);
      yield [states.sequence, countedStates(states)];
    }
  }

  while (waiting.length > 0) {
    const wanted = placeOfWanted();
    const open = new Map<GroupOutline, Member[]>();
    for (const group of wanted < 0 ? takeBatch(waiting, stored, stateSource.batchTokens) : waiting.splice(wanted, 1)) {
      open.set(group, await encodePart(group, scoring));
    }
    const all = [...open.values()].flat();
    if (scoring.policy) for (const encoding of all) await scoring.policy.refuseOtherTokens(encoding);
    const traces = sameTogether(all);

    const finished = function* (): Generator<ScoredGroup> {
      for (const [group, encodings] of open) {
        if (!encodings.every(({ encoded }) => !encoded || isDone(encoded))) continue;
        open.delete(group);
        meter.addTraces(encodings.length);
        yield { group, encodings, lines: encodings.map(lineOf) };
      }
    };
    yield* finished();
    for await (const [trace, states] of read([...traces.keys()])) {
      if (!journal.has(keyOf(trace))) {
        counter ??= await round.head.load(scoring.site);
        journal.add(keyOf(trace), await measureTrace(counter, states, trace));
      }
      if (states) await round.count?.(visitOf(traces.get(trace)!, states));
      yield* finished();
      const isWantedLater =
        open.size > 1 && !round.count && [...open.keys()].some((group) => keyOfGroup(group) === steering.first);
      if (isWantedLater || placeOfWanted() >= 0) break;
    }
    waiting.unshift(...open.keys());
  }
  await counter?.release();
}
