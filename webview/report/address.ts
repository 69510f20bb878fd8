/** The part of a report's address after its # names the trace, and the text, that is chosen. */
import { linkIn, queryOf, type Link } from "../../src/notes/link";
import { spotOf } from "../../src/notes/spot";
import { charactersOf, type Place } from "../../src/views/place";
import type { Subject } from "../../src/views/subject";

export const linkInAddress = (): Link | null => linkIn(location.hash.slice(1));

/** `label` tells the two runs of a comparison apart. */
export function showInAddress({ runGroup, trace }: Subject, label: string | undefined, place?: Place): void {
  const spot = spotOf(runGroup, trace.index, place === undefined ? undefined : charactersOf(trace, place));
  history.replaceState(null, "", `#${queryOf({ runs: label === undefined ? [] : [label], ...spot })}`);
}
