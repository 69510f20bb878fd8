import { rightRuleAsJson } from "../../runs/outcome/wording";
import type { Plan, PlanRow } from "./plan";
import { FIGURE_KEYS } from "./tally";
import { trainerSettingsOf } from "./trainer-settings";
import { settingsWith } from "./variants";
import { PLAN_SCOPE, summaryOf, warningsOf } from "./wording";

function rowAsJson({ name, variant, groups, affected, winners, clipped, figures }: PlanRow, plan: Plan): object {
  const settings = variant ? settingsWith(plan.settings, variant) : name === "merci" ? plan.settings : null;
  const hasClip = figures.clipped_share !== null;
  return {
    ...{ name, groups, groups_affected: affected },
    ...{ winners: hasClip ? winners : null, clipped: hasClip ? clipped : null },
    ...Object.fromEntries(FIGURE_KEYS.map((key) => [key, figures[key]?.value ?? null])),
    intervals: Object.fromEntries(FIGURE_KEYS.map((key) => [key, figures[key]?.interval ?? null])),
    ...((settings && trainerSettingsOf(settings)) ?? { verl: null, trl: null }),
  };
}

export function planAsJson(plan: Plan): object {
  const { name, groups, prompts, k, rule, rows, farming } = plan;
  return {
    ...{ name, groups, prompts, k, right_from: rightRuleAsJson(rule) },
    summary: [PLAN_SCOPE, ...summaryOf(plan)],
    warnings: warningsOf(plan),
    methods: rows.map((row) => rowAsJson(row, plan)),
    farming,
  };
}
