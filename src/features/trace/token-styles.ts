import { decisionAt } from "./funnel";
import type { Decision } from "../../method/filters";
import { forEveryKind } from "../../method/noise/marks";
import { advantageGain, type ScoredTrace } from "../../runs/analysis";
import type { RunGroup } from "../../runs/run";
import { colouringOf, COLOURINGS, type Display } from "./display";
import type { Fill } from "./palette";
import { scaleFor } from "./tint-scale";
import type { TextSpan } from "../../method/noise/tags";

/** How a decision is drawn, without colour. Tokens outside the top fraction are left plain. */
export type Mark = "kept-mark" | "kept-quiet" | "short-run" | "noise" | "masked";

export interface Style {
  fill: Fill | null;
  mark: Mark | null;
}

export interface StyledSpan extends TextSpan, Style {}

export const DECISION_STYLES: Record<Decision, Style> = {
  kept: { fill: "kept", mark: "kept-mark" },
  percentile: { fill: null, mark: null },
  coherence: { fill: "coherence", mark: "short-run" },
  ...forEveryKind((kind): Style => ({ fill: kind, mark: "noise" })),
  masked: { fill: null, mark: "masked" },
};

/** On a trace whose advantage the bonus leaves as it was, the kept tokens earn nothing, and are marked lightly. */
export function styleOf(decision: Decision, trace: ScoredTrace): Style {
  const style = DECISION_STYLES[decision];
  return decision === "kept" && advantageGain(trace) === 0 ? { ...style, mark: "kept-quiet" } : style;
}

export const isKeptMark = (mark: Mark | null): boolean => mark === "kept-mark" || mark === "kept-quiet";

/** How to draw each token. `scaleGroup` is the group whose scale the tints are on. */
export function tokenStyles(trace: ScoredTrace, scaleGroup: RunGroup, display: Display): Style[] {
  const colourBy = colouringOf(trace, display);
  const series = COLOURINGS[colourBy].series?.(trace);
  const scale = scaleFor(scaleGroup, colourBy);
  return trace.scored.decisions.map((final, token) => {
    // Before any filter has run, nothing is singled out.
    const decision = display.stage === "raw" && final !== "masked" ? "percentile" : decisionAt(display.stage, final);
    const { fill, mark } = styleOf(decision, trace);
    if (!series) return { fill, mark };
    const value = series[token];
    return { fill: value == null || final === "masked" ? null : `tint${scale.levelOf(value)}`, mark };
  });
}

/** The tokens that make up the character at an offset: more than one where it is split. */
export function tokensAt(tokens: readonly TextSpan[], offset: number): number[] {
  const last = tokens.findIndex(({ start, end }) => start <= offset && offset < end);
  if (last < 0) return [];
  let first = last;
  while (first > 0 && tokens[first - 1]!.start === tokens[first - 1]!.end) first--;
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}
