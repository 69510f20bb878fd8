import type { Stage } from "./funnel";
import type { RunTrace } from "../../runs/run";

type Series = readonly (number | null)[];

interface Colouring {
  name: string;
  /** The words at the two ends of the legend. */
  ends?: [string, string];
  series?: (trace: RunTrace) => Series | undefined;
}

/** A trainer's series that is not one value a token would colour the wrong tokens. */
export function perToken(series: Series | undefined, { measurement }: RunTrace): Series | undefined {
  return series?.length === measurement?.tokens.length ? series : undefined;
}

const COLOURING_TABLE = {
  u: { name: "novelty", ends: ["familiar", "novel"], series: ({ measurement }) => measurement?.inverseCounts },
  decision: { name: "filter decision" },
  logProb: {
    name: "surprisal (−log p)",
    ends: ["likely", "unlikely"],
    series: (trace) => perToken(trace.trace.merci?.log_probs, trace)?.map((value) => (value === null ? null : -value)),
  },
  entropy: {
    name: "entropy",
    ends: ["sure", "unsure"],
    series: (trace) => perToken(trace.trace.merci?.entropies, trace),
  },
} satisfies Record<string, Colouring>;

export type ColourBy = keyof typeof COLOURING_TABLE;
export const COLOURINGS: Record<ColourBy, Colouring> = COLOURING_TABLE;

/** How tokens are drawn. It changes no number. */
export interface Display {
  stage: Stage;
  colourBy: ColourBy;
}

export const DEFAULT_DISPLAY: Display = { stage: "noise", colourBy: "u" };

export function colouringsFor(trace: RunTrace): ColourBy[] {
  return (Object.keys(COLOURINGS) as ColourBy[]).filter(
    (key) => !COLOURINGS[key].series || COLOURINGS[key].series(trace),
  );
}

/** The chosen colouring, or novelty for a trace that lacks it. */
export function colouringOf(trace: RunTrace, { colourBy }: Display): ColourBy {
  return colouringsFor(trace).includes(colourBy) ? colourBy : "u";
}
