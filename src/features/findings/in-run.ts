import { counted, decimal, percent } from "../../common/text";
import { correlationOfCentred, mean, sum } from "../../method/statistics";
import type { GroupOutline } from "../../runs/run";
import type { GroupSurvey, TraceRow } from "../table/survey";
import type { Basis, Finding } from "./finding";

/** Null where there is nothing to report. */
type Detector = (groups: readonly (GroupSurvey & Pick<GroupOutline, "members">)[], basis: Basis) => Finding | null;

const isScored = ({ bonus }: TraceRow): boolean => bonus !== null;

const MIN_CORRELATION = 0.3;
const MIN_T = 2;

function cannotAct({ traces }: GroupSurvey): boolean {
  return traces.filter(isScored).length <= 1 || traces.every(({ advantage }) => !advantage);
}

/** A group with no scores has no bonus, so nothing can be said of what its bonus would do. */
const inertGroups: Detector = (all, basis) => {
  const groups = all.filter(({ traces }) => traces.some(isScored));
  const inert = groups.filter(cannotAct);
  if (inert.length === 0) return null;
  const cases = inert.flatMap(({ traces, gamma, members }) =>
    traces.map(({ exploration }, at) => ({
      trace: members[at]!,
      effect: basis === "bonus" ? 0 : gamma * (exploration ?? 0),
    })),
  );
  return {
    kind: "cannot-act",
    title: `The bonus changes no advantage in ${inert.length} of ${counted(groups.length, groups.length < all.length ? "scored group" : "group")} (${percent(inert.length / groups.length)})`,
    detail:
      "In these groups the rewards are all equal or missing, or only one trace is scored, so even a novel trace gains nothing. The effect is what the bonus would have added to their advantages without the clip.",
    effect: sum(cases.map(({ effect }) => effect)),
    cases,
  };
};

function centred(sets: readonly TraceRow[][], value: (trace: TraceRow) => number): number[] {
  return sets.flatMap((traces) => {
    const centre = mean(traces.map(value));
    return traces.map((trace) => value(trace) - centre);
  });
}

/** Within groups, since only those differences raise an advantage; across the run where there are no groups. */
const tracksLength: Detector = (groups, basis) => {
  const scored = groups.map(({ traces }) => traces.filter(isScored));
  const within = scored.some((traces) => traces.length > 1);
  const sets = within ? scored.filter((traces) => traces.length > 1) : [scored.flat()];
  const bonuses = centred(sets, (trace) => trace.bonus!);
  const r = correlationOfCentred(
    centred(sets, (trace) => Math.log1p(trace.length!)),
    bonuses,
  );
  const freedom = bonuses.length - sets.length - 1;
  if (Math.abs(r) < MIN_CORRELATION || freedom < 5 || Math.abs(r) * Math.sqrt(freedom / (1 - r * r)) < MIN_T)
    return null;
  const gains = sets.flat().map((trace) => trace.gain ?? 0);
  return {
    kind: "tracks-length",
    title: `The bonus favours ${r > 0 ? "longer" : "shorter"} traces (r = ${decimal(r, 2)})`,
    detail:
      `r is the correlation between the bonus and the logarithm of the length, ${within ? "within groups" : "across the run"}. Length explains the share r² of the bonus's variance, so the effect is r² times ` +
      (basis === "bonus" ? "the bonuses' distances from their mean." : "all that the bonus adds to advantages."),
    effect: r * r * sum(basis === "bonus" ? bonuses.map(Math.abs) : gains),
    cases: [],
  };
};

export const RUN_DETECTORS: Detector[] = [inertGroups, tracksLength];
