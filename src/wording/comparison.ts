import { min } from "d3-array";
import { counted, decimal, excerpt, percentOrUnder, signed } from "../common/text";
import { known } from "../merci/statistics";
import { describeAnswers } from "../overview/answers";
import { describeCollapse, describeOutcomes } from "../overview/collapse";
import { groupTitle } from "../runs/labels";
import { ANSWERS_MEANING } from "./columns";
import { describeRightRules } from "./right-rule";
import type { ComparedPrompt } from "../compare/by-prompt";
import type { ComparedFigure, Comparison, ListedPair } from "../compare/comparison";
import type { GroupDigest } from "../compare/digest";

// A comparison in words, for the terminal and the page alike.

export const figureHeadings = ({ labels }: Comparison): string[] => ["", ...labels, "Change", "95% interval", ""];

/** The hover text of each of `figureHeadings`. */
export const figureHeadingMeanings = ({ labels }: Comparison): string[] => [
  "",
  ...labels.map((label) => `The mean in ${label}, over the groups that have a match in the other run.`),
  `The figure in ${labels[1]} minus the figure in ${labels[0]}.`,
  "The range in which the true change probably lies. If it includes 0, the change may be chance.",
  "",
];

export const LIMITS =
  "The intervals come from a paired bootstrap over prompts. With this many figures, an interval can exclude 0 by chance, so the summary names only " +
  "the differences that remain after allowing for that. The intervals do not show what another training seed would do. If the head was fitted on one of the runs, the other looks more novel than it is.";

export const NO_PAIRS =
  "The two runs have no prompt in common, so nothing can be paired. Sample both on the same prompts.";

export function describePairing({ pairs, prompts, leftOver, step, labels, rightRules }: Comparison): string {
  const left = leftOver.flatMap(({ length }, side) => (length > 0 ? [`${length} in ${labels[side]}`] : []));
  return (
    `Matching the runs by prompt gives ${counted(pairs, "pair")} of groups${prompts < pairs ? `, on ${counted(prompts, "prompt")}` : ""}` +
    `${step === null ? "" : `, at step ${step}`}. ${left.length > 0 ? `Groups left over without a match: ${left.join(", and ")}` : "No group is left over"}. ` +
    describeRightRules(rightRules, labels)
  );
}

export const shownFigures = ({ figures }: Comparison): ComparedFigure[] =>
  figures.filter(({ values }) => known(values).length > 0);

export const isBeyondNoise = ({ difference }: ComparedFigure): boolean => difference?.stands_out === true;

const VERDICT_MEANINGS = {
  "": "",
  "not comparable": "The runs are not known to share a backbone and head, so no change is given.",
  "no difference": "The two runs have the same value.",
  higher: "The rise is more than chance, even allowing for the number of figures.",
  lower: "The fall is more than chance, even allowing for the number of figures.",
  "higher, maybe by chance": "The interval excludes 0, but among this many figures that can happen by chance.",
  "lower, maybe by chance": "The interval excludes 0, but among this many figures that can happen by chance.",
  "too few prompts to tell": "There are too few prompts to tell the change from chance.",
  "within noise": "The interval includes 0, so the change may be chance.",
};

function verdictOn({ difference, values, needsOneHead }: ComparedFigure): keyof typeof VERDICT_MEANINGS {
  if (!difference) return needsOneHead && !values.includes(null) ? "not comparable" : "";
  if (difference.value === 0 && !difference.interval?.some(Boolean)) return "no difference";
  if (!difference.within_noise)
    return `${difference.value > 0 ? "higher" : "lower"}${difference.stands_out ? "" : ", maybe by chance"}`;
  const [low, high] = difference.interval ?? [1, 1];
  return low * high > 0 ? "too few prompts to tell" : "within noise";
}

/** An end just off 0 must not read as 0, since the verdict turns on it. */
function placesFor(end: number, places: number): number {
  return end === 0 ? places : Math.min(places + 3, Math.max(places, -Math.floor(Math.log10(Math.abs(end)))));
}

export function figureCells(figure: ComparedFigure): string[] {
  const { places, values, difference, onlyIn, isBent, unscored } = figure;
  const title = isBent ? `${figure.title} (filtered)` : figure.title;
  return [
    onlyIn === null ? title : `${title} (${counted(onlyIn, "pair")})`,
    ...values.map(
      (value, side) =>
        decimal(value, places) +
        (value !== null && unscored[side] ? ` (${percentOrUnder(unscored[side])} unscored)` : ""),
    ),
    signed(difference?.value, places),
    difference?.interval?.map((end) => signed(end, placesFor(end, places))).join(" to ") ?? "–",
    verdictOn(figure),
  ];
}

