import { greatest } from "d3-array";
import { checksumOf, excerpt } from "../../common/text";
import type { Settings } from "../../method/settings";
import { distinct } from "../../method/statistics";
import type { Norms } from "../overview/events/norms";
import {
  judgedTraces,
  settle,
  SUMMARY_PART,
  type GroupSummary,
  type JudgedTrace,
  type ScannedSummary,
} from "../overview/group-summary";
import { rightRuleOf, usableRules } from "../../runs/outcome/decide";
import type { RightRule } from "../../runs/outcome/right-rule";
import { questionIn, variantIn } from "../../runs/prompt-list";
import { summariserOf, type RowPart } from "../../runs/rows";
import type { GroupOutline, Run } from "../../runs/run";
import { Summaries } from "../../runs/summaries";
import { meansPart } from "../../runs/trace-figures";

/** What can be visibly wrong with a trace, in the order in which it is told: a cause before its effects. */
export const SYMPTOMS = ["garbled", "loops", "empty", "cut-off", "off-format", "right-unpaid", "wrong-paid"] as const;
export type Symptom = (typeof SYMPTOMS)[number];

/** For each trace of a group, 1 if it has the symptom, 0 if not, and null where that does not apply or is unknown. */
export type Symptoms = Record<Symptom, (number | null)[]>;

/** What a comparison needs of a group, beyond what the overview does. */
interface Digest {
  bonuses: (number | null)[];
  heldOut: number;
  /** The fingerprints of the backbone and the head; null where they are not recorded, or are mixed. */
  scoredWith: string | null;
  /** A checksum of the responses in their order, if they went through a scoring. */
  responses: string;
  /** How many of its traces the head was fitted on. */
  fittedOn: number;
  sampling: Record<string, unknown> | null;
}

interface ListedGroup extends Pick<GroupOutline, "index" | "name" | "step" | "members"> {
  core: string;
  variant: string[];
  question: string;
  /** The question without an instruction that all of the run's open with. */
  label: string;
}

export interface JudgedGroup extends GroupSummary, Omit<Digest, "bonuses">, ListedGroup {
  traces: (JudgedTrace & { bonus: number | null })[];
  /** The places in the group of the trace with the highest bonus, and of the right one with the highest. */
  mostNovel: number;
  bestRight: number | null;
}

/** A group as it is compared. */
export interface GroupDigest extends JudgedGroup {
  symptoms: Symptoms;
  /** Its run's, with the format that both runs share. */
  norms: Norms;
}

/** Which of its traces are right is left open, since both runs of a comparison are judged in one way. */
export interface RunDigest {
  /** The rule that the run has by itself, and every rule that could judge all of its traces, the best first. */
  rightRule: RightRule;
  usableRules: RightRule[];
  hasRewards: boolean;
  name: string;
  /** Where it came from, as a path or a checkpoint's name. */
  source: string;
  groups: (ScannedSummary & Digest & ListedGroup)[];
}

const DIGEST_PART: RowPart<Pick<Digest, "scoredWith" | "responses" | "sampling">, Digest> = {
  ofTrace: ({ trace: { merci, response } }) => ({
    responses: merci?.head ? checksumOf(response) : "",
    scoredWith: merci?.head?.fingerprint ? `${merci.model?.fingerprint}:${merci.head.fingerprint}` : null,
    sampling: merci?.sampling ?? null,
  }),
  ofGroup({ traces }) {
    const scoredWith = new Set(traces.filter(({ scored }) => scored).map((trace) => trace.scoredWith));
    return {
      bonuses: traces.map(({ scored }) => scored?.bonus ?? null),
      heldOut: traces.filter(({ trace }) => trace.merci?.held_out).length,
      scoredWith: scoredWith.size === 1 ? [...scoredWith][0]! : null,
      responses: checksumOf(traces.map(({ responses }) => responses).join()),
      fittedOn: traces.filter(({ trace }) => trace.merci?.fitted_on).length,
      sampling: distinct(traces.map(({ sampling }) => sampling))[0] ?? null,
    };
  },
};

export const DIGEST = summariserOf("comparison", SUMMARY_PART, meansPart("comparison"), DIGEST_PART);

export const digests = new Summaries(DIGEST);

export function sourceOf(run: Run): string {
  return (run.groups[0] && run.load(run.groups[0]).traces[0]!.trace.merci?.side) ?? run.source ?? run.name;
}

export function digestRun(run: Run, settings: Settings): RunDigest {
  const cores = run.prompts.keys.map(questionIn);
  const questions = cores.map((core) => excerpt(core.slice(0, 200), 160));
  const groups = run.groups.map((group) => {
    const { index, name, step, members, prompt } = group;
    const [core, question] = [cores[prompt]!, questions[prompt]!];
    return {
      ...digests.of(run, group, settings),
      index,
      name,
      step,
      members,
      core,
      variant: variantIn(run.prompts.keys[prompt]!),
      question,
      label: core && run.prompts.labels[prompt]!,
    };
  });
  return {
    ...{ name: run.name, source: sourceOf(run), groups },
    rightRule: rightRuleOf(run, settings),
    usableRules: [...usableRules(run)],
    hasRewards: run.groups.some(({ rewards }) => rewards.count > 0),
  };
}

export function judgedGroups({ groups, rightRule }: RunDigest, rule = rightRule): JudgedGroup[] {
  return groups.map((group) => {
    const traces = judgedTraces(group, rule).map((trace, at) => ({ ...trace, bonus: group.bonuses[at]! }));
    const mostNovel = (among: typeof traces): number => traces.indexOf(greatest(among, ({ bonus }) => bonus ?? -1)!);
    const right = traces.filter((trace) => trace.right);
    return {
      ...group,
      ...settle(group, rule),
      traces,
      mostNovel: mostNovel(traces),
      bestRight: right.length > 0 ? mostNovel(right) : null,
    };
  });
}
