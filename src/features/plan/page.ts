import type { Farming } from "../farming/farming";
import type { Page } from "../page";
import { describeSettingsInUse } from "../what-if/what-if";
import { planOf } from "./plan";
import { tableOf, type TableRow } from "./table";
import { trainerSettingsOf, type TrainerSettings } from "./trainer-settings";
import type { Variant } from "./variants";
import {
  describeCoverage,
  mayFilterHelp,
  NO_ADVANTAGES,
  notesOf,
  summaryOf,
  trainerNotesOf,
  warningsOf,
} from "./wording";

const PLAN_QUESTIONS = { plan: planOf };

export interface PlanModel {
  kind: "plan";
  /** The run's key. */
  scrollKey: string;
  name: string;
  coverage: string;
  summary: string[];
  warnings: string[];
  rows: TableRow[];
  notes: string[];
  farming: Farming | null;
  offersFilter: boolean;
  /** Null for a run with no scores. */
  trainer: { settings: TrainerSettings | null; notes: string[] } | null;
  settings: string;
  isWhatIf: boolean;
}

type Message =
  { type: "tryVariant"; variant: Variant } | { type: "resetWhatIf" } | { type: "testFarming" | "tryOffTopicFilter" };

/** What MERCI and its rivals would pay for on one run. */
export const PLAN_PAGE: Page<object, PlanModel, Message, typeof PLAN_QUESTIONS> = {
  title: "Plan",
  runCount: 1,
  questions: PLAN_QUESTIONS,
  firstView: {},
  setsWhatIf: true,
  waitingText: "Working out what each method would pay for…",

  async show({ runs, host, ask, draw, say }) {
    const inUse = host.inUse();
    const { settings, saved } = inUse;
    const plan = await ask("plan", settings, { topic: "plan" });
    if (plan.groups === 0) return say(`${plan.name} ${NO_ADVANTAGES}`);
    const isScored = plan.rows.some(({ name }) => name === "merci");
    draw({
      ...{ kind: "plan", scrollKey: runs[0]!, name: plan.name, coverage: describeCoverage(plan) },
      ...{ summary: summaryOf(plan), warnings: warningsOf(plan), rows: tableOf(plan), notes: notesOf(plan, "editor") },
      farming: plan.farming,
      offersFilter: mayFilterHelp(plan),
      trainer: isScored ? { settings: trainerSettingsOf(settings), notes: trainerNotesOf(plan) } : null,
      settings: describeSettingsInUse(inUse),
      isWhatIf: settings !== saved,
    });
  },

  async receive(message, { host, runs, turnTo }) {
    if (message.type === "testFarming") return host.testFarming?.(runs[0]!).then(() => turnTo({}));
    if (message.type === "tryOffTopicFilter") return host.tryWhatIf({ offTopicFilter: true });
    host.tryWhatIf(message.type === "tryVariant" ? { [message.variant.setting]: message.variant.value } : null);
  },
};
