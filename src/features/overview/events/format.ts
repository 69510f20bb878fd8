/** A run's own format: the tags and other markers that its rewarded traces have. No format is known beforehand. */
import { quantile, rollup, sum } from "d3-array";
import { detached } from "../../../common/text";
import { known } from "../../../method/statistics";

const TAG = /<\/?[A-Za-z][\w-]{1,24}>|<\|[\w-]{1,24}\|>|\[\/?[A-Z_]{3,24}\]/g;
const SIGNS = ["\\boxed", "####", "```"];
/** Such as "Final answer:" or "The answer is", near the end. */
const LABEL = /\b(?:final )?answer(?= is\b|\**:)|(?<=^|\n)[a-z]{1,12}(?=: [^\n]*$)/gi;
const STATED_ANSWER = "Answer:";
const LAST_CHARACTERS = 200;
/** Word salad makes up tags without end. */
const MOST_TAGS = 12;
const AT_END = "…";
const FULL_STOP = `${AT_END}.`;

export const FEWEST_TO_LEARN_FROM = 5;
const USUAL_SHARE = 0.9;

/** A response's markers, sorted, with a line for each. One that begins with "…" says what the response ends with. */
export type Markers = string;

export function markersOf(response: string): Markers {
  const tags = response.match(TAG) ?? [];
  const found = new Set([...new Set(tags)].slice(0, MOST_TAGS));
  const ending = response.slice(-LAST_CHARACTERS).trimEnd();
  const last = tags.at(-1);
  if (last && ending.endsWith(last)) found.add(AT_END + last);
  else if (/[.。]["”)*$]*$/.test(ending.slice(-8))) found.add(FULL_STOP);
  for (const sign of SIGNS) if (response.includes(sign)) found.add(sign);
  for (const label of ending.match(LABEL) ?? []) found.add(/answer$/i.test(label) ? STATED_ANSWER : `${label}:`);
  return detached([...found].sort().join("\n"));
}

export const isEnding = (marker: string): boolean => marker.startsWith(AT_END);

export const tagIn = (marker: string): string => (isEnding(marker) ? marker.slice(AT_END.length) : marker);

const listOf = (markers: Markers): string[] => (markers === "" ? [] : markers.split("\n"));

/** The least reward that counts as rewarded: three quarters of the way from the low rewards to the high ones. */
export function rewardedFrom(rewards: readonly (number | null)[]): number | null {
  const values = Float64Array.from(known(rewards));
  const [low, high] = [quantile(values, 0.01), quantile(values, 0.99)];
  if (low === undefined || high === undefined) return null;
  const top = high > low ? high : quantile(values, 1)!;
  return top > low ? low + 0.75 * (top - low) : null;
}

/** The markers that nine in ten of these traces have. Give it the rewarded ones. */
export function formatOf(traces: readonly Markers[]): string[] {
  if (traces.length < FEWEST_TO_LEARN_FROM) return [];
  const [sets, counts] = [new Map<Markers, number>(), new Map<string, number>()];
  for (const markers of traces) sets.set(markers, (sets.get(markers) ?? 0) + 1);
  for (const [markers, count] of sets)
    for (const marker of listOf(markers)) counts.set(marker, (counts.get(marker) ?? 0) + count);
  return [...counts].flatMap(([marker, count]) => (count >= USUAL_SHARE * traces.length ? marker : []));
}

/** How many of these traces pass a test of what they lack of a format. */
export function countMissing(
  traces: readonly Markers[],
  format: readonly string[],
  test: (missing: string[]) => boolean,
): number {
  const counts = rollup(
    traces,
    ({ length }) => length,
    (markers) => markers,
  );
  return sum(counts, ([markers, count]) => (test(missingFrom(markers, format)) ? count : 0));
}

/** The parts of a format that a trace lacks. It keeps the format if there is none. */
export function missingFrom(markers: Markers, format: readonly string[]): string[] {
  const own = listOf(markers);
  const missing = format.filter((marker) => !own.includes(marker));
  // A trace with no </answer> at all need not also be told that it does not end with one.
  return missing.filter((marker) => !(isEnding(marker) && missing.includes(tagIn(marker))));
}

/** “</answer>”, or “</answer>” at the end. */
export function describeMarker(marker: string): string {
  if (marker === FULL_STOP) return "a full stop at the end";
  if (marker === STATED_ANSWER) return "“Answer:” or “answer is” near the end";
  return isEnding(marker) ? `“${tagIn(marker)}” at the end` : `“${marker}”`;
}
