import { derivationOf } from "../wording/derivation";
import { findingsOf } from "../../findings";
import { funnelOf } from "../funnel";
import { luckOf } from "../../luck";
import { noiseRegions } from "../regions";
import { weighRegion } from "../wording/regions";
import { rankedSpans, weighSpan } from "../spans";
import type { TraceRow } from "../../table/survey";
import { whySentences } from "../wording/why";
import type { Settings } from "../../../method/settings";
import { isScored, tokenAdvantage, type GroupAnalysis, type TraceAnalysis } from "../../../runs/analysis";
import type { GroupOutline, Run } from "../../../runs/run";
import { traceFiguresIn } from "../../../runs/trace-figures";

// Every name in this file's output is part of the public contract.

const FIGURES = traceFiguresIn("json");

/** `decisions` stands for each token's, and `perToken` follows it. */
export function traceAsJson(
  row: TraceRow,
  group: GroupOutline,
  marks: string[],
  decisions: unknown,
  perToken?: object,
): object {
  return {
    index: group.members[row.number - 1]! + 1,
    group: group.name,
    step: group.step,
    reward: row.reward,
    correct: row.right,
    right_from: row.rightFrom,
    unrewarded: row.isUnrewarded,
    length: row.length,
    kept: row.kept,
    bonus: row.bonus,
    advantage: row.advantage,
    advantage_source: row.advantageSource,
    exploration: row.exploration,
    shaped: row.shaped,
    clipped: row.clipped,
    ...Object.fromEntries(FIGURES.map(({ key }) => [key, row.figures[key]])),
    decisions,
    ...perToken,
    unscored: row.unscored,
    group_marks: marks,
    origin: row.origin,
    prompt_fidelity: row.fidelity,
  };
}

export function tokensAsJson(trace: TraceAnalysis, group: GroupAnalysis): object | undefined {
  if (group.settings.ablation !== "token-level" || !isScored(trace)) return undefined;
  return { token_shaped: trace.scored.decisions.map((_, token) => tokenAdvantage(group, trace, token)) };
}

export function whyAsJson(trace: TraceAnalysis, group: GroupAnalysis): object {
  const why = whySentences(trace, group);
  if (!isScored(trace)) return { why };
  const noise = luckOf(trace, group);
  return {
    why,
    coin_noise: noise && { sigma: noise.sigma, margin: noise.margin, within: noise.withinNoise },
    derivation: derivationOf(trace, group).map(({ key, working, value }) => ({ name: key, working, value })),
    funnel: funnelOf(trace).map(({ stage, tokens, sum, removedTokens, removedShare }) => ({
      ...{ stage, tokens, sum },
      removed_tokens: removedTokens,
      removed_share: removedShare,
    })),
    spans: rankedSpans(trace, group).map((span) => {
      const { start, end, text, share, without } = weighSpan(span, trace, group);
      return { start, end, text, share, bonus_without: without.bonus, shaped_without: without.shaped };
    }),
    regions: noiseRegions(trace).map((region) => {
      const { kind, start, end, description, places, bonusIfDropped, bonusIfKept, bonusIfAbsent } = weighRegion(
        region,
        trace,
        group,
      );
      return {
        ...{ kind, start, end, description, places },
        bonus_if_dropped: bonusIfDropped,
        bonus_if_kept: bonusIfKept,
        bonus_if_absent: bonusIfAbsent,
      };
    }),
  };
}

export function findingsAsJson(run: Run, settings: Settings): object[] {
  const { basis, findings } = findingsOf(run, settings);
  return findings.map(({ kind, title, detail, effect, share, cases }) => ({
    ...{ kind, title, detail, effect, share, basis },
    cases: cases.map(({ trace, effect, range, luck = false }) => ({ index: trace + 1, effect, luck, ...range })),
  }));
}
