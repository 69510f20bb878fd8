import { group } from "d3-array";
import type { Measurement } from "../method/filters";
import { textOfTokens } from "../method/noise/marks";
import { rememberLast } from "../method/remember";
import { largestOf, mostCommon, sum } from "../method/statistics";
import { groupKeyOf, promptTextOf, type Trace } from "../rollouts/trace";
import { decideRightRule } from "./outcome/decide";
import { NO_REWARDS, rewardFactsOf, tallied, type RewardTally } from "./outcome/reward-tally";
import type { RightRule } from "./outcome/right-rule";
import { promptKeyOf, PromptList } from "./prompt-list";

/** Why a trace is unscored, when no job has tried it. */
export const NEVER_SCORED = "it has no inverse counts";

export interface RunTrace {
  /** Its place in the run, from 0. */
  index: number;
  trace: Trace;
  measurement: Measurement | null;
  /** Why there is no measurement. */
  unscored: string | null;
}

/** A group without its traces. One that gains or changes a trace gets a new outline. */
export interface GroupOutline {
  /** Its place among the run's groups, from 0. */
  index: number;
  name: string;
  step: number | null;
  /** The number of its prompt, which it shares with that prompt's groups at other steps. */
  prompt: number;
  /** The start of its prompt, where its name is a mere id. */
  label: string | null;
  /** Its traces' places in the run. The same list for as long as its traces stay the same. */
  members: readonly number[];
  /** How many of them have inverse counts. */
  scored: number;
  rewards: RewardTally;
}

export type GroupHeading = Pick<GroupOutline, "index" | "name" | "step" | "prompt" | "label">;

export interface RunGroup extends GroupHeading {
  traces: RunTrace[];
  /** Its run's. A scan sees one file alone, and has none. */
  rightRule?: RightRule;
}

/** What can be known of a run of any size without reading it. */
export interface RunOutline {
  name: string;
  /** The path that it was opened by, where there is one. */
  source?: string | undefined;
  /** The number of traces. */
  size: number;
  groups: readonly GroupOutline[];
  /** The most common number of traces in a group. */
  usualGroupSize: number;
  /** The first pass over its files has not ended, so any group may still grow. */
  isBeingRead: boolean;
}

export interface Run extends RunOutline {
  prompts: Pick<PromptList, "keys" | "labels">;
  /** Where "right" comes from, for all of its traces. */
  rightRule(): RightRule;
  /** `inPassing` is for a walk over the whole run, which will not come back for it. */
  load(group: GroupOutline, options?: { inPassing?: boolean }): RunGroup;
}

/** What is wrong with a trace's two measured fields, if anything. */
function measurementFault(tokens: string[], counts: unknown, response: string): string | null {
  if (!Array.isArray(counts) || counts.length !== tokens.length) {
    return `it has ${tokens.length} tokens but not as many inverse counts`;
  }
  if (textOfTokens(tokens) !== response) return "its tokens do not join to its response";
  const bad = counts.findIndex((u) => u !== null && !(Number.isFinite(u) && u >= 0));
  return bad < 0 ? null : `inverse count ${bad + 1} is not a finite number, 0 or more`;
}

/** A trace with a damaged measurement stays, as unscored, so that its reward still counts in its group. */
export function toRunTrace(trace: Trace, index: number, warnOfFault?: (fault: string) => void): RunTrace {
  const { tokens, inverse_counts: inverseCounts, response } = trace;
  if (!tokens || !inverseCounts) {
    return { index, trace, measurement: null, unscored: trace.merci?.unscored ?? NEVER_SCORED };
  }
  const fault = measurementFault(tokens, inverseCounts, response);
  if (fault) warnOfFault?.(fault);
  const shares = trace.merci?.first_half;
  const firstHalf = shares?.length === tokens.length ? shares : undefined;
  const halves = { firstHalf, ...(firstHalf && trace.merci?.head?.coins ? { halvesOfCoins: true } : {}) };
  const measurement = fault ? null : { prompt: promptTextOf(trace), tokens, inverseCounts, ...halves };
  return { index, trace, measurement, unscored: fault };
}

