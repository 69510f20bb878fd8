import { z } from "zod";
import { UserError } from "../../common/errors";
import { known } from "../../method/statistics";
import { columnNameOf } from "../export/trace-table";
import { examplesOf } from "../overview/events/examples";
import { eventsOf } from "../overview/events/story";
import { verdictOf } from "../overview/events/wording";
import { eventAsJson } from "../overview/json";
import type { Overview } from "../overview/overview";
import { describeSize } from "../overview/overview-page";
import { cautionOnCurve, sentencesOf, warningsOf } from "../overview/wording";
import { traceReference, type AgentRun } from "./reply";

const STEPS_A_PAGE = 20;
const USUAL_CURVES = /^(?:mean_reward|pass_at_\d+|distinct_answers|characters|truncated_share|mean_bonus)$/;

export const CURVE_QUERY = z.object({
  curves: z.array(z.string()).optional().describe("The curves to give for each step. The reply lists the other_curves"),
  from_step: z
    .number()
    .optional()
    .describe(
      `Give only the curves, for the ${STEPS_A_PAGE} steps from this one on. Without it, the steps are spread over the run`,
    ),
});
type CurveQuery = z.output<typeof CURVE_QUERY>;

/** With `mayLack`, a curve that the run does not have is left out, and is no error. */
export function curvesReply(
  { curves: wanted, from_step: from }: CurveQuery,
  overview: Overview,
  mayLack = false,
): object {
  const all = overview.curves
    .filter(({ key }) => overview.steps.some(({ values }) => values[key] !== null))
    .map((curve) => ({ ...curve, name: columnNameOf(curve.key) }));
  const names = all.map(({ name }) => name);
  const unknown = wanted?.find((name) => !names.includes(name));
  if (unknown !== undefined && !mayLack)
    throw new UserError(`${overview.name} has no curve ${unknown}. It has ${names.join(", ")}.`);
  const curves = all.filter(({ name }) => wanted?.includes(name) ?? USUAL_CURVES.test(name));
  const later = overview.steps.filter(({ step }) => from === undefined || (step !== null && step >= from));
  const stride = from === undefined ? Math.ceil(later.length / STEPS_A_PAGE) : 1;
  const steps =
    from === undefined
      ? later.filter((_, at) => at % stride === 0 || at === later.length - 1)
      : later.slice(0, STEPS_A_PAGE);
  return {
    meanings: Object.fromEntries(
      curves.map(({ name, key, meaning }) => [name, `${meaning} ${cautionOnCurve(key, overview)[1]}`.trim()]),
    ),
    columns: ["step", "traces", ...curves.map(({ name }) => name)],
    rows: steps.map(({ step, traces, values }) => [step, traces, ...curves.map(({ key }) => values[key])]),
    ...(stride > 1 && { note: `Only one step in every ${stride} is shown. Pass from_step to see each.` }),
    ...(from !== undefined && { next_from_step: later[STEPS_A_PAGE]?.step ?? null }),
    ...(!mayLack && { other_curves: names.filter((name) => !curves.some((curve) => curve.name === name)) }),
  };
}

export async function overviewReply(query: CurveQuery, open: AgentRun): Promise<object> {
  const overview = await open.overview(open.settings);
  warningsOf(overview).forEach(open.warn);
  const steps = curvesReply(query, overview);
  if (query.from_step !== undefined) return { steps };
  const events = eventsOf(overview).map((event) => {
    const [before, after] = examplesOf(overview, event, open.tracesOf).map(
      (one) => one && traceReference(one.trace.index, open),
    );
    return { ...eventAsJson(event, overview), before, after };
  });
  return {
    run: `${overview.name}: ${describeSize(overview)}`,
    summary: known([verdictOf(overview), ...sentencesOf(overview, "terminal"), ...(overview.pay?.sentences ?? [])]),
    events,
    steps,
  };
}
