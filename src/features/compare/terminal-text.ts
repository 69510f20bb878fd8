import { counted, excerpt } from "../../common/text";
import { gainOf } from "./accuracy-changes";
import type { BrokenSide } from "./broken";
import type { Comparison, ListedPair } from "./comparison";
import { passKey } from "../overview/group-figures";
import { both } from "./pairing";
import * as wording from "./wording";
import { paragraphOf } from "./paragraph";
import { rightRuleAsJson } from "../../runs/outcome/wording";
import { describeMarker } from "../overview/events/format";
import type { PhraseChanges } from "../phrases/phrases";
import { aligned, indented, paragraphs } from "../../common/columns";
import { answersAsJson, changesAsJson, collapseAsJson } from "../overview/json";
import { changesAsText } from "../overview/terminal-text";

const LISTED = 10;

function pairAsJson({ question, groups, solved, bonus, traces }: ListedPair): object {
  const runs = both((side) => ({
    group: groups[side].name,
    step: groups[side].step,
    right: solved[side][0],
    labelled: solved[side][1],
    mean_bonus: bonus[side],
    index: traces[side] + 1,
  }));
  return { question, runs };
}

function brokenAsJson(broken: BrokenSide | null, side: 0 | 1): object | null {
  return broken && { faults: broken.faults, steps: broken.steps, index: broken.traces[side] + 1 };
}

/** Every name in this output is part of the public contract. */
export function comparisonAsJson(comparison: Comparison, changes: PhraseChanges): object {
  const { figures, ks, curves } = comparison;
  const byKey = (value: (figure: (typeof figures)[number]) => unknown): object => ({
    ...Object.fromEntries(figures.filter(({ key }) => !key.startsWith("pass@")).map((one) => [one.key, value(one)])),
    pass_at_k: Object.fromEntries(ks.map((k) => [k, value(figures.find(({ key }) => key === passKey(k))!)])),
  });
  return {
    summary: paragraphOf(comparison),
    format: comparison.format.map(describeMarker),
    truncation_estimated: !comparison.isCutOffLogged,
    paired_groups: comparison.pairs,
    paired_prompts: comparison.prompts,
    step: comparison.step,
    bonuses_comparable: figures.some(({ needsOneHead, difference }) => needsOneHead && difference),
    wording_agreement: comparison.againstWording,
    labels: comparison.labels,
    runs: both((side) => ({
      name: comparison.names[side],
      ...comparison.sizes[side],
      ...byKey(({ values }) => values[side]),
      broken: brokenAsJson(comparison.broken[side], side),
      right_from: rightRuleAsJson(comparison.rightRules[side]),
      unscored_share: comparison.unscored[side],
      bonus_quantiles: comparison.bonuses[side],
      unpaired: comparison.leftOver[side].map(({ name, step, question }) => ({ group: name, step, question })),
      solved_alone: comparison.solvedOnlyBy[side].map(pairAsJson),
      over_training: Object.fromEntries(curves.map(({ key, points }) => [key, points[side]])),
    })),
    differences: byKey(({ difference }) => difference),
    novelty_moved: comparison.noveltyMoved.map(pairAsJson),
    prompts: comparison.byPrompt.map(({ question, answers, distinct, solved, accuracy, collapses }) => ({
      question,
      accuracy_change: accuracy && { value: gainOf(solved), p: accuracy.chance, stands_out: accuracy.standsOut },
      runs: both((side) => ({
        right: solved[side][0],
        labelled: solved[side][1],
        distinct_answers: distinct[side],
        answers: answersAsJson(answers[side]),
        collapsed_at: collapses[side]?.step ?? null,
        collapse: collapseAsJson(collapses[side]),
      })),
    })),
    changed_phrases: changesAsJson(changes),
    warnings: comparison.cautions.map(({ text }) => text),
  };
}

export function comparisonAsText(comparison: Comparison, changes: PhraseChanges): string {
  const { names, labels: sides, sizes, leftOver } = comparison;
  const more = ({ length }: readonly unknown[]): string[] =>
    length > LISTED ? [`and ${length - LISTED} more, which --json lists`] : [];
  const list = (title: string, headings: string[], rows: string[][]): string[] =>
    rows.length === 0 ? [] : [title, ...indented([...aligned([headings, ...rows.slice(0, LISTED)]), ...more(rows)])];
  const parts = [
    [
      ...both(
        (side) =>
          `${sides[side]}: ${excerpt(names[side], 200)}, ${counted(sizes[side].traces, "trace")} in ${counted(sizes[side].groups, "group")}`,
      ),
    ],
    [paragraphOf(comparison).join(" ")],
    aligned([wording.figureHeadings(comparison), ...wording.shownFigures(comparison).map(wording.figureCells)]),
    [wording.describePairing(comparison, "terminal"), wording.LIMITS],
    list(
      wording.CHANGED_PROMPTS,
      wording.changeHeadings(comparison),
      wording.changedPrompts(comparison).map(wording.changeCells),
    ),
    list(wording.NOVELTY_MOVED, wording.noveltyHeadings(comparison), comparison.noveltyMoved.map(wording.noveltyCells)),
    changesAsText(changes, sides),
    [
      "Answers to each prompt",
      ...indented([
        ...comparison.byPrompt
          .slice(0, LISTED)
          .map(wording.promptCells)
          .flatMap(([prompt, ...answers]) => [
            prompt!,
            ...indented(answers.map((text, side) => `${sides[side]}: ${text}`)),
          ]),
        ...more(comparison.byPrompt),
      ]),
    ],
    ...leftOver.map((groups, side) => {
      const labels = groups.slice(0, LISTED).map((one) => wording.promptLabel(one, one.label));
      return groups.length > 0 ? [`Left over in ${sides[side]}`, ...indented([...labels, ...more(groups)])] : [];
    }),
  ];
  return paragraphs(parts);
}
