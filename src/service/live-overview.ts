import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { fingerprint } from "../common/digest";
import { Cancelled } from "../common/errors";
import { counted } from "../common/text";
import type { Settings } from "../method/settings";
import type { TracesOf } from "../features/overview/events/examples";
import { groupSummaries, settle } from "../features/overview/group-summary";
import { overviewOf, type Overview } from "../features/overview/overview";
import { rightRuleOf } from "../runs/outcome/decide";
import type { Run } from "../runs/run";
import { readEntry, writeEntry } from "../runs/scan/cache";
import type { StoredRun } from "../runs/stored-run";
import { FIRST_VIEW, overviewPage, type OverviewPage, type OverviewView } from "../features/overview/overview-page";
import type { Follower } from "./follower";

/** Once the run is read, the rest may be in the cache, and is worth a longer wait. */
const WAIT_MS = { reading: 300, read: 1500 };

/** The overview of as much of a run as has been summed up. The rest is worked out in the background. */
export class LiveOverview {
  private work: { key: string; done: Promise<void>; cancel: AbortController } | undefined;
  private last: { key: string; run: Run; overview: Overview } | undefined;

  constructor(private readonly follower: Follower) {}

  async page(settings: Settings, view: OverviewView): Promise<OverviewPage> {
    const { stored, validation } = this.follower;
    const page = await this.pageOfTraining(settings, view);
    return { ...page, validation: stored.hasValidation ? await validation.curves(settings) : null };
  }

  /** The page that a run opens on is cached too, so it shows while the groups' summaries are still being loaded. */
  private async pageOfTraining(settings: Settings, view: OverviewView): Promise<OverviewPage> {
    const entryFor = ({ cacheKey, run }: StoredRun): string | null =>
      cacheKey && isDeepStrictEqual(view, FIRST_VIEW)
        ? `${cacheKey}.page.${fingerprint(JSON.stringify([run.name, run.size, settings]))}`
        : null;
    const known = entryFor(this.follower.stored);
    const cached = known && readEntry<{ type: "end"; page: OverviewPage }>(known);
    if (cached) return cached[0]!.page;
    const { overview, progress } = await this.soFar(settings);
    const tracesOf: TracesOf = (group) => this.follower.stored.run.load(group, { inPassing: true }).traces;
    const [page, entry] = [overviewPage(overview, view, tracesOf, progress), entryFor(this.follower.stored)];
    if (entry && progress === "") writeEntry(entry, [{ type: "end", page }]);
    return page;
  }

  /** `progress` is "" once it is of the whole run. */
  private async soFar(settings: Settings): Promise<{ overview: Overview; progress: string }> {
    await Promise.race([
      this.workOn(settings),
      delay(this.follower.stored.run.isBeingRead ? WAIT_MS.reading : WAIT_MS.read),
    ]);
    const { run } = this.follower.stored;
    const overview = this.overviewOf(run, settings);
    const { length } = overview.groups;
    if (run.isBeingRead) return { overview, progress: `Reading the run: ${counted(run.size, "trace")} so far` };
    return {
      overview,
      progress:
        length < run.groups.length
          ? `Working through the run: ${length.toLocaleString("en")} of ${counted(run.groups.length, "group")}`
          : "",
    };
  }

  async whole(settings: Settings): Promise<Overview> {
    await this.follower.whole;
    for (;;) {
      await this.workOn(settings);
      const { run } = this.follower.stored;
      const overview = this.overviewOf(run, settings);
      if (overview.groups.length === run.groups.length) return overview;
    }
  }

  private overviewOf(run: Run, settings: Settings): Overview {
    const key = JSON.stringify(settings);
    const { last } = this;
    if (last?.run === run && last.key === key && last.overview.groups.length === run.groups.length)
      return last.overview;
    const rule = rightRuleOf(run, settings);
    const groups = run.groups.flatMap((group) => {
      const summary = groupSummaries.peek(group, settings);
      return summary ? { group, summary: settle(summary, rule) } : [];
    });
    return (this.last = { key, run, overview: overviewOf(run, groups, rule) }).overview;
  }

  /** Work for other settings is given up. */
  private workOn(settings: Settings): Promise<void> {
    const key = JSON.stringify(settings);
    if (this.work?.key === key) return this.work.done;
    this.work?.cancel.abort();
    const cancel = new AbortController();
    const done = this.follower.stored.summarise({ summaries: groupSummaries, settings }, { signal: cancel.signal });
    const work = (this.work = { key, done, cancel });
    const forget = (): void => void (this.work === work && (this.work = undefined));
    // A failure is kept, so that whoever asks next hears of it.
    done.then(forget, (error) => error instanceof Cancelled && forget());
    return done;
  }

  close(): void {
    this.work?.cancel.abort();
  }
}
