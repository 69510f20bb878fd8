import type { TokenRange } from "../../method/filters";
import type { UserRule } from "../../method/noise/user-rules";

/** What effects are measured in: the shaped advantage, or the bonus where the run has no groups with rewards. */
export type Basis = "advantage" | "bonus";

/** The kind of finding that the off-topic filter answers. */
export const OFF_TOPIC = "off-topic";

export interface Case {
  /** Its place in the run. */
  trace: number;
  effect: number;
  /** The trace is ahead of its group by no more than luck can give. */
  luck?: boolean;
  /** Where to look. */
  range?: TokenRange | undefined;
}

export interface Finding {
  kind: string;
  title: string;
  /** What it means, and what the effect measures. */
  detail: string;
  /** A rule that would drop what the largest case shows. */
  rule?: UserRule;
  /** Summed over the run. */
  effect: number;
  /** The largest effect first. */
  cases: Case[];
}
