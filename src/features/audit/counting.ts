import { extent, median } from "d3-array";
import { known, largestOf, mean, meanOfKnown } from "../../method/statistics";
import { areaUnderCurve, rankCorrelation } from "../trace/ranks";
import type { CountingAudit, Exposure } from "./report";

/** Well above the coin noise in the mean u of a trace of 50 tokens. */
const CLEARLY_APART = 1.25;
/** Keeps the factor finite for a head that gives 0. */
const SMALLEST_U = 1e-12;

/** The head's u and the reference's, for the same tokens of one trace. */
export interface Queried {
  exposure: Exposure;
  u: number[];
  reference: number[];
}

type Point = CountingAudit["points"][number];

function concordanceOf(points: readonly Point[]): Pick<CountingAudit, "concordance" | "pairs"> {
  const agreements = points.flatMap((rarer) =>
    points
      .filter(({ reference }) => rarer.reference > CLEARLY_APART * reference)
      .map(({ u }) => (1 + Math.sign(rarer.u - u)) / 2),
  );
  return { concordance: meanOfKnown(agreements), pairs: agreements.length };
}

/** A squeezed scale is right somewhere in the middle, so each third of the reference's range is judged apart. */
function scaleErrorOf(points: readonly Point[]): number | null {
  const [low = 0, high = 0] = extent(points, ({ reference }) => Math.log(reference));
  const thirdOf = ({ reference }: Point): number =>
    Math.min(2, Math.floor((3 * (Math.log(reference) - low)) / (high - low)) || 0);
  const errors = [0, 1, 2].map((third) =>
    median(
      points.filter((point) => thirdOf(point) === third),
      ({ u, reference }) => Math.abs(Math.log(Math.max(u, SMALLEST_U) / reference)),
    ),
  );
  return points.length > 0 ? Math.exp(largestOf(known(errors))) : null;
}

export function auditCounting(traces: readonly Queried[]): CountingAudit {
  const points = traces.map(({ u, reference, exposure }) => ({ u: mean(u), reference: mean(reference), exposure }));
  const seen = points.filter(({ exposure }) => exposure === "seen").map(({ u }) => u);
  const unseen = points.filter(({ exposure }) => exposure !== "seen").map(({ u }) => u);
  return {
    rank_correlation: rankCorrelation(
      points.map(({ u }) => u),
      points.map(({ reference }) => reference),
    ),
    token_rank_correlation: rankCorrelation(
      traces.flatMap(({ u }) => u),
      traces.flatMap(({ reference }) => reference),
    ),
    ...concordanceOf(points),
    scale_error: scaleErrorOf(points),
    seen_u: median(seen) ?? null,
    unseen_u: median(unseen) ?? null,
    auc: areaUnderCurve(unseen, seen),
    points,
  };
}
