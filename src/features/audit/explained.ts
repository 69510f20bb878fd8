import { ascending, bisectRight, group, quantileSorted, range } from "d3-array";
import { standardDeviation, sum } from "../../method/statistics";
import type { Explained } from "./report";

const BINS = 10;

export interface AuditedToken {
  u: number;
  id: number;
  position: number;
  surprisal: number | null;
}

/** Adjusted for the number of classes: otherwise every word that occurs once would explain itself. */
function shareExplained(tokens: readonly AuditedToken[], classOf: (token: AuditedToken) => number): number | null {
  const classes = [...group(tokens, classOf).values()].map((members) => members.map(({ u }) => u));
  const total =
    standardDeviation(
      tokens.map(({ u }) => u),
      "sample",
    ) ** 2;
  const freedom = tokens.length - classes.length;
  if (freedom < BINS || !(total > 0)) return null;
  const within = sum(classes.map((counts) => counts.length * standardDeviation(counts, "population") ** 2)) / freedom;
  return Math.max(0, 1 - within / total);
}

function byTenths(tokens: readonly AuditedToken[], value: (token: AuditedToken) => number): number | null {
  const sorted = tokens.map(value).sort(ascending);
  const edges = range(1, BINS).map((bin) => quantileSorted(sorted, bin / BINS) ?? 0);
  return shareExplained(tokens, (token) => bisectRight(edges, value(token)));
}

/** `fromLuck` is the variance that luck alone gives u. */
export function explainVariance(
  tokens: readonly AuditedToken[],
  fromLuck: number,
): Omit<Explained, "among" | "surprisal_of"> {
  const counts = tokens.map(({ u }) => u);
  const variance = standardDeviation(counts, "population") ** 2;
  return {
    tokens: tokens.length,
    token_identity: shareExplained(tokens, ({ id }) => id),
    // By doublings: what position does to u, it does in the first few tokens.
    position: shareExplained(tokens, ({ position }) => Math.floor(Math.log2(1 + position))),
    surprisal: byTenths(
      tokens.filter(({ surprisal }) => surprisal !== null),
      ({ surprisal }) => surprisal!,
    ),
    coins: variance > 0 ? Math.min(1, fromLuck / variance) : null,
  };
}
