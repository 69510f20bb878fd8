import { capitalised, excerpt } from "../../common/text";
import type { Parting } from "./parting";
import type { Result } from "./results";
import type { Side } from "./sides";

/** A number as a reader would write it, without LaTeX. */
export const plainNumber = (text: string): string =>
  excerpt(text.replace(/\\[dt]?frac\{(.*?)\}\{(.*?)\}/, "$1/$2").replace(/\{(,)\}|\$|\\!/g, "$1"), 12);

/** As the trace writes it, but a fraction that is whole, such as 100/4, is written out. */
export const nameOf = ({ key, text }: Result): string =>
  plainNumber(/\/|frac/.test(text) && /^-?\d+$/.test(key) ? key : text);

/** "right traces", or "trace that answers 167". */
function nounFor({ are }: Side<unknown>, isPlural: boolean): string {
  const noun = isPlural ? "traces" : "trace";
  if (are === "answering otherwise") return `${noun} with another answer`;
  if (typeof are === "string") return `${are} ${noun}`;
  return `${noun} that ${isPlural ? "answer" : "answers"} ${plainNumber(are.answering)}`;
}

function whoReaches(side: Side<unknown>, count: number): string {
  const size = side.members.length;
  if (size === 1) return `the ${nounFor(side, false)} reaches`;
  const which = count < size ? `${count} of the ${size}` : size === 2 ? "both" : `all ${size}`;
  return `${which} ${nounFor(side, true)} reach`;
}

function whoLacks(side: Side<unknown>, count: number): string {
  const size = side.members.length;
  if (size === 1) return `the ${nounFor(side, false)} does not`;
  if (count > 0) return `only ${count} of the ${size} ${nounFor(side, true)} ${count === 1 ? "does" : "do"}`;
  return size === 2 ? `neither ${nounFor(side, false)} does` : `none of the ${size} ${nounFor(side, true)} does`;
}

export function describeParting(parting: Parting<unknown>, side: Side<unknown>, otherSide: Side<unknown>): string {
  const { result, reaching, others } = parting;
  return `${capitalised(whoReaches(side, reaching))} ${nameOf(result)}, and ${whoLacks(otherSide, others)}.`;
}