function outlineOfGroup({ traces, ...heading }: RunGroup): GroupOutline {
  return {
    ...heading,
    members: traces.map(({ index }) => index),
    scored: traces.filter(({ measurement }) => measurement).length,
    rewards: traces.map(({ trace }) => rewardFactsOf(trace)).reduce(tallied, NO_REWARDS),
  };
}

export function runName(paths: readonly string[]): string {
  const name = paths[0]!.split(/[/\\]/).findLast(Boolean) ?? paths[0]!;
  return name + (paths.length > 1 ? ` and ${paths.length - 1} more` : "");
}

export function outlineOf(name: string, groups: readonly GroupOutline[], isBeingRead = false): RunOutline {
  const sizes = groups.map(({ members }) => members.length);
  return { name, groups, size: sum(sizes), usualGroupSize: mostCommon(sizes), isBeingRead };
}

/** By the rule's text, so that a group stays the same object while its run grows. */
const withRule = rememberLast((own: RunGroup, rule: string): RunGroup => ({
  ...own,
  rightRule: JSON.parse(rule) as RightRule,
}));

/** Gives a run its rule, and each group that it loads too. `given` is for a part of a run, which is judged as the whole is. */
export function withRightRule(run: Omit<Run, "rightRule">, given?: RightRule): Run {
  let rule = given;
  const rightRule = (): RightRule => (rule ??= decideRightRule(run));
  const load: Run["load"] = (outline, options) => {
    // Deciding loads other groups, which could push this one out of memory.
    const text = JSON.stringify(rightRule());
    return withRule(run.load(outline, options), text);
  };
  return { ...run, rightRule, load };
}

/** A run that is small enough to be held whole. */
export function buildRun(name: string, lines: readonly Trace[], rightRule?: RightRule): Run {
  const prompts = new PromptList();
  const byKey = group(
    lines.map((trace, index) => toRunTrace(trace, index)),
    ({ trace }) => groupKeyOf(trace),
  );
  const numbered = [...byKey.values()].map((traces) => ({
    traces,
    prompt: prompts.numberOf(promptKeyOf(traces[0]!.trace)),
  }));
  const groups = numbered.map(({ traces, prompt }, index): RunGroup => {
    const { group: name, step = null } = traces[0]!.trace;
    return { index, name, step, prompt, label: prompts.labelOfGroup(name, prompt), traces };
  });
  const outlines = groups.map(outlineOfGroup);
  return withRightRule({ ...outlineOf(name, outlines), prompts, load: ({ index }) => groups[index]! }, rightRule);
}

/** Some of a run's groups, numbered anew. Their traces keep their places in the whole run. */
export function partOf(run: Run, chosen: readonly GroupOutline[]): Run {
  const groups = chosen.map((one, index) => ({ ...one, index }));
  const load: Run["load"] = ({ index }, options) => ({ ...run.load(chosen[index]!, options), index });
  return { ...run, groups, size: sum(groups.map(({ members }) => members.length)), load };
}

const groupsByTrace = rememberLast((groups: readonly GroupOutline[]) => {
  const places = new Int32Array(Math.max(0, largestOf(groups.map(({ members }) => members.at(-1)! + 1)))).fill(-1);
  for (const { index, members } of groups) for (const trace of members) places[trace] = index;
  return places;
});

/** The place of each trace with its group, in the order of the run. */
export function* tracesInOrder({ groups }: RunOutline): Generator<[trace: number, group: GroupOutline]> {
  for (const [trace, index] of groupsByTrace(groups).entries()) if (index >= 0) yield [trace, groups[index]!];
}

export function groupHolding({ groups }: RunOutline, trace: number): GroupOutline | undefined {
  return groups[groupsByTrace(groups)[trace] ?? -1];
}

/** The first group that has something to show. */
export function firstToShow({ groups }: RunOutline): GroupOutline {
  return groups.find(({ scored }) => scored > 0) ?? groups[0]!;
}

export function firstScoredIn({ traces }: RunGroup): number {
  return (traces.find(({ measurement }) => measurement) ?? traces[0]!).index;
}

/** In order, with null for the groups that have none. */
export function stepsOf({ groups }: Pick<RunOutline, "groups">): (number | null)[] {
  return [...new Set(groups.map(({ step }) => step))].sort((a, b) => (a ?? -1) - (b ?? -1));
}
