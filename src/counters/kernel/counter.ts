import { range } from "d3-array";
import { known, sum } from "../../method/statistics";
import { rowsFrom } from "../../model/tensor/tensor";
import type { Counter } from "../counter";
import type { FitRecord, Head } from "../head";
import type { Site } from "../site";
import { fading, type Count, type StoredStage } from "./count";
import { Kernel } from "./kernel";
import { dimensionsOf, Projector, type Points } from "../views";
import { radiusAt } from "./resolution";
import { sourcesOf, type Sight } from "./sources";
import { FADED_AWAY, leavingOut, weightsOf } from "./weights";

export const RECIPE = "kernel";

async function loadCounter(count: Count, stage: StoredStage | undefined, site?: Site): Promise<Counter> {
  const { views, stored, resolution } = count;
  const projector = await Projector.open(views, site);
  const pointsIn = views.map((view, at) => ({
    data: stored.points[at]!,
    dims: [stored.masses.length, dimensionsOf(view)],
  }));
  const kernels = views.map((view, at) => new Kernel(pointsIn[at]!, radiusAt(view, resolution), site));
  const all = weightsOf(count, stage);
  const weightsFor = stage?.leavesOut ? leavingOut(count, stage, all) : () => all;

  function sightsOf(points: Points, fingerprint: string): Sight[] {
    const weights = weightsFor(fingerprint);
    return known(
      points.map(
        (queries, at) => queries && { queries, kernel: kernels[at]!, points: pointsIn[at]!, weights: weights[at]! },
      ),
    );
  }
  return {
    async measure(states, { fingerprint, from = 0 }) {
      const sights = sightsOf(await projector.pointsOf(states), fingerprint);
      const counts: Float64Array[] = [];
      for (const { kernel, queries, weights } of sights)
        counts.push(await kernel.counts(rowsFrom(queries, from), weights));
      const column = (token: number, at: number): number => sum(counts.map((inView) => inView[2 * token + at]!));
      const tokens = range(counts[0]!.length / 2);
      return {
        u: tokens.map((token) => 1 / (1 + column(token, 0) / sights.length)),
        firstHalf: tokens.map((token) => (1 + Math.max(-1, Math.min(1, column(token, 1) / column(token, 0) || 0))) / 2),
      };
    },
    ...(count.hasText && {
      sources: async (states, ranges, fingerprint) =>
        sourcesOf(count, sightsOf(await projector.pointsOf(states), fingerprint), ranges),
    }),
    release: async () => void (await Promise.all([projector, ...kernels].map((part) => part.release()))),
  };
}

function whyInexact(count: Count, stage: StoredStage): string | undefined {
  if (stage.thinnings < count.thinnings)
    return "the head has since replaced some of the visits that this step was counted against";
  return fading(count, stage.step, count.step) < FADED_AWAY
    ? "the visits that this step was counted against have since faded from the head"
    : undefined;
}

export function kernelHead(count: Count, fit: FitRecord, stage?: StoredStage): Head {
  const { views, resolution, halfLife, stages } = count;
  return {
    width: views[0]!.first.mean.dims[0]!,
    coins: 0,
    offset: 1,
    // Its own trace is never in a stage's count.
    fit: stage ? { ...fit, visited: new Set() } : fit,
    readsMiddle: views.some(({ layer }) => layer === "middle"),
    details: {
      recipe: RECIPE,
      resolution,
      half_life: halfLife ?? undefined,
      thinned: count.thinnings > 0 || undefined,
      leaves_out: stage?.leavesOut || undefined,
    },
    inexact: stage && whyInexact(count, stage),
    load: (site) => loadCounter(count, stage, site),
    atStage(fingerprint) {
      const found = stages.find((one) => one.fingerprint === fingerprint);
      return found && kernelHead(count, fit, found);
    },
  };
}
