import { counted, excerpt } from "../../common/text";
import { sum } from "../../method/statistics";
import type { PhraseChanges } from "./phrases";

/** A change of length by more than this factor is worth saying. */
const LONGER = 1.15;
/** With fewer prompts on a side, finding nothing says little. */
const FEW_PROMPTS = 20;
const SUBJECTS_NAMED = 3;

function describeSubjects({ subjects }: PhraseChanges, [first, second]: readonly string[]): string[] {
  if (subjects.length === 0) return [];
  const named = subjects.slice(0, SUBJECTS_NAMED).map((word) => `“${excerpt(word, 30)}”`);
  return [
    `The prompts of ${first} and of ${second} differ in how often they say ${named.join(", ")}${subjects.length > named.length ? " and other words" : ""}. That alone would change the responses, so only prompts that are alike in this are compared.`,
  ];
}

function describeTooFew({ isPaired, prompts, subjects }: PhraseChanges, [first, second]: readonly string[]): string {
  if (isPaired)
    return `${prompts[0] === 0 ? "No prompt" : "Only one prompt"} can be compared, which is too few to show a change in how the policy writes.`;
  return `${subjects.length > 0 ? "That leaves" : "This has"} ${counted(prompts[0], "prompt")} from ${first} and ${prompts[1].toLocaleString("en")} from ${second}, which is too few to tell a change in the policy from a difference between prompts.`;
}

function describeLength({ characters }: PhraseChanges): string[] {
  if (Math.max(...characters) <= LONGER * Math.min(...characters)) return [];
  const [before, after] = characters.map((mean) => Math.round(mean).toLocaleString("en"));
  return [
    `The mean response went from ${before} to ${after} characters, and changes that only follow from that are left out.`,
  ];
}

export function describeChanges(changes: PhraseChanges, labels: readonly string[]): string[] {
  const { isPaired, prompts, responses, canTest, tested, found } = changes;
  const subjects = describeSubjects(changes, labels);
  if (!canTest) return [...subjects, describeTooFew(changes, labels)];
  const asked = isPaired
    ? counted(prompts[0], "prompt")
    : `${counted(prompts[0], "prompt")} from the first range and ${prompts[1].toLocaleString("en")} others from the second`;
  const doubts =
    found > 0
      ? isPaired && "About 1 in 20 of those may still be chance."
      : Math.min(...prompts) < FEW_PROMPTS && "With so few prompts, only a large change would show.";
  return [
    ...subjects,
    `This compares ${labels[0]} with ${labels[1]}, using ${counted(sum(responses), "response")} to ${asked}.`,
    ...describeLength(changes),
    `Of ${counted(tested, "common phrase")}, ${found > 0 ? found.toLocaleString("en") : "none"} changed by more than chance and length explain.`,
    ...(doubts ? [doubts] : []),
  ];
}
