import { shuffler } from "d3-array";
import { seededRandom } from "../src/common/random";
import { eventsOf } from "../src/features/overview/events/story";
import { numberedSteps, overviewOf, type Overview } from "../src/features/overview/overview";
import type { Run } from "../src/runs/run";

/** How many shuffles of a run's steps show a problem. Shuffling leaves no change to find, so each is a false alarm. */
export function falseAlarms(run: Run, overview: Overview, shuffles: number): number {
  const steps = numberedSteps(overview);
  return Array.from({ length: shuffles }, (_, seed) => {
    const shuffled = shuffler(seededRandom("steps", seed))([...steps]);
    const stepFor = new Map(steps.map((step, at) => [step, shuffled[at]!]));
    const groups = overview.groups.map((one) => ({
      ...one,
      group: { ...one.group, step: stepFor.get(one.group.step!) ?? null },
    }));
    return eventsOf(overviewOf(run, groups, overview.rightRule)).some(({ isProblem }) => isProblem);
  }).filter(Boolean).length;
}
