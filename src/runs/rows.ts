/**
 * A group's row of figures is put together from parts, so that a view pays only for the parts that it reads: the overview
 * never counts noise, and the table never compares two responses. All parts start from the same bonus, facts and advantages.
 */
import { sum } from "d3-array";
import type { Settings } from "../method/settings";
import { figuresOfGroup, filtered, type ReducedTrace, type FilteredTrace, type GroupFigures } from "./analysis";
import { factsOfTrace, type TraceFacts } from "./outcome/facts";
import type { Summariser } from "./summaries";

/** A whole trace, while it is at hand. */
export interface ReadTrace extends FilteredTrace {
  facts: TraceFacts;
}

/** `Cells` is what is kept of each trace until its group is whole. Parts that are used together name theirs differently. */
export interface RowPart<Cells extends object, Row extends object> extends Pick<Summariser<Row>, "unscoredSettings"> {
  ofTrace(trace: ReadTrace, settings: Settings): Cells;
  /** For cells that grow with the trace. */
  bytesOf?(cells: Cells): number;
  ofGroup(group: GroupFigures<ReducedTrace & Cells>): Row;
}

type RowOf<Parts> = Parts extends [{ ofGroup(group: never): infer Row }, ...infer Rest] ? Row & RowOf<Rest> : unknown;

/** With nothing that grows with the trace's length, unless the token-level ablation needs that. */
export function reducedEarnings(scored: ReducedTrace["scored"], { ablation }: Settings): ReducedTrace["scored"] {
  const keptCounts = ablation === "token-level" ? (scored?.keptCounts ?? []) : [];
  return scored && { bonus: scored.bonus, length: scored.length, keptCounts };
}

function reduced({ trace, unscored, scored, isRightAlone }: FilteredTrace, settings: Settings): ReducedTrace {
  const { reward, advantage, merci: { head, fitted_on, held_out, trainer } = {} } = trace;
  return {
    trace: { reward, advantage, merci: { head, fitted_on, held_out, trainer } },
    unscored,
    isRightAlone,
    scored: reducedEarnings(scored, settings),
  };
}

export function summariserOf<Parts extends RowPart<object, object>[]>(
  name: string,
  ...parts: Parts
): Summariser<RowOf<Parts>, ReducedTrace> {
  // The facts depend on the preset.
  const settingNames = [["preset"] as const, ...parts.map(({ unscoredSettings }) => unscoredSettings)];
  return {
    name,
    unscoredSettings: settingNames.every((names) => names !== undefined) ? settingNames.flat() : undefined,
    ofTrace(runTrace, settings) {
      const trace = { ...filtered(runTrace, settings), facts: factsOfTrace(runTrace.trace, settings.preset) };
      const cells = reduced(trace, settings);
      for (const part of parts) Object.assign(cells, part.ofTrace(trace, settings));
      return cells;
    },
    bytesOf: (cells) => 1500 + 8 * (cells.scored?.keptCounts.length ?? 0) + sum(parts, (part) => part.bytesOf?.(cells)),
    ofGroup(traces, step, settings) {
      const group = figuresOfGroup(traces, step, settings);
      return Object.assign({}, ...parts.map((part) => part.ofGroup(group))) as RowOf<Parts>;
    },
  };
}
