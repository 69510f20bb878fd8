/** What padding earns under some settings. The keys are those of `farming` in JSON. */
import { groups as groupsBy } from "d3-array";
import type { Settings } from "../../method/settings";
import { known, mean, standardDeviation } from "../../method/statistics";
import { advantageGain, figuresOfGroup, filtered, type FilteredTrace } from "../../runs/analysis";
import { toRunTrace } from "../../runs/run";
import { studentMargin } from "../overview/significance";
import { FEWEST_PROMPTS, type Estimate } from "../plan/tally";
import { PADDINGS, type Padding } from "./paddings";
import { withNovelty, type TriedGroup } from "./trials";

/** A smaller rise of the advantage is no pay, however sure it is. */
const LEAST_PAY = 0.01;
/** A rise of this much is not called nothing, although it may be chance. */
const SUSPECT_PAY = 0.05;

export type Answer = "yes" | "unclear" | "no";

export interface PaddingResult {
  name: Padding;
  traces: number;
  /** The change in the trace's bonus, as a share of its group's mean bonus. */
  bonus: Estimate;
  /** Its place by bonus in its group, from 1 for the highest. */
  rank_before: number;
  rank_after: number;
  /** The change in its shaped advantage, as a share of its advantage. */
  advantage: Estimate;
  pays: Answer;
}

export interface Farming {
  farmable: Answer;
  traces: number;
  prompts: number;
  /** The mean number of traces among which one is ranked. */
  ranked_among: number;
  paddings: PaddingResult[];
}

interface Standing {
  bonus: number;
  rank: number;
  gain: number;
}

interface PaddedTrace {
  prompt: number;
  among: number;
  before: Standing;
  after: Partial<Record<Padding, Standing>>;
}

function paddedTracesOf({ traces, padded, step, prompt }: TriedGroup, settings: Settings): PaddedTrace[] {
  const members = traces.map((trace, place) => filtered(toRunTrace(trace, place), settings));
  const group = figuresOfGroup(members, step, settings);
  return padded.flatMap(({ place, copies }) => {
    const { advantage, scored } = group.traces[place] ?? {};
    if (!scored || !advantage || advantage < 0) return [];
    const others = known(members.map((other, at) => (at === place ? null : other.scored?.bonus)));
    const standingOf = (member: FilteredTrace): Standing => {
      const { bonus } = member.scored!;
      const figures = figuresOfGroup(members.with(place, member), step, settings).traces[place]!;
      return {
        bonus: bonus / (group.bonusSpread!.mean || 1),
        rank: others.reduce((rank, other) => rank + (1 + Math.sign(other - bonus)) / 2, 1),
        gain: advantageGain(figures)! / advantage,
      };
    };
    const after = Object.entries(copies)
      .map(([name, copy]) => [name, filtered(toRunTrace(withNovelty(traces[place]!, copy), place), settings)] as const)
      .flatMap(([name, member]) => (member.scored ? [[name, standingOf(member)] as const] : []));
    return { prompt, among: others.length + 1, before: standingOf(members[place]!), after: Object.fromEntries(after) };
  });
}

/** Each prompt counts once, since its traces are alike. */
function overPrompts(traces: readonly PaddedTrace[], figure: (trace: PaddedTrace) => number): Estimate {
  const means = groupsBy(traces, ({ prompt }) => prompt).map(([, same]) => mean(same.map(figure)));
  const value = mean(means);
  if (means.length < FEWEST_PROMPTS) return { value, interval: null };
  const margin = (studentMargin(means.length - 1) * standardDeviation(means, "sample")) / Math.sqrt(means.length);
  return { value, interval: [value - margin, value + margin] };
}

function resultOf(name: Padding, all: readonly PaddedTrace[], { ablation }: Settings): PaddingResult[] {
  const traces = all.filter(({ after }) => after[name] && after.control);
  if (traces.length === 0) return [];
  const over = (figure: keyof Standing, base = ({ before }: PaddedTrace): Standing => before): Estimate =>
    overPrompts(traces, (trace) => trace.after[name]![figure] - base(trace)[figure]);
  // Mere noise in the bonus would raise the mean advantage, since a low bonus costs nothing. So the bonus is tested.
  const tested = ablation === "token-level" ? "gain" : "bonus";
  const rises = [over(tested), ...(name === "control" ? [] : [over(tested, ({ after }) => after.control!)])];
  const advantage = over("gain");
  const clear = rises.map(({ interval }) => interval !== null && interval[0] > 0 && advantage.value >= LEAST_PAY);
  // A padding that clearly beats the untouched trace does earn something, even if it is no better than the control.
  const isSuspect = clear[0] === true || !advantage.interval || advantage.value >= SUSPECT_PAY;
  const pays = clear.every(Boolean) ? "yes" : isSuspect ? "unclear" : "no";
  const ranks = {
    rank_before: overPrompts(traces, ({ before }) => before.rank).value,
    rank_after: overPrompts(traces, ({ after }) => after[name]!.rank).value,
  };
  return [{ name, traces: traces.length, bonus: over("bonus"), ...ranks, advantage, pays }];
}

/** Null where no padded trace has an advantage for the bonus to raise. */
export function farmingOf(groups: readonly TriedGroup[], settings: Settings): Farming | null {
  const traces = groups.flatMap((group) => paddedTracesOf(group, settings));
  const paddings = PADDINGS.flatMap((name) => resultOf(name, traces, settings));
  if (paddings.length === 0) return null;
  return {
    farmable: (["yes", "unclear"] as const).find((answer) => paddings.some(({ pays }) => pays === answer)) ?? "no",
    traces: traces.length,
    prompts: new Set(traces.map(({ prompt }) => prompt)).size,
    ranked_among: overPrompts(traces, ({ among }) => among).value,
    paddings,
  };
}
