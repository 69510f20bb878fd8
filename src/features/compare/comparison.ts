import { group, quantileSorted } from "d3-array";
import { known, mean, meanOfKnown, mostCommon, sum } from "../../method/statistics";
import { isBentByFilter, looksFiltered } from "../overview/filtered-dumps";
import { meanBonusOf } from "../overview/group-summary";
import type { PhraseSample } from "../phrases/phrase-sample";
import type { RightRule } from "../../runs/outcome/right-rule";
import { canSingleOut, solvedIn } from "./accuracy-changes";
import { FEWEST_DIFFERING, meanDifference, standingOut, type Difference } from "./bootstrap";
import { brokenSides, endOf, type BrokenSide } from "./broken";
import { comparePrompts, phraseSampleOf, type ComparedPrompt } from "./by-prompt";
import { wordingAgreementOf, type WordingAgreement } from "./against-wording";
import { cautionsOn, hasOneHead, unscoredShares, type Caution } from "./cautions";
import { judgedGroups, type GroupDigest, type RunDigest } from "./digest";
import { bonusesOf, figuresFor, kValues, type Figure } from "./figures";
import { labelsOf } from "./labels";
import { both, pairGroups, sharedSteps, type Both, type Pair } from "./pairing";
import { sharedRules } from "./right-rules";
import { withSymptoms } from "./symptoms";

const MOVERS = 10;

export interface ComparedFigure extends Omit<Figure, "of" | "span"> {
  /** Means over the pairs in which both runs have the figure; where there is none, over each run's own. */
  values: Both<number | null>;
  difference: Difference | null;
  /** How many pairs have it, where not all do. */
  onlyIn: number | null;
  /** A run looks filtered, which bends this figure. */
  isBent: boolean;
  /** The share of each side's traces that it leaves out, for want of a score. */
  unscored: Both<number | null>;
}

export interface BonusSpread {
  traces: number;
  /** The 5th, 25th, 50th, 75th and 95th percentiles. */
  quantiles: number[];
}

export interface ListedPair {
  question: string;
  label: string;
  groups: Both<Pick<GroupDigest, "name" | "step">>;
  /** How many traces are right, of how many. */
  solved: Both<[right: number, of: number]>;
  bonus: Both<number | null>;
  /** The places in their runs of the two traces to look at. */
  traces: Both<number>;
}

export interface Curve extends Pick<Figure, "key" | "title" | "meaning" | "needsOneHead"> {
  points: Both<{ step: number; value: number }[]>;
}

export interface Comparison {
  names: Both<string>;
  /** Short names that tell the two apart. */
  labels: Both<string>;
  sizes: Both<{ groups: number; traces: number }>;
  /** The one step that is compared, if any, and those that could be. */
  step: number | null;
  steps: number[];
  pairs: number;
  prompts: number;
  leftOver: Both<Pick<GroupDigest, "name" | "step" | "question" | "label">[]>;
  rightRules: Both<RightRule>;
  broken: Both<BrokenSide | null>;
  /** The markers that the rewarded traces of both runs have. */
  format: string[];
  isCutOffLogged: boolean;
  /** The last steps of two trainings, and each one's accuracy in them. */
  end: { steps: [from: number, to: number]; accuracy: Both<number> | null } | null;
  /** Whether there are prompts enough to find a difference in the means, and traces enough to find one on a single prompt. */
  canTestFigures: boolean;
  canSingleOut: boolean;
  oneHead: boolean;
  againstWording: WordingAgreement | null;
  unscored: Both<number | null>;
  cautions: Caution[];
  ks: number[];
  figures: ComparedFigure[];
  bonuses: Both<Record<"right" | "wrong", BonusSpread | null>>;
  solvedOnlyBy: Both<ListedPair[]>;
  noveltyMoved: ListedPair[];
  curves: Curve[];
  byPrompt: ComparedPrompt[];
  /** The groups whose text "What changed" reads. */
  phraseSample: PhraseSample;
}

export interface CompareOptions {
  step?: number | null | undefined;
  seed?: number | undefined;
}

