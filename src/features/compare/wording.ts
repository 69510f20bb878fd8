import type { Host } from "../../common/remedies";
import { counted, decimal, excerpt, percentOrUnder, signed } from "../../common/text";
import { known } from "../../method/statistics";
import { describeAnswers } from "../overview/answers";
import { describeCollapse } from "../overview/collapse";
import { describeMarker, isEnding } from "../overview/events/format";
import { groupTitle } from "../../runs/labels";
import { ANSWERS_MEANING } from "../column-meanings";
import { describeRightRules } from "../../runs/outcome/wording";
import { gainOf } from "./accuracy-changes";
import { bySureChange, type ComparedPrompt } from "./by-prompt";
import type { ComparedFigure, Comparison, ListedPair } from "./comparison";
import type { GroupDigest } from "./digest";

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

export const ONE_SEED = "The intervals do not show what another training seed would do.";

export const LIMITS =
  "The intervals come from a paired bootstrap over prompts. With this many figures, an interval can exclude 0 by chance, so the summary names only " +
  `the differences that remain after allowing for that. ${ONE_SEED} If the head was fitted on one of the runs, the other looks more novel than it is.`;

export const NO_PAIRS =
  "The two runs have no prompt in common, so nothing can be paired. Sample both on the same prompts.";

export function describePairing(
  { pairs, prompts, leftOver, step, labels, rightRules, format }: Comparison,
  host: Host = "editor",
): string {
  // A tag that must stand at the end need not be named twice.
  const markers = format.filter((marker) => !format.some((other) => isEnding(other) && other.slice(1) === marker));
  const left = leftOver.flatMap(({ length }, side) => (length > 0 ? [`${length} in ${labels[side]}`] : []));
  return (
    `Matching the runs by prompt gives ${counted(pairs, "pair")} of groups${prompts < pairs ? `, on ${counted(prompts, "prompt")}` : ""}` +
    `${step === null ? "" : `, at step ${step}`}. ${left.length > 0 ? `Groups left over without a match: ${left.join(", and ")}` : "No group is left over"}. ` +
    describeRightRules(rightRules, labels, host) +
    (format.length > 0
      ? ` A trace keeps the format if it has ${new Intl.ListFormat("en").format(markers.map(describeMarker))}.`
      : "")
  );
}

export const shownFigures = ({ figures }: Comparison): ComparedFigure[] =>
  figures.filter(({ values, isFromOutline }) => known(values).some((value) => !isFromOutline || value > 0));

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

export function verdictOn({ difference, values, needsOneHead }: ComparedFigure): keyof typeof VERDICT_MEANINGS {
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

/** A change of accuracy is listed if it would be unlikely for a prompt taken alone. */
const LISTED_CHANCE = 0.05;

/** The surest change first. */
export const changedPrompts = ({ byPrompt }: Comparison): ComparedPrompt[] =>
  byPrompt.filter(({ accuracy }) => accuracy && accuracy.chance <= LISTED_CHANCE).sort(bySureChange);

export const CHANGED_PROMPTS = "Prompts whose accuracy changed";

export const changeHeadings = ({ labels }: Comparison): string[] => [
  "Prompt",
  ...labels.map((label) => `Right in ${label}`),
  "",
];

export function changeCells({ label, solved, accuracy }: ComparedPrompt): string[] {
  return [
    excerpt(label, 70),
    ...solved.map(([right, of]) => `${right} of ${of}`),
    `${gainOf(solved) > 0 ? "higher" : "lower"}${accuracy!.standsOut ? "" : ", maybe by chance"}`,
  ];
}

export function promptLabel(group: Pick<GroupDigest, "name" | "step">, question: string): string {
  return question ? `${group.step === null ? "" : `Step ${group.step}: `}${excerpt(question, 70)}` : groupTitle(group);
}

export const NOVELTY_MOVED = "Where the mean bonus moved most";

export const noveltyHeadings = ({ labels }: Comparison): string[] => ["Prompt", ...labels, "Change"];

/** The hover text of each of `noveltyHeadings`. */
export const noveltyHeadingMeanings = ({ labels }: Comparison): string[] => [
  "",
  ...labels.map((one) => `The group's mean bonus in ${one}.`),
  `The mean bonus in ${labels[1]} minus that in ${labels[0]}.`,
];

export function noveltyCells({ groups, label, bonus }: ListedPair): string[] {
  return [promptLabel(groups[0], label), ...bonus.map((one) => decimal(one)), signed(bonus[1]! - bonus[0]!)];
}