/** The hover text of a row of `figureCells`. */
export function figureMeaning(figure: ComparedFigure): string {
  const { meaning, difference, onlyIn, isBent } = figure;
  return [
    meaning,
    isBent && "A run seems to lack its groups with equal rewards, which biases this figure.",
    onlyIn !== null && `Both runs have it in only ${counted(onlyIn, "pair")} of groups.`,
    difference && `The change is measured over ${counted(difference.prompts, "prompt")}.`,
    VERDICT_MEANINGS[verdictOn(figure)],
  ]
    .filter(Boolean)
    .join(" ");
}

function describeCollapses({ byPrompt, labels }: Comparison): string[] {
  const found = labels.map((_, side) => known(byPrompt.map(({ collapses }) => collapses[side])));
  return found.flatMap((collapses, side) => {
    if (collapses.length === 0) return [];
    const onsets = known(collapses.map(({ step }) => step));
    const when = onsets.length > 0 ? `, from step ${min(onsets)}` : "";
    const other = found[1 - side]!.length === 0 ? ` In ${labels[1 - side]}, none did.` : "";
    return `In ${labels[side]}, ${collapses.length.toLocaleString("en")} of ${counted(byPrompt.length, "prompt")} collapsed${when}: ${describeOutcomes(collapses)}.${other}`;
  });
}

export function describeOutcome(comparison: Comparison): string {
  return [...describeCollapses(comparison), describeFigures(comparison)].join(" ");
}

export const promptHeadings = ({ labels }: Comparison): string[] => [
  "Prompt",
  ...labels.map((label) => `Answers in ${label}`),
];

/** The hover text of each of `promptHeadings`. */
export const promptHeadingMeanings = ({ labels }: Comparison): string[] => ["", ...labels.map(() => ANSWERS_MEANING)];

export function promptCells({ label, answers, distinct, collapses }: ComparedPrompt): string[] {
  const sides = collapses.map((collapse, side) => {
    const when = collapse?.step == null ? "" : ` at step ${collapse.step}`;
    return `${collapse ? `Collapsed${when}, ${describeCollapse(collapse)}: ` : ""}${describeAnswers(answers[side]!, 3, distinct[side])}`;
  });
  return [excerpt(label, 70), ...sides];
}

function describeFigures(comparison: Comparison): string {
  const compared = comparison.figures.filter(({ difference }) => difference);
  if (compared.every((figure) => verdictOn(figure) === "no difference")) return "The runs show no difference.";
  const list = (sign: number, word: string): string[] => {
    const moved = compared.filter((figure) => isBeyondNoise(figure) && sign * figure.difference!.value > 0);
    return moved.length > 0
      ? [
          `${word} in ${comparison.labels[1]} than in ${comparison.labels[0]}: ${moved.map(({ title }) => title.toLowerCase()).join(", ")}.`,
        ]
      : [];
  };
  const moved = [...list(1, "Higher"), ...list(-1, "Lower")];
  if (moved.length === 0) return "Every difference is within noise, allowing for the number of figures.";
  return [...moved, ...(compared.every(isBeyondNoise) ? [] : ["The other differences are within noise."])].join(" ");
}

export function promptLabel(group: Pick<GroupDigest, "name" | "step">, question: string): string {
  return question ? `${group.step === null ? "" : `Step ${group.step}: `}${excerpt(question, 70)}` : groupTitle(group);
}

export interface PairList {
  id: string;
  title: string;
  headings: string[];
  /** The hover text of each heading. */
  meanings: string[];
  pairs: ListedPair[];
  cells: (pair: ListedPair) => string[];
}

export function pairLists({ solvedOnlyBy, noveltyMoved, labels }: Comparison): PairList[] {
  const label = ({ groups, label: own }: ListedPair): string => promptLabel(groups[0], own);
  const solved = solvedOnlyBy.map((pairs, side): PairList => ({
    id: `solved-by-${side}`,
    title: `Solved only by ${labels[side]} (${pairs.length})`,
    headings: ["Prompt", ...labels.map((one) => `Right in ${one}`)],
    meanings: ["", ...labels.map((one) => `How many of the group's traces are right in ${one}.`)],
    pairs,
    cells: (pair) => [label(pair), ...pair.solved.map(([right, of]) => `${right} of ${of}`)],
  }));
  const moved: PairList = {
    id: "novelty-moved",
    title: "Where the mean bonus moved most",
    headings: ["Prompt", ...labels, "Change"],
    meanings: [
      "",
      ...labels.map((one) => `The group's mean bonus in ${one}.`),
      `The mean bonus in ${labels[1]} minus that in ${labels[0]}.`,
    ],
    pairs: noveltyMoved,
    cells: (pair) => [label(pair), ...pair.bonus.map((one) => decimal(one)), signed(pair.bonus[1]! - pair.bonus[0]!)],
  };
  return [...solved, moved].filter(({ pairs }) => pairs.length > 0);
}
