/** The figures that are measured on one trace. A new entry here shows in every view, and its key becomes public. */
import { noiseShareOf } from "../method/noise/share";
import type { Settings } from "../method/settings";
import { meanOfKnown } from "../method/statistics";
import { promptTextOf } from "../rollouts/trace";
import type { ReducedTrace } from "./analysis";
import { bonusShareOf, countOf, shareAfterAnswer } from "./outline/figures";
import type { SectionKind } from "./outline/kinds";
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
  /** It comes from the outline. Many runs have next to none of it, and the views then leave it out. */
  isFromOutline?: true;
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

const FROM_OUTLINE: Pick<TraceFigure, "isFromOutline" | "places" | "shownIn"> = {
  isFromOutline: true,
  places: 2,
  shownIn: ["curves", "comparison"],
};

const bonusIn = (kind: SectionKind, key: string, place: string, sections: string): TraceFigure => ({
  ...FROM_OUTLINE,
  key,
  title: `Bonus in ${place}`,
  longTitle: `Share of the bonus in ${place}`,
  meaning: `share of a trace's bonus that comes from ${sections}. Traces with a bonus of 0 are left out.`,
  isShare: true,
  needsScore: true,
  of: (trace, settings) => bonusShareOf(kind, trace, settings),
});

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
      "share of a response's characters that are code, tool output, loops or rare characters, or off topic while that filter is on. Loops are found on words, so that the tokenizer does not matter.",
    places: 2,
    isShare: true,
    shownIn: ["table", "comparison"],
    readsSettings: true,
    isSlow: true,
    of: ({ trace }, settings) => noiseShareOf(trace.response, promptTextOf(trace), settings),
  },
  {
    ...FROM_OUTLINE,
    key: "checks",
    title: "Checks",
    longTitle: "Checks in a trace",
    meaning: "number of sections in which a response checks its work.",
    of: ({ trace }) => countOf("check", trace),
  },
  {
    ...FROM_OUTLINE,
    key: "other_ways",
    title: "Other ways",
    longTitle: "Other ways tried in a trace",
    meaning: "number of sections in which a response turns to another approach or a new guess.",
    of: ({ trace }) => countOf("other-way", trace),
  },
  {
    ...FROM_OUTLINE,
    key: "after_answer_share",
    title: "After the answer",
    longTitle: "Text after the first answer",
    meaning:
      "share of a response's characters that come after it first reaches its final answer. Responses that mark no answer are left out.",
    isShare: true,
    of: ({ trace }) => shareAfterAnswer(trace),
  },
  bonusIn("check", "check_bonus_share", "checks", "the sections that check its work"),
  bonusIn("other-way", "other_way_bonus_share", "other ways", "the sections that try another way"),
  bonusIn("answer", "answer_bonus_share", "the answer", "its closing answer"),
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
