/** A comparison as the paragraph that one would read out at a lab meeting. */
import { groups, min } from "d3-array";
import { compact, counted, decimal, excerpt, percent, signed } from "../../common/text";
import { gainOf } from "./accuracy-changes";
import type { WordingAgreement } from "./against-wording";
import type { BrokenSide, Fault } from "./broken";
import type { ComparedFigure, Comparison } from "./comparison";
import { known } from "../../method/statistics";
import { describeOutcomes } from "../overview/collapse";
import { describeMarker } from "../overview/events/format";
import { passKey } from "../overview/group-figures";
import { changedPrompts, isBeyondNoise, NO_PAIRS, verdictOn } from "./wording";

const FAULTS_NAMED = 3;

const listed = (parts: readonly string[]): string => new Intl.ListFormat("en").format(parts);
const amountOf = (value: number): string => Number(compact(value)).toLocaleString("en");
const share = (value: number): string => `${Number(decimal(100 * value, 1))}%`;
const describeSteps = ([from, to]: readonly [number, number]): string =>
  from === to ? `step ${from}` : `steps ${from} to ${to}`;

function describeFault(
  { kind, own, other, marker }: Fault,
  { isCutOffLogged }: Comparison,
  otherLabel: string,
): string {
  const against = other === null ? "" : ` (${share(other)} in ${otherLabel})`;
  const responses = `${share(own)} of its responses`;
  switch (kind) {
    case "garbled":
      return `${responses} are garbled${against}`;
    case "loops":
      return `${responses} loop${against}`;
    case "empty":
      return `${responses} are empty${against}`;
    case "cut-off":
      return `${responses} ${isCutOffLogged ? "are" : "seem to be"} cut off${against}`;
    case "off-format":
      return `${responses} break the format (mostly by lacking ${describeMarker(marker!)}${other === null ? "" : `; ${share(other)} in ${otherLabel}`})`;
    case "right-unpaid":
      return `${responses} that give the expected answer count as wrong${against}`;
    case "wrong-paid":
      return `${share(own)} of its well-rewarded responses do not give the expected answer${against}`;
    case "guesses":
      return `it answers with next to no reasoning (a median of ${counted(Math.round(own), "character")}, against ${amountOf(other!)} in ${otherLabel})`;
  }
}

export function describeBroken(comparison: Comparison, side: number, { faults, steps }: BrokenSide): string {
  const { labels } = comparison;
  const named = faults.slice(0, FAULTS_NAMED).map((fault) => describeFault(fault, comparison, labels[1 - side]!));
  return `${labels[side]} looks broken${steps ? ` by the end (${describeSteps(steps)})` : ""}: ${listed(named)}.`;
}

const figureOf = ({ figures }: Comparison, key: string): ComparedFigure | undefined =>
  figures.find((figure) => figure.key === key && figure.difference);

function describeScope({ prompts, pairs, leftOver, steps, step, end }: Comparison): string {
  const when = step !== null ? ` at step ${step}` : end ? ` over ${describeSteps([steps[0]!, steps.at(-1)!])}` : "";
  const isSmallPart = leftOver.some(({ length }) => length > pairs);
  return isSmallPart
    ? `On the ${counted(prompts, "prompt")} that the runs share${when}`
    : `On ${counted(prompts, "prompt")}${when}`;
}

/** The accuracy, or where that is unknown, the reward. */
function describeSuccess(comparison: Comparison, figure: ComparedFigure): string[] {
  const { labels, end } = comparison;
  const isAccuracy = figure.key === passKey(1);
  const [a, b] = figure.values.map((value) => (isAccuracy ? share(value!) : decimal(value)));
  const amount = (value: number): string => (isAccuracy ? signed(100 * value, 1) : signed(value));
  const { value, interval } = figure.difference!;
  const opening = `${describeScope(comparison)}, ${isAccuracy ? "accuracy" : "the mean reward"} is`;
  const change = `${amount(value)}${isAccuracy ? " points" : ""}${interval ? `, 95% interval ${interval.map(amount).join(" to ")}` : ""}`;
  const verdict = isBeyondNoise(figure)
    ? "is more than chance"
    : `may be chance${figure.difference!.within_noise ? "" : " among this many figures"}`;
  const last = isAccuracy && end?.accuracy;
  return [
    verdictOn(figure) === "no difference"
      ? `${opening} ${a} in both.`
      : `${opening} ${a} in ${labels[0]} and ${b} in ${labels[1]}, a difference that ${verdict} (${change}).`,
    ...(last ? [`At ${describeSteps(end.steps)} it is ${share(last[0])} and ${share(last[1])}.`] : []),
    ...(figure.isBent ? ["A run seems to lack its groups with equal rewards, which biases that."] : []),
  ];
}

