/** A trace's outline as the views show it: named sections, and the places where its answer appears or changes. */
import { excerpt } from "../../common/text";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import type { Trace } from "../../rollouts/trace";
import type { FilteredTrace } from "../../runs/analysis";
import { isChoice, statedAnswers, type FirstAnswer, type StatedAnswer } from "../../runs/outline/answers";
import { bonusShares, outlineOfTrace, shareAfterAnswer } from "../../runs/outline/figures";
import { SECTION_NAMES } from "../../runs/outline/kinds";
import type { Section } from "../../runs/outline/sections";

export interface ShownSection extends Section {
  /** Such as "Checking 2". */
  name: string;
  /** Its first words. */
  opening: string;
  bonusShare: number | null;
}

export interface AnswerChange extends StatedAnswer {
  from: string;
}

export interface TraceOutline {
  sections: ShownSection[];
  firstAnswer: FirstAnswer | null;
  shareAfterAnswer: number | null;
  changes: AnswerChange[];
}

const OPENING_CHARACTERS = 70;

/** "18" and then "A" may name the same choice, so a letter is compared only with a letter. */
const changesIn = rememberLast(({ response }: Trace): AnswerChange[] => {
  const latest = new Map<boolean, string>();
  return statedAnswers(response, false).flatMap((stated) => {
    const from = latest.get(isChoice(stated.text));
    latest.set(isChoice(stated.text), stated.text);
    return from === undefined || from === stated.text || isSame(from, stated.text) ? [] : { ...stated, from };
  });
});

/** A decimal may be the other value, rounded. */
function isSame(one: string, other: string): boolean {
  const valueOf = (text: string): number => {
    const [top, bottom = 1] = text.replaceAll(",", "").split("/").map(Number);
    return top! / bottom;
  };
  const isRounded = (rounded: string, exact: string): boolean =>
    rounded.includes(".") && Math.abs(valueOf(rounded) - valueOf(exact)) < 10 ** -rounded.split(".")[1]!.length;
  return valueOf(one) === valueOf(other) || isRounded(one, other) || isRounded(other, one);
}

export function traceOutline(filtered: FilteredTrace, settings: Settings): TraceOutline {
  const { trace } = filtered;
  const { sections, firstAnswer } = outlineOfTrace(trace);
  const shares = bonusShares(filtered, settings);
  const counts = { check: 0, "other-way": 0 };
  const shown = sections.map(({ start, end, kind }, at): ShownSection => {
    const words = trace.response.slice(start, Math.min(end, start + 4 * OPENING_CHARACTERS));
    return {
      ...{ start, end, kind },
      name: SECTION_NAMES[kind] + (kind === "check" || kind === "other-way" ? ` ${++counts[kind]}` : ""),
      opening: excerpt(words.replace(/<\/?think>/g, ""), OPENING_CHARACTERS),
      bonusShare: shares?.[at] ?? null,
    };
  });
  return { sections: shown, firstAnswer, shareAfterAnswer: shareAfterAnswer(trace), changes: changesIn(trace) };
}

/** Without a check or another way, a response is only its working and its answer, and needs no guide. */
export const hasDetours = (sections: readonly Section[]): boolean =>
  sections.some(({ kind }) => kind === "check" || kind === "other-way");
