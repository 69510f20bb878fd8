import { group } from "d3-array";
import { distinct } from "../../method/statistics";
import type { GroupDigest, JudgedGroup } from "./digest";
import { unwrapped, wrapperOf, type Wrapper } from "./prompts";

export type Both<Value> = [Value, Value];

export function both<Value>(make: (side: 0 | 1) => Value): Both<Value> {
  return [make(0), make(1)];
}

export interface Pair<Group = GroupDigest> {
  /** The same for every pair of one prompt. */
  prompt: string;
  sides: Both<Group>;
}

export interface Pairing<Group = GroupDigest> {
  pairs: Pair<Group>[];
  leftOver: Both<Group[]>;
  /** Where prompts matched only once each run's own opening and closing words were set aside. */
  wrappers: Both<Wrapper> | null;
  /** Some groups have no prompt, and were paired by their names. */
  byName: boolean;
}

/** Beyond this, prompts are not searched for inside one another. */
const MAX_SEARCHES = 4_000_000;

/** For the second run's prompts that the first lacks, which of the first's they are under other wrapping. */
function aliasesOf(cores: Both<string[]>, wrappers: Both<Wrapper>): Map<string, string> {
  const [first, second] = both((side) => {
    const others = new Set(cores[1 - side]);
    return cores[side]
      .filter((core) => !others.has(core))
      .map((core) => ({ core, inner: unwrapped(core, wrappers[side]) }))
      .filter(({ inner }) => inner !== "");
  });
  const byInner = group(first, ({ inner }) => inner);
  const found = second.flatMap(({ core, inner }): [string, string][] => {
    const searches = first.length * second.length <= MAX_SEARCHES ? first : [];
    const matches = byInner.get(inner) ?? searches.filter((one) => holds(core, one.inner) && holds(one.core, inner));
    return matches.length === 1 ? [[core, matches[0]!.core]] : [];
  });
  const claims = group(found, ([, target]) => target);
  return new Map(found.filter(([, target]) => claims.get(target)!.length === 1));
}

function holds(text: string, part: string): boolean {
  const at = text.indexOf(part);
  const joins = (index: number): boolean => index > 0 && /^\w\w$/.test(text.slice(index - 1, index + 1));
  return at >= 0 && !joins(at) && !joins(at + part.length);
}

/** Runs that share steps are compared in those steps alone, so that late training is not set against early. */
export function sharedSteps(groups: Both<readonly JudgedGroup[]>): number[] {
  const second = new Set(groups[1].map(({ step }) => step));
  return distinct(groups[0].map(({ step }) => step))
    .filter((step) => second.has(step))
    .sort((a, b) => a - b);
}

/** Pairs groups of one prompt: within a step where that can be done, and otherwise in the order of the runs. */
export function pairGroups<Group extends JudgedGroup>(
  groups: Both<readonly Group[]>,
  onlyStep: number | null,
): Pairing<Group> {
  const cores = both((side) => distinct(groups[side].map(({ core }) => core || null)));
  const wrappers = both((side) => wrapperOf(cores[side]));
  const aliases = aliasesOf(cores, wrappers);
  const textOf = ({ core, name }: Group): string => (core ? (aliases.get(core) ?? core) : `\0${name}`);
  // Two runs may give one question different system messages. Only what varies within a run tells its prompts apart.
  const varying = new Set<string>();
  for (const [text, same] of groups.flatMap((own) => [...group(own, textOf)]))
    for (const { variant } of same)
      variant.forEach((part, at) => part !== same[0]!.variant[at] && varying.add(`${at} ${text}`));
  const promptOf = (one: Group): string =>
    [textOf(one), ...one.variant.filter((_, at) => varying.has(`${at} ${textOf(one)}`))].join("\n");

  const steps = new Set(sharedSteps(groups));
  const inScope = both((side) => groups[side].filter(({ step }) => onlyStep === null || step === onlyStep));
  const paired = both(() => new Set<Group>());
  const pairs: Pair<Group>[] = [];
  for (const withinStep of [true, false]) {
    const keyOf = (one: Group): string => `${withinStep ? one.step : ""} ${promptOf(one)}`;
    const [firsts, seconds] = both((side) =>
      inScope[side].filter((one) => !paired[side].has(one) && (steps.size === 0 || steps.has(one.step ?? NaN))),
    );
    const waiting = group(seconds, keyOf);
    for (const first of firsts) {
      const second = waiting.get(keyOf(first))?.shift();
      if (!second) continue;
      pairs.push({ prompt: promptOf(first), sides: [first, second] });
      paired[0].add(first);
      paired[1].add(second);
    }
  }
  return {
    pairs: pairs.sort((a, b) => a.sides[0].index - b.sides[0].index),
    leftOver: both((side) => inScope[side].filter((one) => !paired[side].has(one))),
    wrappers: pairs.some(({ sides }) => sides[0].core !== sides[1].core) ? wrappers : null,
    byName: pairs.some(({ sides }) => sides[0].core === ""),
  };
}
