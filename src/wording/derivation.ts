import { compact, counted, decimal } from "../common/text";
import { isScored, type GroupAnalysis, type ScoredTrace } from "../runs/analysis";
import { funnelOf } from "../inspect/funnel";

/** One line of a calculation. The working has digits enough to be checked by hand. */
export interface DerivationStep {
  name: string;
  working: string;
  value: number | null;
}

const figure = (value: number): string => decimal(value, 4);
const step = (name: string, working: string, value: number | null): DerivationStep => ({ name, working, value });

function bonusSteps(trace: ScoredTrace, { settings }: GroupAnalysis): DerivationStep[] {
  const { length, keptCounts, keptSum, bonus } = trace.scored;
  const [, top, coherent, clean] = funnelOf(trace);
  const cumulative = settings.ablation === "cumulative-std";
  const quotient = `${figure(keptSum)} / ${settings.length === "kept" ? keptCounts.length : length}`;
  const masked = trace.measurement.tokens.length - length;
  return [
    step("Tokens", masked > 0 ? `not counting ${masked} masked` : "in the response", length),
    step("After percentile", `ceil(${settings.top} × ${length})`, top!.tokens),
    step("After coherence", `− ${coherent!.removedTokens} in runs shorter than ${settings.minRun}`, coherent!.tokens),
    step("After noise", `− ${clean!.removedTokens} in code, loops or rare text`, clean!.tokens),
    step(cumulative ? "Σ√u" : "Σu", `over the ${keptCounts.length} kept`, keptSum),
    step("B", keptCounts.length === 0 ? "nothing is kept" : cumulative ? quotient : `√(${quotient})`, bonus),
  ];
}

function explorationSteps(trace: ScoredTrace, group: GroupAnalysis): DerivationStep[] {
  const perToken = group.settings.ablation === "token-level";
  const { mean, sigma } = (perToken ? group.tokenSpread : group.bonusSpread) ?? { mean: 0, sigma: 0 };
  const among = perToken
    ? "√u over the group's kept tokens"
    : `B over ${counted(group.traces.filter(isScored).length, "trace")}`;
  const working = perToken
    ? `mean over ${trace.scored.length} tokens of max(0, (√u − μ) / σ) where kept`
    : `max(0, (${figure(trace.scored.bonus)} − ${figure(mean)}) / ${figure(sigma)})`;
  return [
    step("μ", `mean of ${among}`, mean),
    step("σ", "population standard deviation", sigma),
    step(
      "Exploration",
      figure(sigma) === figure(0) && !trace.exploration ? "nothing differs" : working,
      trace.exploration,
    ),
    step("× γ", `${Number(figure(group.gamma))} × ${figure(trace.exploration!)}`, group.gamma * trace.exploration!),
  ];
}

function shapingSteps(
  { advantage, advantageSource, reward, shaping }: ScoredTrace,
  group: GroupAnalysis,
): DerivationStep[] {
  if (advantage === null || !shaping) return [step("A", "no reward", null), step("Shaped", "nothing to shape", null)];
  const { alpha, ablation } = group.settings;
  const smaller = `min(${figure(shaping.unclipped)}, ${figure(shaping.ceiling)})`;
  return [
    step(
      "A",
      advantageSource === "logged" ? "as logged" : `from reward ${compact(reward)}, as ${advantageSource} does`,
      advantage,
    ),
    step("Before the clip", `${figure(advantage)} + ${figure(shaping.unclipped - advantage)}`, shaping.unclipped),
    step("Clip", `(1 ${advantage < 0 ? "−" : "+"} ${alpha}) × ${figure(advantage)}`, shaping.ceiling),
    step("Shaped", ablation === "token-level" ? "mean over tokens, each clipped alone" : smaller, shaping.shaped),
  ];
}

export function derivationOf(trace: ScoredTrace, group: GroupAnalysis): DerivationStep[] {
  return [...bonusSteps(trace, group), ...explorationSteps(trace, group), ...shapingSteps(trace, group)];
}

export function stepValue({ value }: DerivationStep): string {
  return Number.isInteger(value) ? String(value) : decimal(value, 4);
}
