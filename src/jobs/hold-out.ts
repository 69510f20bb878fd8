import { shuffler } from "d3-array";
import { UserError } from "../common/errors";
import { writeAtomically } from "../common/files";
import { seededRandom } from "../common/random";
import type { Reporter } from "../common/reporter";
import { digestRun, judgedGroups } from "../features/compare/digest";
import { both, pairGroups, type Both } from "../features/compare/pairing";
import { NO_PAIRS } from "../features/compare/wording";
import { resolveSettings } from "../method/settings";
import type { Run } from "../runs/run";
import { withRun } from "../runs/stored-run";
import { RUN_FORMAT_VERSION } from "../rollouts/merci-info";
import { jsonLines, type Trace } from "../rollouts/trace";
import type { ReadsTraces } from "./protocol";

type Files = Both<Record<"fit" | "rest" | "unscored", string>>;

function heldOut({ merci: { sampling, prompt } = {}, ...trace }: Trace, unscored: string): Trace {
  return {
    ...trace,
    tokens: null,
    inverse_counts: null,
    merci: { version: RUN_FORMAT_VERSION, sampling, prompt, held_out: true, unscored },
  };
}

async function split(runs: Both<Run>, files: Files): Promise<void> {
  const settings = resolveSettings();
  const { pairs } = pairGroups(
    both((side) => judgedGroups(digestRun(runs[side], settings))),
    null,
  );
  if (pairs.length === 0) throw new UserError(NO_PAIRS);
  const shares = pairs.map(({ sides }) => Math.floor(Math.min(...sides.map(({ traces }) => traces.length)) / 2));
  if (!shares.some(Boolean)) {
    throw new UserError(
      "Each group has only one trace, so none can be held out to fit a head on. Use a head that was fitted on other rollouts.",
    );
  }
  function* traces(side: 0 | 1, toFit: boolean): Generator<Trace> {
    for (const [at, { sides }] of pairs.entries()) {
      const group = runs[side].load(runs[side].groups[sides[side].index]!);
      // A file may list a group's traces in the order of their rewards or lengths, so the share is drawn.
      const random = seededRandom("held out", at, side);
      const order = shuffler(random)(group.traces.map((_, place) => place));
      for (const [place, { trace }] of group.traces.entries()) {
        if (order[place]! < shares[at]! === toFit) yield trace;
      }
    }
  }
  function* unscored(side: 0 | 1): Generator<Trace> {
    for (const trace of traces(side, true)) yield heldOut(trace, "the comparison's head was fitted on it");
    const paired = new Set(pairs.map(({ sides }) => sides[side].index));
    for (const group of runs[side].groups.filter(({ index }) => !paired.has(index))) {
      for (const { trace } of runs[side].load(group).traces)
        yield heldOut(trace, "the other run has no group to compare it with");
    }
  }
  for (const side of [0, 1] as const) {
    await writeAtomically(files[side].unscored, jsonLines(unscored(side)));
    await writeAtomically(files[side].fit, jsonLines(traces(side, true)));
    await writeAtomically(files[side].rest, jsonLines(traces(side, false)));
  }
}

/** Holds out equally many traces of each paired group of two runs, for a head to count, and writes the rest apart. */
export async function writeHeldOut([a, b]: Both<ReadsTraces>, files: Files, reporter: Reporter): Promise<void> {
  reporter.progress({ stage: "Holding out a share of each group" });
  await withRun(a.inputs, a.layout ?? {}, reporter.warn, (first) =>
    withRun(b.inputs, b.layout ?? {}, reporter.warn, (second) => split([first, second], files)),
  );
}
