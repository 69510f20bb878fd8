import { group } from "d3-array";
import type { SeenText } from "./phrases";

const SIMILAR_LENGTH = 1.35;

/** A solution's path is the set of the numbers that it arrives at. */
function pathOf({ response }: SeenText): Set<number> {
  return new Set(
    [...response.matchAll(/=[\s$]*(-?\d[\d,]*(?:\.\d+)?)/g)].map(([, result]) => Number(result!.replaceAll(",", ""))),
  );
}

/** Unseen solutions of one seen problem and of similar length: one that keeps to known results, and one that leaves them. */
export function pathPairs<Text extends SeenText>(texts: readonly Text[]): [known: Text, fresh: Text][] {
  return [...group(texts, ({ prompt }) => prompt).values()].flatMap((all) => {
    const known = new Set(all.filter(({ times }) => times > 0).flatMap((text) => [...pathOf(text)]));
    const unseen = all.filter((text) => text.times === 0 && pathOf(text).size > 0 && known.size > 0);
    const newResults = (text: Text): number => [...pathOf(text)].filter((result) => !known.has(result)).length;
    const fresh = new Set(unseen.filter((text) => newResults(text) >= 2));
    return unseen
      .filter((text) => newResults(text) === 0)
      .flatMap((same): [Text, Text][] => {
        const other = [...fresh].find(
          ({ response }) => Math.abs(Math.log(response.length / same.response.length)) <= Math.log(SIMILAR_LENGTH),
        );
        return other && fresh.delete(other) ? [[same, other]] : [];
      });
  });
}
