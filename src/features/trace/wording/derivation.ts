import { compact, counted, decimal } from "../../../common/text";
import { isBonusWithheld } from "../../../method/group";
import { isScored, type GroupAnalysis, type ScoredTrace } from "../../../runs/analysis";
import { funnelOf } from "../funnel";

/** Each step's name in `explain --json`, which stays as released, and the name that people read. */
const NAMES = {
  Tokens: "Length",
  "After percentile": "Top tokens",
  "After coherence": "In long stretches",
  "After noise": "Kept tokens",
  Σu: "Total novelty",
  "Σ√u": "Total √novelty",
  B: "Bonus",
  μ: "Group mean μ",
  σ: "Group spread σ",
  Exploration: "Exploration",
  "× γ": "Weighted by γ",
  A: "Advantage",
  "Before the clip": "Before the clip",
  Clip: "Clip",
  Shaped: "Shaped advantage",
};

/** One line of a calculation. The working has digits enough to be checked by hand. */
export interface DerivationStep {
  key: keyof typeof NAMES;
  name: string;
  working: string;
  value: number | null;
}

const figure = (value: number): string => decimal(value, 4);

function step(key: DerivationStep["key"], working: string, value: number | null): DerivationStep {
  return { key, name: NAMES[key], working, value };
}

function bonusSteps(trace: ScoredTrace, { settings }: GroupAnalysis): DerivationStep[] {
  const { length, keptCounts, keptSum, bonus } = trace.scored;
  const [, top, coherent, clean] = funnelOf(trace);
  const cumulative = settings.ablation === "cumulative-std";
  const quotient = `${figure(keptSum)} / ${settings.length === "kept" ? keptCounts.length : length}`;
  const masked = trace.measurement.tokens.length - length;
  return [
    step("Tokens", `tokens in the response${masked > 0 ? `, not counting ${masked} masked` : ""}`, length),
    step("After percentile", `the most novel ${compact(100 * settings.top)}% of ${length}, rounded up`, top!.tokens),
    step(
      "After coherence",
      `${coherent!.removedTokens} dropped in stretches shorter than ${settings.minRun}`,
      coherent!.tokens,
    ),
    step("After noise", `${clean!.removedTokens} dropped as noise, such as code or loops`, clean!.tokens),
    step(cumulative ? "Σ√u" : "Σu", `summed over ${counted(keptCounts.length, "kept token")}`, keptSum),
    step("B", keptCounts.length === 0 ? "no token is kept" : cumulative ? quotient : `√(${quotient})`, bonus),
  ];
}

function explorationSteps(trace: ScoredTrace, group: GroupAnalysis): DerivationStep[] {
  const perToken = group.settings.ablation === "token-level";
  const { mean, sigma } = (perToken ? group.tokenSpread : group.bonusSpread) ?? { mean: 0, sigma: 0 };
  const among = perToken
    ? "√novelty of the group's kept tokens"
    : `bonus of ${counted(group.traces.filter(isScored).length, "trace")}`;
  const working = perToken
    ? `mean over ${trace.scored.length} tokens of max(0, (√novelty − μ) / σ), with 0 for a dropped token`
    : `max(0, (${figure(trace.scored.bonus)} − ${figure(mean)}) / ${figure(sigma)})`;
  const isFlat = figure(sigma) === figure(0) && !trace.exploration;
  const whyNone = isBonusWithheld(trace, group.settings)
    ? "the bonus is set to raise only answers that are shown to be right"
    : isFlat && "the group has no spread, so no trace is ahead";
  return [
    step("μ", `the mean ${among}`, mean),
    step("σ", "their population standard deviation", sigma),
    step("Exploration", whyNone || working, trace.exploration),
    step("× γ", `${Number(figure(group.gamma))} × ${figure(trace.exploration!)}`, group.gamma * trace.exploration!),
  ];
}

function shapingSteps(
  { advantage, advantageSource, reward, shaping }: ScoredTrace,
  group: GroupAnalysis,
): DerivationStep[] {
  if (advantage === null || !shaping)
    return [step("A", "the trace has no reward", null), step("Shaped", "there is no advantage to raise", null)];
  const { alpha, ablation } = group.settings;
  const smaller = `min(${figure(shaping.unclipped)}, ${figure(shaping.ceiling)})`;
  const source =
    advantageSource === "logged"
      ? "as the trainer logged it"
      : `computed from reward ${compact(reward)}, as ${advantageSource} does`;
  return [
    step("A", source, advantage),
    step("Before the clip", `${figure(advantage)} + ${figure(shaping.unclipped - advantage)}`, shaping.unclipped),
    step("Clip", `at most (1 ${advantage < 0 ? "−" : "+"} ${alpha}) × ${figure(advantage)}`, shaping.ceiling),
    step(
      "Shaped",
      ablation === "token-level" ? "mean over the tokens, each clipped by itself" : smaller,
      shaping.shaped,
    ),
  ];
}

export function derivationOf(trace: ScoredTrace, group: GroupAnalysis): DerivationStep[] {
  return [...bonusSteps(trace, group), ...explorationSteps(trace, group), ...shapingSteps(trace, group)];
}

export function stepValue({ value }: DerivationStep): string {
  return Number.isInteger(value) ? String(value) : decimal(value, 4);
}
