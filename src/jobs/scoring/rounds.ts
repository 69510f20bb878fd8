import type { Head } from "../../counters/head";
import { openHead } from "../../counters/open";
import type { Reporter } from "../../common/reporter";
import type { Tensor } from "../../tensor/tensor";
import type { Journal } from "../../runs/journal";
import type { IndexedGroup } from "../../runs/trace-index";
import { openBackbone, type Backbone } from "../backbone";
import { backboneNameFor, checkPair } from "../instruments";
import type { ScoreRequest } from "../protocol";
import type { Reading } from "../visiting";
import type { Series, Setup } from "./run-line";

/** Some groups, and the one head that scores them. */
export interface Round extends Pick<Setup, "origin" | "afterStep"> {
  groups: IndexedGroup[];
  head: Setup["head"] & Pick<Head, "load">;
  /** Is given every state of the round, for a head that goes on counting. */
  count?: (states: Tensor, times: number) => Promise<void>;
}

/** Which head scores which groups. All that can be refused is refused before the backbone loads. */
export interface Plan {
  backbone: Backbone;
  rounds(reading: Reading, journal: Journal<Series[]>): AsyncIterable<Round> | Iterable<Round>;
}

export async function withFixedHead(
  request: ScoreRequest & { head: string },
  groups: IndexedGroup[],
  reporter: Reporter,
): Promise<Plan> {
  const head = await openHead(request);
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  return { backbone, rounds: () => [{ groups, head, origin: "rescored" }] };
}
