import type { OpenHead } from "../../counters/open";
import { fingerprint } from "../../common/digest";
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { counted } from "../../common/text";
import { sum } from "../../method/statistics";
import type { Run } from "../../runs/run";
import type { StoredRun } from "../../runs/stored-run";
import type { EncodedTrace, Encoder } from "../encode";
import type { AuditRequest } from "../protocol";
import { storeInputs } from "../workload";

export type AuditedTrace = Pick<EncodedTrace, "prompt" | "promptIds" | "ids" | "pieces" | "counted">;

/** A distinct trace that the audit may draw. Only those that it draws are kept in memory. */
export interface Candidate {
  prompt: string;
  tokens: number;
  /** How often the head has seen it. */
  times: number;
  load(): Promise<AuditedTrace>;
}

export interface Candidates {
  seen: Candidate[];
  unseen: Candidate[];
  /** The share of the head's visits that `seen` holds. */
  share: number;
  /** The rollouts that were given as unseen, or else the others. */
  heldOut: { run: Run; isUnseen(trace: number): boolean };
  notes: string[];
  close(): void;
}

function candidateOf({ promptIds, counted: mask }: AuditedTrace, times: number, load: Candidate["load"]): Candidate {
  return { prompt: fingerprint(promptIds.join()), tokens: mask.filter(Boolean).length, times, load };
}

async function listed(
  inputs: string[],
  layout: AuditRequest["layout"],
  encoder: Encoder,
  reporter: Reporter,
): Promise<{ found: Map<string, Candidate>; keys: string[]; stored: StoredRun }> {
  const stored = await storeInputs({ inputs, layout }, reporter);
  const found = new Map<string, Candidate>();
  const keys: string[] = [];
  for (let at = 0; at < stored.size; at++) {
    reporter.progress({ stage: "Tokenizing", done: at, total: stored.size, unit: "traces" });
    const encode = async (): Promise<EncodedTrace | null> => (await encoder.encode(stored.traceAt(at))).encoded;
    const encoded = await encode();
    if (!encoded) continue;
    keys[at] = encoded.fingerprint;
    if (!found.has(encoded.fingerprint))
      found.set(
        encoded.fingerprint,
        candidateOf(encoded, 0, async () => (await encode())!),
      );
    found.get(encoded.fingerprint)!.times++;
  }
  return { found, keys, stored };
}

/** Our heads know what they have seen. Of any other, the inputs are taken to be what it was trained on. */
export async function findCandidates(
  request: AuditRequest,
  head: OpenHead,
  encoder: Encoder,
  reporter: Reporter,
): Promise<Candidates> {
  const given = await listed(request.inputs, request.layout, encoder, reporter);
  const heldOut = await listed(request.unseen ?? [], request.unseenLayout ?? request.layout, encoder, reporter);
  const isSeen = (key: string): boolean => head.fit?.visited.has(key) ?? given.found.has(key);
  // By fingerprint, so that the sample does not depend on the order of the files.
  const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);
  const all = [...new Map([...heldOut.found, ...given.found])].sort(byKey);
  let seen = all.filter(([key]) => isSeen(key)).map(([, candidate]) => candidate);
  let share = 1;
  const notes = head.fit
    ? []
    : [
        "The head does not record which traces it was trained on, so the audit assumes that it was exactly those given.",
      ];

  const atHand = sum(seen.map(({ times }) => times));
  if (head.fit && (seen.length < head.fit.visited.size || atHand !== (head.fit.traces ?? atHand))) {
    const visits = head.keptTraces?.();
    if (visits) {
      seen = visits.traces
        .toSorted((a, b) => (a.fingerprint < b.fingerprint ? -1 : 1))
        .map((trace) => candidateOf(trace, trace.times, () => Promise.resolve(trace)));
      share = visits.share;
    } else {
      notes.push(
        `The head was fitted on ${counted(head.fit.traces ?? head.fit.visited.size, "trace")}, and ${atHand} of those given ` +
          "are among them. The audit's direct count covers only these, so it may differ from the head for that reason.",
      );
    }
  }
  const close = (): void => [given, heldOut].forEach(({ stored }) => stored.close());
  const withTokens = (candidates: Candidate[]): Candidate[] => candidates.filter(({ tokens }) => tokens > 0);
  if (withTokens(seen).length === 0) {
    close();
    throw new UserError(`${request.head} has counted none of these traces. Give the rollouts that it was fitted on.`);
  }
  const unseen = all.filter(([key]) => !isSeen(key)).map(([, candidate]) => ({ ...candidate, times: 0 }));
  const { stored, keys } = heldOut.found.size > 0 ? heldOut : given;
  const isUnseen = (trace: number): boolean => keys[trace] !== undefined && !isSeen(keys[trace]);
  return {
    seen: withTokens(seen),
    unseen: withTokens(unseen),
    share,
    heldOut: { run: stored.run, isUnseen },
    notes,
    close,
  };
}
