import { extent, greatest } from "d3-array";
import { excerpt } from "../common/text";
import { markNoise, NOISE_KINDS } from "../merci/noise/marks";
import type { Settings } from "../merci/settings";
import { allEqual, distinct, known, meanOfKnown, sum } from "../merci/statistics";
import { analyseGroup, type TraceAnalysis } from "../runs/analysis";
import { perGroup } from "../runs/per-group";
import type { Run } from "../runs/run";
import { promptTextOf } from "../traces/trace";
import { answerCounts, overlapOf } from "./diversity";
import { coreOf } from "../traces/question";

/** Words, digits and signs: the same cut for both runs, whatever their tokenizers, and for unscored ones too. */
const PIECE = /\s*(?:\p{Script=Han}|\p{L}+|\S)|\s+/gu;

/** What a comparison needs of a group. It holds no response, so that runs of any size can be compared. */
export interface GroupDigest {
  index: number;
  name: string;
  step: number | null;
  core: string;
  question: string;
  traces: { right: boolean | null; bonus: number | null }[];
  reward: number | null;
  rewardRange: number[];
  heldOut: number;
  equalRewards: boolean | null;
  tokens: number | null;
  characters: number;
  noiseShare: number;
  answers: number[];
  overlap: number | null;
  entropy: number | null;
  /** The fingerprints of the backbone and the head; null where they are not recorded, or are mixed. */
  instruments: string | null;
  /** How many of its traces the head was fitted on. */
  fittedOn: number;
  sampling: Record<string, unknown> | null;
  /** The places in the run of the trace with the highest bonus, and of the right one with the highest. */
  mostNovel: number;
  bestRight: number | null;
}

export interface RunDigest {
  name: string;
  /** Where it came from, as a path or a checkpoint's name. */
  source: string;
  groups: GroupDigest[];
}

function noiseShareOf(pieces: string[], prompt: string, settings: Settings): number {
  const marks = markNoise(pieces, prompt, settings);
  const lengths = pieces.map(({ length }) => length);
  return sum(lengths.filter((_, at) => NOISE_KINDS.some((kind) => marks[kind][at]))) / (sum(lengths) || 1);
}

function instrumentsOf(scored: readonly TraceAnalysis[]): string | null {
  const all = scored.map(({ trace: { merci } }) =>
    merci?.head?.fingerprint ? `${merci.model?.fingerprint}:${merci.head.fingerprint}` : null,
  );
  return new Set(all).size === 1 ? all[0]! : null;
}

export const digestOf = perGroup((group, settings: Settings): GroupDigest => {
  const { traces, index, name, step } = analyseGroup(group, settings);
  const lines = traces.map(({ trace }) => trace);
  const responses = lines.map(({ response }) => response);
  const pieces = responses.map((response): string[] => response.match(PIECE) ?? []);
  const rewards = known(traces.map(({ reward }) => reward));
  const mostNovel = (among: TraceAnalysis[]): number | null =>
    greatest(among, ({ scored }) => scored?.bonus ?? -1)?.index ?? null;
  const offered = lines.filter(({ merci }) => !merci?.held_out);
  const core = coreOf(lines[0]!);
  return {
    ...{ index, name, step, core },
    question: excerpt(core.slice(0, 1000), 160),
    traces: traces.map(({ right, scored }) => ({ right, bonus: scored?.bonus ?? null })),
    reward: meanOfKnown(rewards),
    rewardRange: known(extent(rewards)),
    heldOut: lines.length - offered.length,
    equalRewards: rewards.length > 1 ? allEqual(rewards) : null,
    // The longest traces are the likeliest to be unscored, so a mean of the rest would be too low.
    tokens: offered.every((line) => line.tokens ?? line.response_ids)
      ? meanOfKnown(offered.map((line) => (line.tokens ?? line.response_ids)!.length))
      : null,
    characters: sum(responses.map(({ length }) => length)) / traces.length,
    noiseShare: sum(pieces.map((one, at) => noiseShareOf(one, promptTextOf(lines[at]!), settings))) / traces.length,
    answers: answerCounts(responses, settings.preset),
    overlap: overlapOf(pieces),
    entropy: meanOfKnown(lines.map(({ merci }) => meanOfKnown(merci?.entropies ?? []))),
    instruments: instrumentsOf(traces.filter(({ scored }) => scored)),
    fittedOn: lines.filter(({ merci }) => merci?.fitted_on).length,
    sampling: distinct(lines.map(({ merci }) => merci?.sampling))[0] ?? null,
    mostNovel: mostNovel(traces)!,
    bestRight: mostNovel(traces.filter(({ right }) => right)),
  };
});

export function sourceOf(run: Run): string {
  return (run.groups[0] && run.load(run.groups[0]).traces[0]!.trace.merci?.side) ?? run.source ?? run.name;
}

export function digestRun(run: Run, settings: Settings): RunDigest {
  return { name: run.name, source: sourceOf(run), groups: run.groups.map((group) => digestOf(run, group, settings)) };
}
