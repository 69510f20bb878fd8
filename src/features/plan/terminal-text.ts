import { aligned, indented, paragraphs } from "../../common/columns";
import { describeSettings } from "../../runs/labels";
import { FARMING_ANSWERS, FARMING_QUESTION, farmingAsText } from "../farming/wording";
import type { Plan } from "./plan";
import { HEADINGS, tableOf } from "./table";
import { trainerSettingsOf } from "./trainer-settings";
import {
  describeCoverage,
  FARMING_UNTESTED,
  mayFilterHelp,
  notesOf,
  PLAN_SCOPE,
  summaryOf,
  trainerNotesOf,
} from "./wording";

/** A row's intervals stand on a line of their own, so that the table fits a terminal. */
function tableAsText(plan: Plan): string[] {
  const lines = tableOf(plan).flatMap(({ title, cells }) => {
    const intervals = cells.map(([, interval]) => interval);
    return [[title, ...cells.map(([value]) => value)], ...(intervals.some(Boolean) ? [["", ...intervals]] : [])];
  });
  return aligned([HEADINGS.map(([title]) => title), ...lines]);
}

function farmingLines(plan: Plan): string[] {
  const { farming } = plan;
  const remedy = mayFilterHelp(plan) ? ["  To see what a filter stops, pass --off-topic-filter, without --farm."] : [];
  if (farming)
    return [`${FARMING_QUESTION} ${FARMING_ANSWERS[farming.farmable]}`, ...farmingAsText(farming), ...remedy];
  return [`${FARMING_QUESTION} Not tested`, ...indented([`${FARMING_UNTESTED} To run it, add --farm.`])];
}

function trainerAsText(plan: Plan): string[] {
  const pasted = trainerSettingsOf(plan.settings);
  return [
    "To train with MERCI as set (for another row, pass its --gamma, --alpha, --top or --bonus-for)",
    ...indented([...(pasted ? [`verl: ${pasted.verl}`, `TRL:  ${pasted.trl}`] : []), ...trainerNotesOf(plan)]),
  ];
}

export function planAsText(plan: Plan): string {
  return paragraphs([
    [`${plan.name}: ${describeCoverage(plan)}`, describeSettings(plan.settings), PLAN_SCOPE],
    summaryOf(plan),
    tableAsText(plan),
    indented(HEADINGS.slice(1).map(([title, meaning]) => `${title}: ${meaning}`)),
    notesOf(plan, "terminal"),
    ...(plan.rows.some(({ name }) => name === "merci") ? [farmingLines(plan), trainerAsText(plan)] : []),
  ]);
}
