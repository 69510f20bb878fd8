/** What the Group page shows of the routes that a group's traces take: a lane for each, and where they part. */
import { groups, least, mean, sort, sum } from "d3-array";
import { rememberLast } from "../../method/remember";
import { stopsShort } from "../../rollouts/graders/cut-off";
import { finalAnswer, markedAnswer } from "../../rollouts/graders/final-answer";
import { promptTextOf, type Trace } from "../../rollouts/trace";
import type { GroupAnalysis, TraceAnalysis } from "../../runs/analysis";
import type { TraceOutcome } from "../../runs/outcome/right-rule";
import { outlineOfTrace } from "../../runs/outline/figures";
import type { Section } from "../../runs/outline/sections";
import type { RunGroup } from "../../runs/run";
import { plainAnswerOf } from "../overview/answers";
import { noveltyCellsOf } from "./novelty-cells";
import { partingOf } from "./parting";
import { passageAfter, passageAround, type Passage } from "./passages";
import { workingOf, type Result, type Working } from "./results";
import { sidesOf, type Side } from "./sides";
import { describeParting, nameOf, plainNumber } from "./wording";

/** More lines than this could not be told apart. */
const MOST_JOINED = 6;
/** So that one trace that loops on a number does not choose it for the group. */
const MOST_RETURNS = 15;

export interface Lane {
  /** Its place in the run. */
  trace: number;
  length: number;
  answer: string;
  sections: Section[];
  novelty: (number | null)[];
  /** Those that are joined. */
  results: Result[];
}

export interface ShownParting {
  /** The results that the sentences name. */
  results: Result[];
  sentences: string[];
  /** The trace of the right side, or of the commonest answer, comes first. */
  places: (Passage & { trace: number })[];
}

export interface Routes {
  /** One side after the other. */
  lanes: Lane[];
  /** How many characters a cell of novelty covers. */
  cellLength: number;
  /** In the order in which traces tend to reach them. */
  joined: { key: string; text: string; traces: number }[];
  parting: ShownParting | null;
}

interface Reading extends Working {
  answer: string | null;
  sections: Section[];
}

type Member = Reading & TraceOutcome & Pick<TraceAnalysis, "index" | "number" | "trace">;

const readingOf = rememberLast((trace: Trace, preset: string): Reading => {
  const { response, merci, answer } = trace;
  // The numbers of a query or of an agent's errand are ids, dates and prices, and no steps towards an answer.
  const hasResults = preset !== "sql" && (answer !== undefined || (merci?.turns?.length ?? 0) <= 1);
  // With no expected answer, the last number of a text in prose may be anything.
  const given = (answer === undefined ? markedAnswer : finalAnswer)(response, stopsShort(trace));
  return {
    ...workingOf(hasResults ? response : "", promptTextOf(trace)),
    answer: hasResults ? plainAnswerOf(given, preset) : null,
    sections: outlineOfTrace(trace).sections,
  };
});

/** Each side is shown at a result of its own. A side that has none is shown where it leaves the other. */
function partingBetween(sides: [Side<Member>, Side<Member>]): ShownParting | null {
  const found = sides.map(({ members }, at) => partingOf(members, sides[1 - at]!.members));
  if (found.every((parting) => parting === null)) return null;
  return {
    results: found.flatMap((parting) => parting?.result ?? []),
    sentences: found.flatMap((parting, at) => (parting ? describeParting(parting, sides[at]!, sides[1 - at]!) : [])),
    places: found.map((parting, at) => {
      if (parting) return { trace: parting.one.index, ...passageAround(parting.one.trace.response, parting.result) };
      const { other, lastShared, instead } = found[1 - at]!;
      return { trace: other.index, ...passageAfter(other.trace.response, lastShared, instead) };
    }),
  };
}

/** The results where the traces part, and then those that traces return to most. Single digits and negatives often recur by chance. */
function joinedAmong(members: readonly Member[], parting: ShownParting | null): Routes["joined"] {
  const stated = members.flatMap(({ results, returns, trace }) =>
    results.map((result) => ({
      ...result,
      returns: returns.get(result.key) ?? 0,
      share: result.start / trace.response.length,
    })),
  );
  const candidates = groups(stated, ({ key }) => key).flatMap(([key, all]) => {
    const named = parting?.results.find((result) => result.key === key);
    if (named) return { key, all, text: nameOf(named), weight: Number.MAX_VALUE };
    const weight = sum(all, ({ returns }) => Math.log2(1 + Math.min(returns, MOST_RETURNS)));
    return all.length > 1 && weight > 0
      ? {
          key,
          all,
          text: least(all.map(nameOf), (text) => text.length)!,
          weight: /^-|^\d$/.test(key) ? weight / 2 : weight,
        }
      : [];
  });
  const chosen = sort(candidates, ({ weight }) => -weight).slice(0, MOST_JOINED);
  return sort(chosen, ({ all }) => mean(all, ({ share }) => share)).map(({ key, text, all }) => ({
    key,
    text,
    traces: all.length,
  }));
}

/** Of the settings, only the preset and what counts as right matter, so a moving slider works nothing out again. */
const remembered = new WeakMap<RunGroup, { basis: string; routes: Routes }>();

/** Null for a lone trace, and for traces with no text. */
export function routesOf(runGroup: RunGroup, { traces, settings }: GroupAnalysis): Routes | null {
  if (traces.length < 2 || traces.every(({ trace }) => trace.response === "")) return null;
  const basis = JSON.stringify([settings.preset, traces.map(({ right, isUnrewarded }) => [right, isUnrewarded])]);
  if (remembered.get(runGroup)?.basis !== basis) {
    const members = traces.map((one): Member => ({ ...one, ...readingOf(one.trace, settings.preset) }));
    remembered.set(runGroup, { basis, routes: routesAmong(members, runGroup) });
  }
  return remembered.get(runGroup)!.routes;
}

function routesAmong(members: readonly Member[], runGroup: RunGroup): Routes {
  const sides = sidesOf(members);
  const parting = sides && partingBetween(sides);
  const joined = joinedAmong(members, parting);
  const { cellLength, levels } = noveltyCellsOf(runGroup);
  const lanes = [...new Set([...(sides?.flatMap((side) => side.members) ?? []), ...members])].map(
    ({ index, number, trace, answer, sections, results }): Lane => ({
      trace: index,
      length: trace.response.length,
      answer: plainNumber(answer ?? ""),
      sections,
      novelty: levels[number - 1]!,
      results: results.filter(({ key }) => joined.some((one) => one.key === key)),
    }),
  );
  return { lanes, cellLength, joined, parting };
}
