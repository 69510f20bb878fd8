import { counted, percent } from "../common/text";
import { sum } from "../merci/statistics";
import type { PhraseChanges } from "../overview/phrases";

/** A change of length by more than this share is worth a warning. */
const LONGER = 0.15;

export function describeChanges(
  { prompts, responses, characters, tested, found }: PhraseChanges,
  [first, second]: readonly string[],
): string[] {
  if (prompts === 0)
    return [
      `No prompt comes up in both ${first} and ${second}, so nothing can be paired. Validation dumps ask the same prompts each time.`,
    ];
  if (prompts === 1)
    return ["Only one prompt can be compared, which is too few to show a change in how the policy writes."];
  const basis = `This compares ${first} with ${second}, using ${counted(sum(responses), "response")} to ${counted(prompts, "prompt")}.`;
  const phrases = `Of ${counted(tested, "common phrase")},`;
  const growth = characters[1] / characters[0] - 1;
  return [
    found > 0
      ? `${basis} ${phrases} ${found.toLocaleString("en")} changed by more than chance. About 1 in 20 of those may still be chance.`
      : `${basis} ${phrases} none changed by more than chance.`,
    ...(found > 0 && Math.abs(growth) > LONGER
      ? [
          `Responses also became ${percent(Math.abs(growth))} ${growth > 0 ? "longer" : "shorter"}, which alone makes most phrases ${growth > 0 ? "more" : "less"} common.`,
        ]
      : []),
  ];
}
