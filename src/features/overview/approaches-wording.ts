import { counted } from "../../common/text";
import { known, sum } from "../../method/statistics";
import type { ApproachCourse, PromptHistory } from "./prompt-history";

export function describeApproach({ appearedAt, vanishedAt }: ApproachCourse): string {
  return known([
    appearedAt === null ? null : `appeared at step ${appearedAt}`,
    vanishedAt === null ? null : `disappeared at step ${vanishedAt}`,
  ]).join(", ");
}

const BASES = {
  results: {
    how: "by the results that they work out. One method can show as two approaches, if some traces write down a step that others skip.",
    rest: "worked out rarer results, or too few",
  },
  methods: {
    how: "by the first method that each one names, because they seldom work out the same results. A trace may go on to use another.",
    rest: "named no method that Merci Lens knows, or a rarer one",
  },
};

export function describeGrouping({ grouped, basis, approaches, groups }: PromptHistory): string {
  if (grouped === 0)
    return "The text of this prompt's traces is not in this report, so they are not sorted into approaches.";
  if (basis === null)
    return "These traces are not sorted into approaches, because too few of them work out the same results or name the same method.";
  const rest = grouped - sum(approaches.map(({ traces }) => traces));
  const which =
    grouped < sum(groups.map(({ size }) => size)) ? `A sample of ${counted(grouped, "trace")} is` : "Traces are";
  return `${which} sorted ${BASES[basis].how}${rest > 0 ? ` ${rest} of the ${grouped} ${BASES[basis].rest}.` : ""}`;
}
