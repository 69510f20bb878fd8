import { compareRuns, type CompareOptions } from "./comparison";
import { digestRun, digests } from "./digest";
import { both, type Both } from "./pairing";
import type { Settings } from "../../method/settings";
import type { Run } from "../../runs/run";
import type { ComparedRuns } from "../export/report-data";
import { phraseChanges, slotFor } from "../phrases/phrase-changes";
import type { ServedRun } from "../served-run";

/** The answer has the changed phrases only if they are known already. */
export async function comparisonOf(
  { settings, ...options }: CompareOptions & { settings: Settings },
  first: ServedRun,
  second: ServedRun,
): Promise<ComparedRuns> {
  const wanted = { summaries: digests, settings };
  const runs: Both<Run> = [await first.summarise(wanted), await second.summarise(wanted)];
  const comparison = compareRuns(
    both((side) => digestRun(runs[side], settings)),
    options,
  );
  return { comparison, changes: slotFor(comparison.phraseSample, runs).changes };
}

export const COMPARISON_QUESTIONS = { comparison: comparisonOf, comparedPhrases: phraseChanges };
