import { max } from "d3-array";
import { fingerprint } from "../../common/digest";
import type { Content } from "../../common/files";
import { seededRandom } from "../../common/random";
import { excerpt } from "../../common/text";
import { known } from "../../method/statistics";
import { bytesOf, type Tensor } from "../../model/tensor/tensor";
import type { Condenser, CountedStates, Visit } from "../counter";
import type { Stage, Tally } from "../tally";
import type { FitRecord, Head } from "../head";
import type { Site } from "../site";
import { fading, visitsIn, type Count } from "./count";
import { kernelHead } from "./counter";
import { excerptsOf } from "./excerpts";
import { encodeCount, projectionFingerprint } from "./head-file";
import { overlapsOf } from "./kernel";
import { toBytes } from "./points";
import { dimensionsOf, Projector } from "../views";
import { radiusAt } from "./resolution";
import { Store, withMasses } from "./store";
import { thinned } from "./thinning";

/** Thinning passes over all the stored visits, so it waits until there are this many times too many. */
const OVERFILL = 4 / 3;
const QUESTION_CHARACTERS = 160;
const CONDENSED_SCALE = 32_767;

type Record = Omit<FitRecord, "visitWeight">;

export function withinCapacity(count: Count): Count {
  const { stored, views, capacity, seed, thinnings } = count;
  if (stored.masses.length <= capacity) return count;
  const random = seededRandom("thinning", seed, thinnings, count.batches.at(-1)!.id);
  return { ...count, stored: thinned(stored, views.map(dimensionsOf), capacity, random), thinnings: thinnings + 1 };
}

/** The count at a later step. */
export function fadedTo(count: Count, step: number | null): Count {
  const left = fading(count, count.step, step);
  if (left === 1) return { ...count, step };
  const masses = count.stored.masses.map((mass) => mass * left);
  return { ...count, step, stored: withMasses(count.stored, count.views.map(dimensionsOf), masses) };
}

export class KernelTally implements Tally {
  private rest!: Omit<Count, "stored">;
  private store!: Store;

  constructor(
    count: Count,
    private readonly projector: Projector,
  ) {
    this.count = count;
  }

  static async open(count: Count, site?: Site): Promise<KernelTally> {
    return new KernelTally(count, await Projector.open(count.views, site));
  }

  private get count(): Count {
    return { ...this.rest, stored: this.store.stored };
  }

  private set count({ stored, ...rest }: Count) {
    [this.rest, this.store] = [rest, new Store(stored, rest.views.map(dimensionsOf))];
  }

  get visits(): number {
    return visitsIn(this.rest);
  }

  get condenser(): Condenser {
    const widths = this.rest.views.map(dimensionsOf);
    return {
      fingerprint: projectionFingerprint(this.rest),
      condense: async (states) =>
        (await this.pointsOf(states))
          .map(({ data }) =>
            Buffer.from(bytesOf(new Int16Array(data.map((value) => Math.round(value * CONDENSED_SCALE))))).toString(
              "base64",
            ),
          )
          .join(),
      expand: (condensed) => ({
        chunks: [],
        condensed: condensed.split(",").map((text, view) => {
          const values = new Int16Array(new Uint8Array(Buffer.from(text, "base64")).buffer);
          const data = new Float32Array(values).map((value) => value / CONDENSED_SCALE);
          return { data, dims: [data.length / widths[view]!, widths[view]!] };
        }),
      }),
    };
  }

  private async pointsOf(states: CountedStates): Promise<Tensor[]> {
    return known(await this.projector.pointsOf(states));
  }

  /** Traces with no step are one step later than all before them. */
  beginSteps(steps: readonly (number | null)[]): void {
    const { step: last, batches } = this.rest;
    const step = max(known([last, ...steps.map((one) => one ?? (last ?? 0) + 1)])) ?? null;
    const batch = { id: fingerprint(...batches.map(({ id }) => id), String(step)), visits: 0, traces: 0 };
    this.count = { ...fadedTo(this.count, step), batches: [...batches, batch] };
  }

  async add({ trace, question, turn, states }: Visit): Promise<void> {
    const { views, resolution, seed, batches, capacity } = this.rest;
    const { fingerprint: own, place, group, step, times } = trace;
    const points = await this.pointsOf(states);
    const tokens = points[0]!.dims[0]!;
    const { id, visits, traces } = batches.at(-1)!;
    const batch = { id: fingerprint(id, own, String(times)), visits: visits + times * tokens, traces: traces + times };
    this.rest = { ...this.rest, batches: batches.with(-1, batch) };
    const left = fading(this.rest, step ?? null, this.rest.step);
    if (tokens === 0 || Math.fround(left) === 0) return;

    const rows = {
      points: points.map((one) => toBytes(one).data),
      overlaps: points.map((one, view) => overlapsOf(one, radiusAt(views[view]!, resolution))),
      excerpts: excerptsOf(trace.pieces, trace.counted),
    };
    const record = {
      fingerprint: own,
      place,
      group,
      step,
      times,
      prompt: excerpt(question.slice(0, 2 * QUESTION_CHARACTERS), QUESTION_CHARACTERS),
      batch: batches.length - 1,
    };
    // A group's traces take turns, so that each half has as many of each prompt.
    const first = turn + Number(seededRandom("half", seed, group, step ?? "")() < 0.5);
    for (const [copy, mass] of [Math.ceil(times / 2), Math.floor(times / 2)].entries()) {
      if (mass === 0) continue;
      this.store.append({
        ...rows,
        masses: new Float32Array(tokens).fill(mass * left),
        halves: new Uint8Array(tokens).fill((first + copy) % 2),
        // The second copy belongs to the trace that the first one added.
        owners: new Int32Array(tokens).fill(-copy),
        traces: copy === 0 ? [record] : [],
      });
    }
    if (this.store.size > OVERFILL * capacity) this.count = withinCapacity(this.count);
  }

  head(record: Record, stage?: Stage): Promise<Head> {
    const count = withinCapacity(this.count);
    const { batches, step, thinnings, stages } = count;
    const met = stage && { ...stage, batches: batches.length, step, thinnings };
    this.count = { ...count, stages: known([...stages.filter((one) => one.fingerprint !== met?.fingerprint), met]) };
    const fit = { ...record, visitWeight: 1 };
    return Promise.resolve({ ...kernelHead(count, fit, met), fit });
  }

  finish(record: Record): Content {
    return encodeCount(withinCapacity(this.count), record);
  }

  progress(owner: string, record: Record): Promise<Content> {
    return Promise.resolve(encodeCount(this.count, record, owner));
  }

  release(): Promise<void> {
    return this.projector.release();
  }
}
