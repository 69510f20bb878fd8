import { greatest } from "d3-array";
import { counted } from "../../common/text";
import { stretchesWhere, type TokenRange } from "../../method/filters";
import { markNoise } from "../../method/noise/marks";
import type { UserRule } from "../../method/noise/user-rules";
import type { Settings } from "../../method/settings";
import { sum } from "../../method/statistics";
import { advantageGain, analyseGroup, isScored, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import { isWrong } from "../../runs/outcome/right-rule";
import type { GroupOutline, Run, RunTrace } from "../../runs/run";
import { Summaries, type Summariser } from "../../runs/summaries";
import { gapToTrainer } from "../../runs/trainer-record";
import { isPaid } from "../what-if/changes";
import { isLuckyWinner } from "../luck";
import { keptIfSpared, noiseRegions, type NoiseRegion } from "../trace/regions";
import { ruleForLoop } from "../trace/rules-like";
import { outcomeKeeping, textOf } from "../trace/spans";
import { surveyOf } from "../table/survey";
import { OFF_TOPIC, type Basis, type Case, type Finding } from "./finding";
import { looksLikeCode, looksLikeLoop, STATES_AN_ANSWER, UNFENCED_RULE } from "./suspects";
import { looksLikeSalad } from "./word-salad";

/** The basis is the whole run's, which one group cannot know, so a case has an effect for each. */
type Found = Pick<Case, "range"> & Pick<Finding, "rule"> & { effects: Record<Basis, number> };
type Probe = (trace: ScoredTrace, group: GroupAnalysis) => Found | null;

interface Detector extends Pick<Finding, "kind" | "title" | "detail"> {
  probe: Probe;
}

const WRONG_FAVOURED = "wrong-favoured";

function inEachTrace(kind: string, title: string, detail: string, probe: Probe): Detector {
  return { kind, title, detail, probe };
}

/** How far the trace would move if exactly these tokens were kept. */
function caseOf(
  trace: ScoredTrace,
  group: GroupAnalysis,
  range: TokenRange,
  isKept: (token: number) => boolean,
): Found {
  const { bonus, shaped } = outcomeKeeping(trace, group, isKept);
  return {
    effects: {
      bonus: Math.abs(bonus - trace.scored.bonus),
      advantage: Math.abs((shaped ?? 0) - (trace.shaping?.shaped ?? 0)),
    },
    range: { start: range.start, end: range.end },
  };
}

/** The last code block, if it passes the test and code is being dropped. */
function lastBlockWhere(test: (region: NoiseRegion, trace: ScoredTrace) => boolean): Probe {
  return (trace, group) => {
    const { noiseFilter, codeFilter } = group.settings;
    const region = noiseFilter && codeFilter ? noiseRegions(trace).findLast(({ kind }) => kind === "code") : undefined;
    return region && test(region, trace) ? caseOf(trace, group, region, keptIfSpared(region, trace, group)) : null;
  };
}

/** Kept tokens that a looser test suspects. */
function keptAlthough(
  suspects: (trace: ScoredTrace, group: GroupAnalysis) => (token: number) => boolean,
  ruleFor: (text: string) => UserRule | undefined,
): Probe {
  return (trace, group) => {
    const { decisions } = trace.scored;
    const isSuspect = suspects(trace, group);
    const [first] = stretchesWhere(decisions.length, (token) => decisions[token] === "kept" && isSuspect(token));
    if (!first) return null;
    const rule = ruleFor(
      textOf(
        trace,
        stretchesWhere(decisions.length, isSuspect).find(({ end }) => end > first.start)!,
      ),
    );
    const found = caseOf(trace, group, first, (token) => decisions[token] === "kept" && !isSuspect(token));
    return { ...found, ...(rule && { rule }) };
  };
}

function paidWhere(test: (trace: ScoredTrace, group: GroupAnalysis) => boolean): Probe {
  return (trace, group) => {
    if (!isPaid(trace) || !test(trace, group)) return null;
    const bonus = Math.max(0, trace.scored.bonus - group.bonusSpread!.mean);
    return { effects: { bonus, advantage: advantageGain(trace) ?? 0 } };
  };
}

const keptOffTopic = keptAlthough(
  ({ measurement: { tokens, prompt } }, { settings }) => {
    const marks = markNoise(tokens, prompt, { ...settings, offTopicFilter: true })["off-topic"];
    return (token) => marks[token] !== undefined;
  },
  () => undefined,
);

const DETECTORS: Detector[] = [
  inEachTrace(
    "unclosed-fence",
    "An unclosed code block hides the final answer",
    "A code block that is never closed reaches the end of the response, so the prose after the code is dropped too. The effect is the change if the noise filter spared that block.",
    lastBlockWhere(
      (region, trace) => !trace.scored.noise.code[region.start]!.closed && STATES_AN_ANSWER.test(textOf(trace, region)),
    ),
  ),
  inEachTrace(
    "sql-under-math",
    "A SQL answer is dropped as code",
    "The last code block is SQL, and is probably the answer. The sql preset does not drop such blocks. The effect is the change if the noise filter spared that block.",
    lastBlockWhere((region, trace) => /^sql(?:ite)?$/i.test(trace.scored.noise.code[region.start]!.tag)),
  ),
  inEachTrace(
    "unfenced-code",
    "What looks like unfenced code or tool output is kept",
    "These kept tokens look like code or a tool's output, but the noise filter recognises those only by ``` fences and tags. The effect is the change if they were dropped.",
    keptAlthough(
      ({ measurement, scored }) => {
        const marks = looksLikeCode(measurement.tokens);
        return (token) => marks[token]! && !scored.noise.code[token] && !scored.noise.tool[token];
      },
      () => UNFENCED_RULE,
    ),
  ),
  inEachTrace(
    "slipped-loop",
    "What may be a loop is kept",
    "These kept tokens lie in a long passage that repeats itself with different numbers. It may be a loop that the noise filter missed, or a real list of cases. The effect is the change if they were dropped.",
    keptAlthough(({ measurement }) => {
      const marks = looksLikeLoop(measurement.tokens);
      return (token) => marks[token]!;
    }, ruleForLoop),
  ),
  inEachTrace(
    "word-salad",
    "What may be word salad is kept",
    "These kept tokens lie in a long row of words that does not read as a sentence, and that the prompt and the other answers do not share. Such text is always novel, so a right answer that is padded with it can earn the group's highest advantage. The effect is the change if they were dropped.",
    keptAlthough(
      (trace, group) => {
        const marks = looksLikeSalad(trace, group);
        return (token) => marks[token] !== undefined;
      },
      () => undefined,
    ),
  ),
  inEachTrace(
    OFF_TOPIC,
    "The bonus pays for what may be off topic",
    "The bonus raises these traces, and some of their kept tokens lie in sentences that share next to no words with the prompt or the working. They may be padding, or an idea that the trace never takes up. The effect is the change if they were dropped.",
    (trace, group) => (isPaid(trace) ? keptOffTopic(trace, group) : null),
  ),
  inEachTrace(
    WRONG_FAVOURED,
    "The bonus favours a wrong answer",
    "These answers are wrong, but more novel than their group's mean, so the bonus raises their advantage. MERCI allows this: the clip only keeps a negative advantage negative. The effect is what they gain.",
    // A scan cannot know which traces are wrong, so `casesIn` picks those out.
    paidWhere(() => true),
  ),
  inEachTrace(
    "lucky-winners",
    "The bonus rewards a lead that may be luck",
    "These bonuses are only just above their group's mean. If the head were made again, they could as well be below it. The effect is what they gain.",
    paidWhere(isLuckyWinner),
  ),
  inEachTrace(
    "trainer-differs",
    "The trainer logged a different shaped advantage",
    "Open one of these traces to see whether the trainer's settings explain the difference. The effect is its size.",
    (trace) => {
      const gap = gapToTrainer(trace);
      return gap === null ? null : { effects: { bonus: gap, advantage: gap } };
    },
  ),
];

type FoundInGroup = Found & { kind: string; member: number; luck: boolean };

export const CASES: Summariser<FoundInGroup[], RunTrace> = {
  name: "cases",
  ofTrace: (trace) => trace,
  ofGroup(traces, step, settings) {
    const group = analyseGroup({ index: 0, name: "", step, prompt: 0, label: null, traces }, settings);
    return group.traces.filter(isScored).flatMap((trace) =>
      DETECTORS.flatMap(({ kind, probe }) => {
        const found = probe(trace, group);
        return found ? [{ kind, member: trace.number - 1, luck: isLuckyWinner(trace, group), ...found }] : [];
      }),
    );
  },
  unscoredSettings: [],
};

export const casesByGroup = new Summaries(CASES);

export function casesIn(run: Run, group: GroupOutline, settings: Settings): (FoundInGroup & { trace: number })[] {
  const found = group.scored > 0 ? casesByGroup.of(run, group, settings) : [];
  const holds = ({ kind, member }: FoundInGroup): boolean =>
    kind !== WRONG_FAVOURED || isWrong(surveyOf(run, group, settings).traces[member]!);
  return found.filter(holds).map((one) => ({ ...one, trace: group.members[one.member]! }));
}

export function findingsInTraces(run: Run, settings: Settings, basis: Basis): Finding[] {
  const all = run.groups.flatMap((group) => casesIn(run, group, settings));
  return DETECTORS.flatMap(({ kind, title, detail }) => {
    const cases = all
      .filter((one) => one.kind === kind)
      .map(({ trace, effects, range, luck }) => ({
        trace,
        effect: effects[basis],
        ...(range && { range }),
        ...(luck && { luck }),
      }));
    const effect = sum(cases.map((one) => one.effect));
    const rule = greatest(
      all.filter((one) => one.kind === kind && one.rule),
      ({ effects }) => effects[basis],
    )?.rule;
    return cases.length > 0
      ? [{ kind, title: `${title} in ${counted(cases.length, "trace")}`, detail, effect, cases, ...(rule && { rule }) }]
      : [];
  });
}
