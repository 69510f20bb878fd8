import type { Change } from "./course";
import type { EventKind, Measure } from "./measures";

export type Move = [before: number, after: number];

/** A change in one figure of a run, with what is needed to judge it and to word it. */
export interface RunEvent extends Change {
  kind: EventKind;
  /** What changed. The last three are figures of whole groups or of the whole run, and have no `measure`. */
  name: Measure["name"] | "reward-part" | "reward-unrelated" | "diversity";
  measure: Measure | null;
  /** The figure over the steps `before` and `after`. */
  figures: [before: number | null, after: number];
  /** The mean reward and the share of right answers over the same steps, where both sides have them. */
  reward: Move | null;
  right: Move | null;
  /** The marker that is missing most often, or the part of the reward that fell, or what became less diverse. */
  subject: string | null;
  /** False for a change that healthy training also shows. */
  isProblem: boolean;
}
