import { derivationOf } from "../inspect/derivation";
import { findingsOf } from "../inspect/findings";
import { funnelOf } from "../inspect/funnel";
import { luckOf } from "../inspect/luck";
import { noiseRegions, weighRegion } from "../inspect/regions";
import { rankedSpans, weighSpan } from "../inspect/spans";
import { whySentences } from "../inspect/why";
import type { Settings } from "../merci/settings";
import { isScored, tokenAdvantage, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { notesOf } from "../runs/notes";
import { originOf } from "../runs/provenance";
import type { Run } from "../runs/run";
import { promptFidelityOf } from "../traces/trace";

// Every name in this file's output is part of the public contract.

export function traceAsJson(analysis: TraceAnalysis, group: GroupAnalysis, run: Run): object {
  const { trace, scored, shaping } = analysis;
  const perToken = group.settings.ablation === "token-level" && isScored(analysis);
  return {
    index: analysis.index + 1,
    group: group.name,
    step: group.step,
    reward: analysis.reward,
    correct: analysis.right,
    length: scored?.length ?? null,
    kept: scored?.keptCounts.length ?? null,
    bonus: scored?.bonus ?? null,
    advantage: analysis.advantage,
    advantage_source: analysis.advantageSource,
    exploration: analysis.exploration,
    shaped: shaping?.shaped ?? null,
    clipped: shaping?.clipped ?? false,
    decisions: scored?.decisions ?? null,
    ...(perToken && {
      token_shaped: analysis.scored.decisions.map((_, token) => tokenAdvantage(group, analysis, token)),
    }),
    unscored: analysis.unscored,
    group_marks: notesOf(group, run).map(({ mark }) => mark),
    origin: originOf(trace),
    prompt_fidelity: promptFidelityOf(trace),
  };
}

export function whyAsJson(trace: TraceAnalysis, group: GroupAnalysis): object {
  const why = whySentences(trace, group);
  if (!isScored(trace)) return { why };
  const noise = luckOf(trace, group);
  return {
    why,
    coin_noise: noise && { sigma: noise.sigma, margin: noise.margin, within: noise.withinNoise },
    derivation: derivationOf(trace, group).map(({ name, working, value }) => ({ name, working, value })),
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
  return findings.map(({ kind, title, detail, effect, cases }) => ({
    ...{ kind, title, detail, effect, basis },
    cases: cases.map(({ trace, effect, range, luck = false }) => ({ index: trace + 1, effect, luck, ...range })),
  }));
}
