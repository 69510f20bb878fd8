import type { Command } from "commander";
import { UserError } from "../common/errors";
import { planAsJson } from "../features/plan/json";
import { plannedGroups } from "../features/plan/payouts";
import { planOf } from "../features/plan/plan";
import { planAsText } from "../features/plan/terminal-text";
import { NO_ADVANTAGES, warningsOf } from "../features/plan/wording";
import type { ScorerChoice } from "../jobs/protocol";
import type { SettingOverrides } from "../method/settings";
import type { Selection } from "../runs/selection";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { runningBackbone } from "./backbone-flags";
import { withOpenRun } from "./open-run";
import { finishInTerminal } from "./run-job";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

type Flags = SettingOverrides & LayoutFlags & Selection & Partial<ScorerChoice> & { json?: boolean; farm?: boolean };

async function printPlan(paths: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  const layout = layoutOf(flags);
  if (!flags.farm && (flags.head ?? flags.model) !== undefined)
    throw new UserError("--head and --model go with --farm. The plan itself uses the scores that the run has.");
  if (flags.farm && !(await finishInTerminal("farm", { ...flags, inputs: paths, layout, settings }, terminal))) return;
  const opening = { layout, selection: flags, wanted: { summaries: plannedGroups, settings } };
  const plan = await withOpenRun(paths, opening, terminal, (open) => planOf(settings, open));
  if (plan.groups === 0) throw new UserError(`${plan.name} ${NO_ADVANTAGES}`);
  warningsOf(plan).forEach(terminal.warn);
  await print(flags.json ? JSON.stringify(planAsJson(plan)) : planAsText(plan));
}

export function addPlanCommand(program: Command, terminal: Terminal): void {
  const command = readingTraces(program.command("plan"))
    .description("show what MERCI, other settings and other methods would pay for on a run")
    .option("--farm", "first run the farming test, which needs the backbone, and save it beside the run")
    .option("--head <HEAD>", "with --farm: the head that scored the run (default: the one beside it)")
    .option("--model <M>", "with --farm: the backbone (default: the one that the head records)")
    .option("--json", "print one JSON object");
  withSettings(selectingGroups(runningBackbone(command))).action((paths: string[], flags: Flags) =>
    printPlan(paths, flags, terminal),
  );
}
