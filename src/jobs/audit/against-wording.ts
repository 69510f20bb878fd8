import type { Queried } from "../../features/audit/counting";
import { known } from "../../method/statistics";
import type { AuditedTrace, Candidate } from "./candidates";
import type { Measured } from "./measure";

function sequencesOf({ pieces, counted }: AuditedTrace): string[] {
  const own = pieces.filter((_, token) => counted[token]);
  return own.map((piece, token) => `${own[token - 2] ?? ""}\0${own[token - 1] ?? ""}\0${piece}`);
}

/**
 * The reference for a head that counts wording: the same sequences, counted from the text of all the seen traces, with
 * no hash and no capacity. It reads `seen` at once, and gives a way to set the measured `specimens` against it.
 */
export async function countWordingDirectly(
  specimens: readonly AuditedTrace[],
  seen: readonly Candidate[],
): Promise<(traces: Record<"seen" | "unseen", readonly Measured[]>) => Queried[]> {
  const counts = new Map(specimens.flatMap(sequencesOf).map((sequence) => [sequence, 0]));
  for (const candidate of seen) {
    for (const sequence of sequencesOf(await candidate.load())) {
      const count = counts.get(sequence);
      if (count !== undefined) counts.set(sequence, count + candidate.times);
    }
  }
  return (traces) =>
    (["seen", "unseen"] as const).flatMap((exposure) =>
      traces[exposure].map(({ sequence, measurement }) => ({
        exposure,
        u: known(measurement.inverseCounts),
        reference: sequencesOf(sequence).map((one) => 1 / (1 + counts.get(one)!)),
      })),
    );
}
