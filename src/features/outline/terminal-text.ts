import { indented } from "../../common/columns";
import type { StatedAnswer } from "../../runs/outline/answers";
import type { TraceOutline } from "./outline";
import { describeBonusShare, describeOutline, nameChange, nameFirstAnswer } from "./wording";

const answerAsJson = ({ start, end, text }: StatedAnswer): object => ({ start, end, answer: text });

export function outlineAsJson({ sections, firstAnswer, changes }: TraceOutline): object {
  return {
    sections: sections.map(({ start, end, kind, bonusShare }) => ({ start, end, kind, bonus_share: bonusShare })),
    first_answer: firstAnswer && answerAsJson(firstAnswer),
    answer_changes: changes.map((change) => ({ ...answerAsJson(change), from: change.from })),
  };
}

export function outlineAsText(outline: TraceOutline): string[] {
  const { sections, firstAnswer, changes } = outline;
  if (sections.length === 0) return indented(["It has no text."]);
  const rows = [
    ...sections.map((section) => {
      const share = describeBonusShare(section);
      return { start: section.start, text: `${section.name}${share && ` (${share})`}: ${section.opening}` };
    }),
    ...(firstAnswer ? [{ start: firstAnswer.start, text: `  ${nameFirstAnswer(firstAnswer)}` }] : []),
    ...changes.map((change) => ({ start: change.start, text: `  ${nameChange(change)}` })),
  ].sort((a, b) => a.start - b.start);
  const width = String(rows.at(-1)!.start).length;
  return indented([
    describeOutline(outline),
    ...rows.map(({ start, text }) => `${String(start).padStart(width)}  ${text}`),
  ]);
}
