import { atIntervals } from "../common/reporter";
import { readTrials } from "../features/farming/trials-file";
import { serveDirectly, type ServedRun } from "../features/served-run";
import { partOf, type GroupOutline, type Run } from "../runs/run";
import { selectGroups, type Selection } from "../runs/selection";
import { StoredRun } from "../runs/stored-run";
import type { SummaryRequest } from "../runs/summaries";
import type { ImportOptions } from "../rollouts/import";
import type { Terminal } from "./terminal";

/** Quicker work shows no progress. */
const PROGRESS_INTERVAL_MS = 2000;

export interface Opening {
  layout?: ImportOptions;
  selection?: Selection;
  /** What will be asked for first. */
  wanted?: SummaryRequest | undefined;
}

/** As a served run, it has only the selected groups. */
export interface OpenRun extends ServedRun {
  stored: StoredRun;
  /** The selected groups. */
  run: Run;
  /** The same, as the whole run has them; undefined where there is no selection. */
  chosen: GroupOutline[] | undefined;
}

/** Reads a run to its end, through threads and the cache where it is large, and lends it out. */
export async function withOpenRun<Result>(
  paths: readonly string[],
  { layout, selection: { steps, groups } = {}, wanted }: Opening,
  terminal: Pick<Terminal, "progress" | "clear" | "warn">,
  use: (open: OpenRun) => Promise<Result>,
): Promise<Result> {
  const isPart = Boolean(steps ?? groups);
  // The bundles lie side by side.
  const stored = new StoredRun(
    paths,
    { ...layout, bundles: __dirname, wanted: isPart ? undefined : wanted },
    terminal.warn,
  );
  const ticker = setInterval(
    () => terminal.progress({ stage: "Reading", done: stored.run.size, unit: "traces" }),
    PROGRESS_INTERVAL_MS,
  );
  try {
    await stored.read().finally(() => clearInterval(ticker));
    terminal.clear();
    const chosen = isPart ? selectGroups(stored.run.groups, { steps, groups }) : undefined;
    const run = chosen ? partOf(stored.run, chosen) : stored.run;
    const progress = atIntervals(PROGRESS_INTERVAL_MS, "Analysing", (done) => terminal.progress(done));
    const summarise = (more: SummaryRequest): Promise<void> =>
      stored.summarise(more, { progress, groups: chosen }).finally(() => terminal.clear());
    return await use({ ...serveDirectly(run, summarise), trials: () => readTrials(paths[0]!), stored, run, chosen });
  } finally {
    stored.close();
  }
}
