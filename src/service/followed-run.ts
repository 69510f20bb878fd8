import { Cancelled } from "../common/errors";
import { pauses } from "../common/pauses";
import { readTrials } from "../features/farming/trials-file";
import type { ServedRun } from "../features/served-run";
import type { Follower } from "./follower";
import type { LiveOverview } from "./live-overview";
import type { Run } from "../runs/run";
import type { StoredRun, Summarising } from "../runs/stored-run";

/** A run in the service's thread, as one question sees it. */
export interface FollowedRun extends ServedRun {
  follower: Follower;
  stored: StoredRun;
}

/** Walks take turns, so that a hundred of them cannot keep a quick question waiting. */
let turn: Promise<unknown> = Promise.resolve();

export function serveFollowed(follower: Follower, overviews: LiveOverview, work: Summarising): FollowedRun {
  const whole = (): Promise<Run> => follower.whole.then(() => follower.stored.run);
  return {
    ...{ follower, whole },
    // The first pass may end with another store than it began with.
    get stored() {
      return follower.stored;
    },
    overview: (settings) => overviews.whole(settings),
    overviewOfPart: (settings, view) => overviews.page(settings, view),
    tracesOf: (group) => follower.stored.run.load(group, { inPassing: true }).traces,
    trials: () => readTrials(follower.source.paths[0]!),
    async summarise(wanted) {
      await whole();
      await follower.stored.summarise(wanted, work);
      return follower.stored.run;
    },
    async walk(visit, groups) {
      if (!groups) await whole();
      const walking = turn.then(async () => {
        const [{ run }, pause] = [follower.stored, pauses()];
        const indices = groups ?? [...run.groups.keys()];
        for (const [done, index] of indices.entries()) {
          await pause();
          if (work.signal?.aborted) throw new Cancelled();
          work.progress?.(() => ({ done, total: indices.length }));
          visit(run, run.groups[index]!);
        }
        return run;
      });
      turn = walking.catch(() => {});
      return walking;
    },
  };
}
