import type { Network } from "../../counters/head";
import { inverseCounts } from "../../counters/network";
import type { Journal } from "../../runs/journal";
import { keyOfGroup, type IndexedGroup } from "../../runs/trace-index";
import type { Trace } from "../../traces/trace";
import type { Backbone } from "../backbone";
import type { EncodedTrace, Encoding } from "../encode";
import type { Steering } from "../protocol";
import { countedStates, sameTogether, type Reading } from "../visiting";
import { takeBatch } from "../workload";
import type { PolicyMeasure } from "./policy";
import type { Round } from "./rounds";
import { runLine, stored, type Series } from "./run-line";

export interface Scoring extends Reading {
  backbone: Backbone;
  journal: Journal<Series[]>;
  policy: PolicyMeasure | null;
  steering: Steering;
}

export interface ScoredGroup {
  group: IndexedGroup;
  lines: Trace[];
  encodings: Encoding[];
}

/** Gives each of a round's groups as soon as all its traces are measured. */
export async function* scoreRound(round: Round, scoring: Scoring): AsyncGenerator<ScoredGroup> {
  const { index, encoder, reader, meter, backbone, journal, steering } = scoring;
  const { device, precision } = reader;
  const policy = scoring.policy?.isBackbone ? scoring.policy : null;
  const keyOf = ({ fingerprint }: EncodedTrace): string =>
    ["u", backbone.identity.fingerprint, round.head.identity.fingerprint, device, precision, fingerprint].join(":");
  const isDone = (trace: EncodedTrace): boolean => journal.has(keyOf(trace)) && (policy?.isDone(trace) ?? true);
  const lineOf = (encoding: Encoding): Trace => {
    const { encoded } = encoding;
    const line = runLine(encoding, encoded && journal.get(keyOf(encoded))![0]!, {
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
  let network: Network | undefined;

  while (waiting.length > 0) {
    const wanted = placeOfWanted();
    const open = new Map<IndexedGroup, Encoding[]>();
    for (const group of wanted < 0 ? takeBatch(waiting, index, reader.batchTokens) : waiting.splice(wanted, 1)) {
      open.set(group, await encoder.encodeAll(group.members.map((at) => index.at(at))));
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
    for await (const states of reader.read([...traces.keys()], meter.addTokens, round.count ? undefined : isDone)) {
      const { sequence, chunks } = states;
      if (!journal.has(keyOf(sequence))) {
        network ??= await round.head.load();
        journal.add(keyOf(sequence), [(await inverseCounts(network, chunks)).map(stored)]);
      }
      await policy?.measure(states);
      for (const visited of round.count ? countedStates(sequence, chunks) : []) {
        await round.count!(visited, traces.get(sequence)!.length);
      }
      yield* finished();
      const isWantedLater =
        open.size > 1 && !round.count && [...open.keys()].some((group) => keyOfGroup(group) === steering.first);
      if (isWantedLater || placeOfWanted() >= 0) break;
    }
    waiting.unshift(...open.keys());
  }
  await network?.release();
}
