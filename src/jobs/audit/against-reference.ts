import { range } from "d3-array";
import { fitDirections, loadReferenceCount } from "../../counters/reference-count";
import type { Queried } from "../../features/audit/counting";
import type { Exposure } from "../../features/audit/report";
import { known } from "../../method/statistics";
import { statesWhere } from "../../model/state-source";
import { joinRows, takeRows, type Tensor } from "../../model/tensor/tensor";
import type { Candidates } from "./candidates";
import type { Measured } from "./measure";
import { weightsFor } from "./sample";

const QUERIES_PER_TRACE = 256;

/** The reference has a whitening of its own, so that it owes nothing to the head that it judges. */
export async function againstReference(
  traces: Record<Exposure, readonly Measured[]>,
  candidates: Candidates,
  width: number,
): Promise<Queried[]> {
  const statesOf = ({ sequence, chunks }: Measured): Tensor =>
    joinRows(statesWhere({ chunks }, sequence.counted).chunks);
  const visits = traces.seen.map(statesOf);
  const directions = await fitDirections(visits, width);
  const reference = await loadReferenceCount(await directions.run(joinRows(visits)));
  const drawn = traces.seen.map(({ sequence }) => sequence.candidate);

  const queried: Queried[] = [];
  for (const exposure of ["seen", "unseen", "stand-in"] as const) {
    for (const trace of traces[exposure]) {
      const counts = known(trace.measurement.inverseCounts);
      const rows = range(0, counts.length, Math.ceil(counts.length / QUERIES_PER_TRACE));
      const weights = weightsFor(trace.sequence.candidate, drawn, candidates).flatMap((weight, place) =>
        new Array<number>(visits[place]!.dims[0]!).fill(weight),
      );
      const queries = await directions.run(takeRows(statesOf(trace), rows));
      queried.push({
        exposure,
        u: rows.map((row) => counts[row]!),
        reference: await reference.inverseCounts(queries, Float32Array.from(weights)),
      });
    }
  }
  await Promise.all([directions.release(), reference.release()]);
  return queried;
}
