/** The figures that are measured on one trace. A new entry here shows in every view, and its key becomes public. */
import { noiseShareOf } from "../method/noise/share";
import type { Settings } from "../method/settings";
import { meanOfKnown } from "../method/statistics";
import { promptTextOf } from "../rollouts/trace";
import type { ReducedTrace } from "./analysis";
import type { ReadTrace, RowPart } from "./rows";

/** `table` is also the CSV and `traces.parquet`, and `curves` the other Parquet tables. `json` is `explain --json`. */
type FigureView = "table" | "json" | "curves" | "comparison";

export interface Figure {
  /** Its name in JSON, CSV and Parquet. */
  key: string;
  title: string;
  /** For the comparison, which has room for it. */
  longTitle?: string;
  /** For a hover. */
  meaning: string;
  places: number;
  /** It lies between 0 and 1. */
  isShare?: true;
  /** Only scored traces have it. */
  needsScore?: true;
}

/** Its `meaning` follows "The" for a trace, and "The mean" for a group. */
export interface TraceFigure extends Figure {
  /** Left out, it is in all of them. A view measures only its own figures. */
  shownIn?: FigureView[];
  /** Without this, an unscored group keeps its mean when a setting other than the preset changes. */
  readsSettings?: true;
  /** It takes longer than reading the trace, so the table leaves it out for an unscored one. */
  isSlow?: true;
  of: (trace: ReadTrace, settings: Settings) => number | null;
  /** By default, a group has the mean of the values that are known. */
  meanOf?: (values: (number | null)[], traces: readonly ReducedTrace[]) => number | null;
}

const TRACE_FIGURES: TraceFigure[] = [
  {
    key: "characters",
    title: "Characters",
    longTitle: "Length in characters",
    meaning: "length of a response, in characters.",
    places: 0,
    shownIn: ["curves", "comparison"],
    of: ({ trace }) => trace.response.length,
  },
  {
    key: "tokens",
    title: "Tokens",
    longTitle: "Length in tokens",
    meaning: "length of a response, in tokens.",
    places: 0,
    shownIn: ["curves", "comparison"],
    of: ({ trace }) => (trace.tokens ?? trace.response_ids)?.length ?? null,
    meanOf(values, traces) {
      const lengths = values.filter((_, member) => !traces[member]!.trace.merci?.held_out);
      // The longest traces are the likeliest to be unscored, so a mean of the rest would be too low.
      return lengths.includes(null) ? null : meanOfKnown(lengths);
    },
  },
  {
    key: "entropy",
    title: "Entropy",
    longTitle: "Entropy per token",
    meaning: "entropy of the policy for a token. Lower means that it is surer of what to write.",
    places: 3,
    needsScore: true,
    shownIn: ["curves", "comparison"],
    of: ({ trace }) => meanOfKnown(trace.merci?.entropies ?? []),
  },
  {
    key: "noise_share",
    title: "Noise",
    longTitle: "Noise share of the text",
    meaning:
      "share of a response's characters that are code, tool output, loops or rare characters. Loops are found on words, so that the tokenizer does not matter.",
    places: 2,
    isShare: true,
    shownIn: ["table", "comparison"],
    readsSettings: true,
    isSlow: true,
    of: ({ trace }, settings) => noiseShareOf(trace.response, promptTextOf(trace), settings),
  },
];

export const traceFiguresIn = (...views: FigureView[]): TraceFigure[] =>
  TRACE_FIGURES.filter(({ shownIn }) => views.some((view) => shownIn?.includes(view) ?? true));

/** By the figures' keys. */
export type FigureValues = Record<string, number | null>;

/** The part of a group's row that holds the means of a view's figures. */
export function meansPart(view: FigureView): RowPart<{ values: (number | null)[] }, { means: FigureValues }> {
  const figures = traceFiguresIn(view);
  return {
    unscoredSettings: figures.some(({ readsSettings }) => readsSettings) ? undefined : [],
    ofTrace: (trace, settings) => ({ values: figures.map(({ of }) => of(trace, settings)) }),
    ofGroup({ traces }) {
      const column = (at: number): (number | null)[] => traces.map(({ values }) => values[at]!);
      const means = figures.map(({ key, meanOf = meanOfKnown }, at) => [key, meanOf(column(at), traces)] as const);
      return { means: Object.fromEntries(means) };
    },
  };
}