/** What the second side has if a figure is higher, and if it is lower, and how its values are written. */
type FigureWords = [higher: string, lower: string, write: (value: number) => string];

const FIGURE_WORDS: Record<string, FigureWords> = {
  mean_reward: ["a higher mean reward", "a lower mean reward", decimal],
  truncated_share: ["more responses cut off", "fewer responses cut off", share],
  format_share: ["more responses that keep the format", "fewer responses that keep the format", share],
  tokens: ["longer responses", "shorter responses", (value) => `${amountOf(value)} tokens`],
  characters: ["longer responses", "shorter responses", (value) => `${amountOf(value)} characters`],
  distinct_answers: [
    "more distinct answers in a group",
    "fewer distinct answers in a group",
    (value) => decimal(value, 1),
  ],
  ngram_overlap: ["more overlap in wording within a group", "less overlap in wording within a group", share],
  no_variance_share: ["more groups with equal rewards", "fewer groups with equal rewards", share],
  entropy: ["a higher entropy", "a lower entropy", decimal],
  mean_bonus: ["a higher bonus", "a lower bonus", decimal],
  bonus_right: ["a higher bonus for right traces", "a lower bonus for right traces", decimal],
  bonus_wrong: ["a higher bonus for wrong traces", "a lower bonus for wrong traces", decimal],
  noise_share: ["more code, loops and other noise", "less code, loops and other noise", share],
  checks: ["more checks in a trace", "fewer checks in a trace", (value) => decimal(value, 2)],
  other_ways: ["more other ways tried in a trace", "fewer other ways tried in a trace", (value) => decimal(value, 2)],
  after_answer_share: ["more of its text after the first answer", "less of its text after the first answer", share],
  check_bonus_share: ["more of its bonus in checks", "less of its bonus in checks", share],
  other_way_bonus_share: ["more of its bonus in other ways", "less of its bonus in other ways", share],
  answer_bonus_share: ["more of its bonus in the answer", "less of its bonus in the answer", share],
};

/** The other figures that stand out, less those that only say the same again. */
function describeOthers(comparison: Comparison, told: ComparedFigure | undefined): string {
  const { figures, labels, ks, isCutOffLogged } = comparison;
  const moved = figures.filter((figure) => isBeyondNoise(figure) && figure !== told);
  const has = (key: string): boolean => moved.some((figure) => figure.key === key);
  const isSaidAgain = ({ key }: ComparedFigure): boolean =>
    (key === "characters" && has("tokens")) ||
    (key.startsWith("bonus_") && has("mean_bonus")) ||
    (key.startsWith("pass@") && ks.some((k) => k > Number(key.slice(5)) && has(passKey(k))));
  const followsAccuracy = ({ key, difference }: ComparedFigure): boolean =>
    key === "mean_reward" && told !== undefined && Math.abs(difference!.value - told.difference!.value) < 1e-9;
  const parts = moved
    .filter((figure) => !isSaidAgain(figure) && !followsAccuracy(figure))
    .map(({ key, title, values, difference, isFromOutline }) => {
      const name = title.toLowerCase();
      const [higher, lower, write] = FIGURE_WORDS[key] ?? [
        `a higher ${name}`,
        `a lower ${name}`,
        key.startsWith("pass@") ? share : decimal,
      ];
      const doubt = isFromOutline || (key === "truncated_share" && !isCutOffLogged) ? "an estimated " : "";
      return `${difference!.value > 0 ? higher : lower} (${doubt}${write(values[1]!)} against ${write(values[0]!).replace(/ \w+$/, "")})`;
    });
  if (parts.length > 0) return `By more than chance, ${labels[1]} has ${listed(parts)}.`;
  return moved.length > 0 ? "" : `No ${told ? "other " : ""}figure differs by more than chance.`;
}

