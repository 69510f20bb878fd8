import { UserError } from "../../common/errors";
import { describeSettings } from "../../runs/labels";
import { planOf } from "../plan/plan";
import { HEADINGS, tableOf } from "../plan/table";
import { FIGURE_KEYS } from "../plan/tally";
import { trainerSettingsOf } from "../plan/trainer-settings";
import {
  describeCoverage,
  NO_ADVANTAGES,
  notesOf,
  PLAN_SCOPE,
  summaryOf,
  trainerNotesOf,
  warningsOf,
} from "../plan/wording";
import type { AgentRun } from "./reply";

export async function planReply(open: AgentRun): Promise<object> {
  const plan = await planOf(open.settings, open);
  if (plan.groups === 0) throw new UserError(`${plan.name} ${NO_ADVANTAGES}`);
  warningsOf(plan).forEach(open.warn);
  const table = tableOf(plan);
  return {
    run: `${plan.name}: ${describeCoverage(plan)}`,
    settings: describeSettings(plan.settings),
    summary: [PLAN_SCOPE, ...summaryOf(plan)],
    meanings: Object.fromEntries(FIGURE_KEYS.map((key, at) => [key, HEADINGS[at + 1]![1]])),
    columns: ["method", "meaning", ...FIGURE_KEYS],
    cells: "Each is a value, followed by the ends of its 95% interval.",
    rows: table.map(({ name, title, meaning, variant }, at) => [
      name,
      variant ? title : meaning,
      ...FIGURE_KEYS.map((key) => plan.rows[at]!.figures[key]).map(
        (one) => one && [one.value, ...(one.interval ?? [])],
      ),
    ]),
    notes: notesOf(plan, "terminal"),
    ...(table.some(({ name }) => name === "merci") && {
      to_train_with_merci: { ...trainerSettingsOf(plan.settings), notes: trainerNotesOf(plan) },
    }),
  };
}
