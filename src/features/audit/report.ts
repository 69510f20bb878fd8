// The keys are those of `audit --json`.
import type { TriedGroup } from "../farming/trials";
import type { ProbeName } from "./rewrites";

/** A `stand-in` is a seen response after another problem's prompt, for want of unseen traces. */
export type Exposure = "seen" | "unseen" | "stand-in";

export interface CountingAudit {
  /** Spearman's, between the head's and the reference's mean u of each trace. */
  rank_correlation: number | null;
  /** The same for single tokens, which coin noise keeps low even for a perfect head. */
  token_rank_correlation: number | null;
  /** Of the pairs of traces that the reference tells clearly apart, the share that the head puts in the same order. */
  concordance: number | null;
  pairs: number;
  /** The factor by which a trace's mean u is off, either way, in the median; at the worse end of the scale. */
  scale_error: number | null;
  seen_u: number | null;
  unseen_u: number | null;
  /** The chance that an unseen trace has a higher mean u than a seen one. */
  auc: number | null;
  points: { u: number; reference: number; exposure: Exposure }[];
}

/** Seen traces against copies with other numbers, names or formatting, which the head has not seen. */
export interface ChangeAudit {
  pairs: number;
  /** The share in which the copy has the higher mean u. */
  higher: number | null;
}

/** Each is null where the rollouts give too little to test on. */
export interface Generalising {
  phrases: number;
  /** Spearman's, between a phrase's u in another problem and how few problems it was seen in. */
  move: number | null;
  /** The share by which u is lower for the phrases of several problems than for those of one. */
  move_drop: number | null;
  reworded: number;
  /** The same, with the phrase in other words. */
  paraphrase: number | null;
  /** Only in a saved audit: how often a solution with new results was above one with known ones. */
  path_by_u?: number | null;
  path_by_bonus?: number | null;
}

/** With 0 coins, the luck is in which visits were counted. Spreads are standard deviations, as shares of the mean. */
export interface CoinAudit {
  coins: number;
  u_spread: number;
  bonus_spread: number | null;
  /** How far B really spreads among traces of one prompt. */
  group_spread: number | null;
}

/** Seen traces, against the same traces after one change. */
export interface Probe {
  change: ProbeName;
  traces: number;
  bonus_before: number;
  bonus_after: number;
  /** The mean change of B and its standard error, and the mean size of the change, as shares of B before. */
  moved: number;
  error: number | null;
  moved_either_way: number;
}

/** Shares of the variance of u, each taken alone. */
export interface Explained {
  among: "seen" | "unseen";
  tokens: number;
  token_identity: number | null;
  position: number | null;
  surprisal: number | null;
  /** The model whose surprisal that is. */
  surprisal_of: string | null;
  /** What luck alone must cause. */
  coins: number | null;
}

export interface Verdict {
  /** `ranks` is a head that orders traces rightly, on a scale that is off. */
  result: "counts" | "ranks" | "fails" | "inconclusive";
  passed: boolean;
  /** It recognises a phrase in another problem. Null where that could not be tested. */
  generalises: boolean | null;
  sentences: string[];
}

export interface Audit {
  head: string;
  model: string;
  /** For an ngram head, which has no model. */
  wording_only?: true;
  sample: { seen_traces: number; unseen_traces: number; stand_ins: number; visits: number; sampled_visits: number };
  /** What to bear in mind. */
  notes: string[];
  counting: CountingAudit;
  changes: ChangeAudit;
  generalising: Generalising;
  coin_noise: CoinAudit;
  probes: Probe[];
  explained: Explained;
  verdict: Verdict;
}

/** The farming test is kept as novelty, so that its figures can follow the settings. */
export interface AuditResult {
  audit: Audit;
  tried: TriedGroup[];
}
