import { counted } from "../../common/text";
import { known, sum } from "../../method/statistics";
import type { ApproachCourse, PromptHistory } from "./prompt-history";

export function describeApproach({ appearedAt, vanishedAt }: ApproachCourse): string {
  return known([
    appearedAt === null ? null : `appeared at step ${appearedAt}`,
    vanishedAt === null ? null : `disappeared at step ${vanishedAt}`,
  ]).join(", ");
}

export function describeGrouping({ grouped, approaches, groups }: PromptHistory): string {
  if (grouped === 0)
    return "The text of this prompt's traces is not in this report, so they are not sorted into approaches.";
  const rest = grouped - sum(approaches.map(({ traces }) => traces));
  const which =
    grouped < sum(groups.map(({ size }) => size)) ? `A sample of ${counted(grouped, "trace")} is` : "Traces are";
  return `${which} sorted into approaches by the numbers that they work out and the words that they use. ${rest > 0 ? `${rest} of the ${grouped} took approaches too rare to list.` : ""}`.trimEnd();
}