function compareFigures(
  figures: readonly Figure[],
  pairs: readonly Pair[],
  oneHead: boolean,
  seed: number,
): Omit<ComparedFigure, "isBent" | "unscored">[] {
  const paired = figures.map(({ of, span, ...figure }) => {
    const all = pairs.map(({ prompt, sides: [a, b] }) => ({ prompt, values: [of(a, b), of(b, a)] }));
    const whole = all.filter(({ values }) => !values.includes(null));
    const comparable = oneHead || !figure.needsOneHead ? whole : [];
    const differences = comparable.map(({ prompt, values }) => ({ prompt, difference: values[1]! - values[0]! }));
    return { figure, all, whole, differences, largest: span?.(pairs.flatMap(({ sides }) => sides)) };
  });
  const standsOut = standingOut(
    paired.map(({ differences }) => differences),
    seed,
  );
  return paired.map(({ figure, all, whole, differences, largest }, at) => {
    const difference = differences.length > 0 ? meanDifference(differences, seed, largest) : null;
    return {
      ...figure,
      onlyIn: whole.length > 0 && whole.length < pairs.length ? whole.length : null,
      values: both((side) => meanOfKnown((whole.length > 0 ? whole : all).map(({ values }) => values[side] ?? null))),
      difference: difference && { ...difference, stands_out: standsOut[at]! && !difference.within_noise },
    };
  });
}

function spreadOf(groups: readonly GroupDigest[], right: boolean): BonusSpread | null {
  const sorted = known(groups.flatMap((one) => bonusesOf(one, right))).sort((a, b) => a - b);
  const quantiles = [0.05, 0.25, 0.5, 0.75, 0.95].map((share) => quantileSorted(sorted, share)!);
  return sorted.length > 0 ? { traces: sorted.length, quantiles } : null;
}

const verdictsOf = ({ traces }: GroupDigest): boolean[] => known(traces.map(({ right }) => right));

function listed({ sides }: Pair, traceOf: (group: GroupDigest) => number): ListedPair {
  return {
    question: sides[0].question,
    label: sides[0].label,
    groups: both((side) => ({ name: sides[side].name, step: sides[side].step })),
    solved: both((side) => [verdictsOf(sides[side]).filter(Boolean).length, verdictsOf(sides[side]).length]),
    bonus: both((side) => meanBonusOf(sides[side])),
    traces: both((side) => sides[side].members[traceOf(sides[side])]!),
  };
}

function solvedOnlyBy(pairs: readonly Pair[], side: 0 | 1): ListedPair[] {
  const fails = (one: GroupDigest): boolean => one.bestRight === null && verdictsOf(one).length > 0;
  return pairs
    .filter(({ sides }) => sides[side].bestRight !== null && fails(sides[1 - side]!))
    .map((pair) => listed(pair, ({ bestRight, mostNovel }) => bestRight ?? mostNovel))
    .sort((a, b) => b.solved[side][0] - a.solved[side][0]);
}

function noveltyMoved(pairs: readonly Pair[]): ListedPair[] {
  const move = ({ bonus: [a, b] }: ListedPair): number => (a === null || b === null ? 0 : Math.abs(b - a));
  return pairs
    .map((pair) => listed(pair, ({ mostNovel }) => mostNovel))
    .filter((one) => move(one) > 0)
    .sort((a, b) => move(b) - move(a))
    .slice(0, MOVERS);
}

/** Each run's own mean at each of its steps, whether or not the other met the same prompts there. */
function curvesOf(groups: Both<readonly GroupDigest[]>, figures: readonly Figure[]): Curve[] {
  const steps = both((side) => [...group(groups[side], ({ step }) => step)].sort(([a], [b]) => (a ?? 0) - (b ?? 0)));
  return figures
    .filter(({ isFromOutline, of }) => !isFromOutline || groups.some((side) => side.some((one) => of(one, one))))
    .map(({ key, title, meaning, needsOneHead, of }) => ({
      ...{ key, title, meaning, needsOneHead },
      points: both((side) =>
        steps[side].flatMap(([step, members]) => {
          const values = known(members.map((one) => of(one, one)));
          return step === null || values.length === 0 ? [] : [{ step, value: mean(values) }];
        }),
      ),
    }))
    .filter(({ points }) => points.some(({ length }) => length > 1));
}

