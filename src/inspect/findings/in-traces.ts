import { counted } from "../../common/text";
import { stretchesWhere, type TokenRange } from "../../merci/filters";
import { sum } from "../../merci/statistics";
import { advantageGain, isScored, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import { isPaid } from "../changes";
import { keptIfSpared, noiseRegions, type NoiseRegion } from "../regions";
import { outcomeKeeping, textOf } from "../spans";
import type { Basis, Case, Detector } from "./finding";
import { looksLikeCode, looksLikeLoop, STATES_AN_ANSWER } from "./suspects";

type Probe = (trace: ScoredTrace, group: GroupAnalysis, basis: Basis) => Omit<Case, "trace"> | null;

function inEachTrace(kind: string, title: string, detail: string, probe: Probe): Detector {
  return (groups, basis) => {
    const cases = groups.flatMap((group) =>
      group.traces.filter(isScored).flatMap((trace) => {
        const found = probe(trace, group, basis);
        return found ? [{ trace: trace.index, ...found }] : [];
      }),
    );
    if (cases.length === 0) return null;
    const effect = sum(cases.map((one) => one.effect));
    return { kind, title: `${title} in ${counted(cases.length, "trace")}`, detail, effect, cases };
  };
}

/** How far the trace would move if exactly these tokens were kept. */
function caseOf(
  trace: ScoredTrace,
  group: GroupAnalysis,
  basis: Basis,
  range: TokenRange,
  isKept: (token: number) => boolean,
): Omit<Case, "trace"> {
  const { bonus, shaped } = outcomeKeeping(trace, group, isKept);
  const change = basis === "bonus" ? bonus - trace.scored.bonus : (shaped ?? 0) - (trace.shaping?.shaped ?? 0);
  return { effect: Math.abs(change), range: { start: range.start, end: range.end } };
}

/** The last code block, if it passes the test and code is being dropped. */
function lastBlockWhere(test: (region: NoiseRegion, trace: ScoredTrace) => boolean): Probe {
  return (trace, group, basis) => {
    const { noiseFilter, codeFilter } = group.settings;
    const region = noiseFilter && codeFilter ? noiseRegions(trace).findLast(({ kind }) => kind === "code") : undefined;
    return region && test(region, trace)
      ? caseOf(trace, group, basis, region, keptIfSpared(region, trace, group))
      : null;
  };
}

/** Kept tokens that a looser test suspects. */
function keptAlthough(suspects: (trace: ScoredTrace) => (token: number) => boolean): Probe {
  return (trace, group, basis) => {
    const { decisions } = trace.scored;
    const isSuspect = suspects(trace);
    const [first] = stretchesWhere(decisions.length, (token) => decisions[token] === "kept" && isSuspect(token));
    return first
      ? caseOf(trace, group, basis, first, (token) => decisions[token] === "kept" && !isSuspect(token))
      : null;
  };
}

export const TRACE_DETECTORS: Detector[] = [
  inEachTrace(
    "unclosed-fence",
    "An unclosed fence swallowed the answer",
    "A code block that is never closed runs to the end, so the prose after it is dropped as code. The effect is the change if that block were spared.",
    lastBlockWhere(
      (region, trace) => !trace.scored.noise.code[region.start]!.closed && STATES_AN_ANSWER.test(textOf(trace, region)),
    ),
  ),
  inEachTrace(
    "sql-under-math",
    "A SQL answer is dropped as code",
    "The last block is SQL, which the sql preset would leave alone. The effect is the change if that block were spared.",
    lastBlockWhere((region, trace) => /^sql(?:ite)?$/i.test(trace.scored.noise.code[region.start]!.tag)),
  ),
  inEachTrace(
    "unfenced-code",
    "What looks like unfenced code or tool output is kept",
    "The code rule sees only fences, and these kept tokens look like code or a tool's output. The effect is the change if they were dropped.",
    keptAlthough(({ measurement, scored }) => {
      const marks = looksLikeCode(measurement.tokens);
      return (token) => marks[token]! && !scored.noise.code[token];
    }),
  ),
  inEachTrace(
    "slipped-loop",
    "What may be a loop is kept",
    "These kept tokens lie in a long stretch that repeats, apart from its numbers: a loop that slipped through, or an honest list of cases. The effect is the change if they were dropped.",
    keptAlthough(({ measurement }) => {
      const marks = looksLikeLoop(measurement.tokens);
      return (token) => marks[token]!;
    }),
  ),
  inEachTrace(
    "wrong-favoured",
    "The bonus favours a wrong answer",
    "The method allows this: the clip only keeps a negative advantage negative. The effect is what these answers gain.",
    (trace, group, basis) => {
      if (trace.right !== false || !isPaid(trace)) return null;
      if (basis === "bonus") return { effect: Math.max(0, trace.scored.bonus - group.bonusSpread!.mean) };
      return { effect: advantageGain(trace) ?? 0 };
    },
  ),
];
