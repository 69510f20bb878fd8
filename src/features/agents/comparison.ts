import { UserError } from "../../common/errors";
import { both, type Both } from "../compare/pairing";
import { paragraphOf } from "../compare/paragraph";
import { comparisonOf } from "../compare/questions";
import { changedPrompts, describePairing, LIMITS, shownFigures, verdictOn } from "../compare/wording";
import { columnNameOf } from "../export/trace-table";
import { traceReference, type AgentRun } from "./reply";

const PROMPTS_LISTED = 3;

export async function comparisonReply(...runs: Both<AgentRun>): Promise<object> {
  const { comparison } = await comparisonOf({ settings: runs[0].settings }, ...runs);
  const summary = paragraphOf(comparison);
  if (comparison.pairs === 0) throw new UserError(summary.join(" "));
  comparison.cautions.forEach(({ text }) => runs[0].warn(text));
  const changed = changedPrompts(comparison);
  return {
    runs: comparison.labels,
    summary,
    method: [describePairing(comparison, "terminal"), LIMITS],
    columns: ["figure", "meaning", "first", "second", "change", "interval_95", "verdict"],
    rows: shownFigures(comparison).map((figure) => {
      const { key, title, values, difference } = figure;
      return [columnNameOf(key), title, ...values, difference?.value, difference?.interval, verdictOn(figure)];
    }),
    prompts_whose_accuracy_changed: changed.length,
    surest_changes: changed.slice(0, PROMPTS_LISTED).map(({ label, solved, accuracy }) => ({
      rollout_text: label,
      right: solved.map(([right, of]) => `${right} of ${of}`),
      examples: both((side) => traceReference(accuracy!.traces[side], runs[side])),
    })),
  };
}