function describePrompts(comparison: Comparison): string {
  const { byPrompt, canSingleOut, labels } = comparison;
  if (!byPrompt.some(({ accuracy }) => accuracy)) return "";
  const found = changedPrompts(comparison).filter(({ accuracy }) => accuracy!.standsOut);
  if (found.length === 0) return canSingleOut ? "On no single prompt does accuracy differ by more than chance." : "";
  const ways = groups(found, ({ solved }) => (gainOf(solved) > 0 ? "better" : "worse")).map(([way, own]) => {
    const { label, solved } = own[0]!;
    const [from, to] = solved.map(([right, of]) => `${right} of ${of}`);
    return `${way} on ${counted(own.length, "prompt")} (${own.length > 1 ? "most clearly " : ""}from ${from} right to ${to} on “${excerpt(label, 50)}”)`;
  });
  return `Tested prompt by prompt, ${labels[1]} is ${listed(ways)}.`;
}

/** Of a broken side, more has been said already. */
function describeCollapses({ byPrompt, labels, broken }: Comparison): string[] {
  return labels.flatMap((label, side) => {
    const collapses = known(byPrompt.map((prompt) => prompt.collapses[side]));
    if (collapses.length === 0 || broken[side]) return [];
    const onsets = known(collapses.map(({ step }) => step));
    const when = onsets.length > 0 ? `, from step ${min(onsets)}` : "";
    return `In ${label}, ${collapses.length.toLocaleString("en")} of ${counted(byPrompt.length, "prompt")} collapsed${when}: ${describeOutcomes(collapses)}.`;
  });
}

function describeAgainstWording(agreement: WordingAgreement, labels: Comparison["labels"]): string[] {
  const { side, same_order: sameOrder, interval, correlation, prompts } = agreement;
  return [
    `Both runs scored the same traces, and ${labels[side]} counts wording only.`,
    `It puts two traces of a group in the same order as the bonus of ${labels[1 - side]} ${percent(sameOrder)} of the time ` +
      `(95% interval ${interval.map(percent).join(" to ")} over ${counted(prompts, "prompt")}; chance is 50%).`,
    `Within groups, the two bonuses have a correlation of ${decimal(correlation, 2)}.`,
    "Where they differ, the cause may be reasoning, but it may also be luck, or that the two heads counted different rollouts.",
  ];
}

/** All of the paragraph that follows the sentences on a broken side. */
export function describeDifferences(comparison: Comparison): string[] {
  if (comparison.pairs === 0) return [NO_PAIRS];
  // The traces are the same, so any other difference is only in how they were split into tokens.
  if (comparison.againstWording) return describeAgainstWording(comparison.againstWording, comparison.labels);
  const compared = comparison.figures.filter(({ difference }) => difference);
  const collapses = describeCollapses(comparison);
  if (compared.every((figure) => verdictOn(figure) === "no difference"))
    return [
      `The ${comparison.leftOver.flat().length > 0 ? "paired groups" : "runs"} show no difference.`,
      ...collapses,
    ];
  const success = figureOf(comparison, passKey(1)) ?? figureOf(comparison, "mean_reward");
  return [
    ...(success ? describeSuccess(comparison, success) : []),
    describePrompts(comparison),
    ...collapses,
    comparison.canTestFigures
      ? describeOthers(comparison, success)
      : "There are too few prompts to tell a difference in the means from chance.",
  ].filter(Boolean);
}

export function paragraphOf(comparison: Comparison): string[] {
  const broken = comparison.broken.flatMap((one, side) => (one ? describeBroken(comparison, side, one) : []));
  return [...broken, ...describeDifferences(comparison)];
}
