import { fingerprint } from "../../common/digest";
import type { Content } from "../../common/files";
import type { Reporter } from "../../common/reporter";
import type { CountedStates, Visit } from "../../counters/counter";
import type { Site } from "../../counters/site";
import type { Head } from "../../counters/head";
import { openHead } from "../../counters/open";
import type { Journal } from "../../runs/journal";
import type { GroupOutline } from "../../runs/run";
import { openBackbone, type Backbone } from "../backbone";
import type { EncodedTrace } from "../encode";
import { backboneNameFor, checkPair } from "../head-and-backbone";
import type { Outputs } from "../outputs";
import type { ScoreRequest, Steering } from "../protocol";
import type { VisitInputs } from "../read-visits";
import type { PolicyMeasure } from "./policy";
import type { Setup } from "./run-line";

export interface Scoring extends VisitInputs {
  backbone: Backbone;
  journal: Journal;
  policy: PolicyMeasure | null;
  steering: Steering;
  site: Site;
}

/** Some groups, and the one head that scores them. */
export interface Round extends Pick<Setup, "origin" | "afterStep"> {
  groups: GroupOutline[];
  head: Setup["head"] & Pick<Head, "load">;
  /** Is given every visit of the round, for a head that goes on counting. */
  count?: (visit: Visit) => Promise<void>;
  /** For traces that the backbone has read already. Null where their states were not finite. */
  statesOf?: (trace: EncodedTrace) => CountedStates | null;
}

/** Which head scores which groups. All that can be refused is refused before the backbone loads. */
export interface Plan {
  backbone: Backbone;
  rounds(scoring: Scoring): AsyncIterable<Round> | Iterable<Round>;
  /** The files to write with the run, by their paths. It is given the fingerprint of each scored trace. */
  finish?(scored: readonly string[]): Promise<[path: string, content: Content][]>;
}

/** How the journal's keys begin for what a head, or its condenser, makes of traces. */
export function keysOf(kind: string, head: string, { backbone, stateSource }: Scoring): string {
  return [kind, backbone.identity.fingerprint, head, stateSource.device, stateSource.precision, ""].join(":");
}

/** A token's count may depend on which tokens before it are counted. */
export function keyOfTrace({ fingerprint: ids, counted }: Pick<EncodedTrace, "fingerprint" | "counted">): string {
  return counted.includes(false) ? `${ids}:${fingerprint(counted.map(Number).join(""))}` : ids;
}

export async function withFixedHead(
  request: ScoreRequest & { head: string },
  groups: GroupOutline[],
  outputs: Outputs,
  reporter: Reporter,
): Promise<Plan> {
  const head = await openHead(request);
  outputs.spareHead(head);
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  return { backbone, rounds: () => [{ groups, head, origin: "rescored" }] };
}