function endOfTraining(pairs: readonly Pair[]): Comparison["end"] {
  const inStep = pairs.filter(({ sides: [a, b] }) => a.step === b.step);
  const steps = endOf(inStep.map(({ sides }) => sides[0].step));
  if (!steps) return null;
  const solved = solvedIn(inStep.filter(({ sides }) => (sides[0].step ?? NaN) >= steps[0]));
  const accuracy = both((side) => solved[side][0] / solved[side][1]);
  return { steps, accuracy: accuracy.some(Number.isNaN) ? null : accuracy };
}

/** Everything that `compare`, its page and its report show. */
export function compareRuns(runs: Both<RunDigest>, { step = null, seed = 0 }: CompareOptions = {}): Comparison {
  const rightRules = sharedRules(runs);
  const { format, groups } = withSymptoms(both((side) => judgedGroups(runs[side], rightRules[side])));
  const pairing = pairGroups(groups, step);
  const { pairs, leftOver } = pairing;
  const oneHead = hasOneHead(pairs);
  const unscored = unscoredShares(pairs);
  const labels = labelsOf(both((side) => runs[side].source));
  const filtered = labels.filter((_, side) => looksFiltered(groups[side]!.filter((one) => one.step !== null)));
  const labelled = pairs.map(({ sides }) => Math.min(...sides.map((one) => verdictsOf(one).length)));
  const ks = kValues(mostCommon(labelled.filter(Boolean)));
  const pairedOn = (side: 0 | 1): GroupDigest[] => pairs.map(({ sides }) => sides[side]);
  const broken = brokenSides(
    both((side) => groups[side].filter((one) => step === null || one.step === step)),
    format,
  );
  const byPrompt = comparePrompts(
    pairs,
    both((side) => broken[side] !== null),
  );
  const againstWording = wordingAgreementOf(pairs);
  return {
    names: both((side) => runs[side].name),
    labels,
    sizes: both((side) => ({
      groups: groups[side].length,
      traces: sum(groups[side].map(({ traces }) => traces.length)),
    })),
    step,
    steps: sharedSteps(groups),
    pairs: pairs.length,
    prompts: new Set(pairs.map(({ prompt }) => prompt)).size,
    leftOver: both((side) =>
      leftOver[side].map(({ name, step, question, label }) => ({ name, step, question, label })),
    ),
    rightRules,
    broken,
    format,
    isCutOffLogged: pairs.every(({ sides }) => sides.every(({ isCutOffLogged }) => isCutOffLogged)),
    end: endOfTraining(pairs),
    canTestFigures: byPrompt.length >= FEWEST_DIFFERING,
    canSingleOut: canSingleOut(byPrompt.flatMap(({ solved, accuracy }) => (accuracy ? [solved] : []))),
    oneHead,
    againstWording,
    unscored,
    // Two heads are the point of a comparison with wording.
    cautions: cautionsOn(pairing, labels, filtered).filter(({ kind }) => !againstWording || kind !== "heads"),
    ks,
    figures: compareFigures(figuresFor(ks), pairs, oneHead, seed).map((figure) => ({
      ...figure,
      isBent: filtered.length > 0 && isBentByFilter(figure.key),
      unscored: figure.needsScore ? unscored : [null, null],
    })),
    bonuses: both((side) => ({ right: spreadOf(pairedOn(side), true), wrong: spreadOf(pairedOn(side), false) })),
    solvedOnlyBy: both((side) => solvedOnlyBy(pairs, side)),
    noveltyMoved: oneHead ? noveltyMoved(pairs) : [],
    byPrompt,
    phraseSample: phraseSampleOf(pairs),
    curves: curvesOf(groups, figuresFor(ks.filter((k) => k === 1 || k === ks.at(-1)))),
  };
}
