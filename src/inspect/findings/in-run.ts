import { counted, decimal, percent } from "../../common/text";
import { correlationOfCentred, mean, sum } from "../../merci/statistics";
import type { GroupOutline } from "../../runs/run";
import type { GroupSurvey, TraceRow } from "../survey";
import type { Basis, Finding } from "./finding";

/** Null where there is nothing to report. */
type Detector = (groups: readonly (GroupSurvey & Pick<GroupOutline, "members">)[], basis: Basis) => Finding | null;

const isScored = ({ bonus }: TraceRow): boolean => bonus !== null;

const MIN_CORRELATION = 0.3;
const MIN_T = 2;

function cannotAct({ traces }: GroupSurvey): boolean {
  return traces.filter(isScored).length <= 1 || traces.every(({ advantage }) => !advantage);
}

const inertGroups: Detector = (groups, basis) => {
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
    title: `The bonus cannot act in ${inert.length} of ${counted(groups.length, "group")} (${percent(inert.length / groups.length)})`,
    detail:
      "Their rewards are all equal or missing, or they have at most one scored trace. The effect is the γ × exploration that goes unpaid.",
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

/** Within groups, since only those differences are paid; across the run where there are no groups. */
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
  const paid = sets.flat().map((trace) => trace.gain ?? 0);
  return {
    kind: "tracks-length",
    title: `The bonus favours ${r > 0 ? "longer" : "shorter"} traces (r = ${decimal(r, 2)})`,
    detail:
      `B against log length, ${within ? "within groups" : "across the run"}. The effect is r² times ` +
      (basis === "bonus" ? "B's distance from its mean." : "all that the bonus pays."),
    effect: r * r * sum(basis === "bonus" ? bonuses.map(Math.abs) : paid),
    cases: [],
  };
};

export const RUN_DETECTORS: Detector[] = [inertGroups, tracksLength];
