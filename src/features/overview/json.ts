import { known, sum } from "../../method/statistics";
import type { Answer } from "./answers";
import type { Collapse } from "./collapse";
import { valueOver } from "./curves";
import type { RunEvent } from "./events/run-event";
import { eventsOf } from "./events/story";
import { REWARD_PART } from "./group-figures";
import { isCutOffJudged, type Overview } from "./overview";
import type { RunPay } from "./pay";
import type { ChangedPhrase, PhraseChanges } from "../phrases/phrases";
import type { PromptHistory, Shares } from "./prompt-history";
import { TEXT_KINDS } from "./text-kinds";
import { sentenceOf, verdictOf } from "./events/wording";
import { sentencesOf, warningsOf } from "./wording";
import { rightRuleAsJson } from "../../runs/outcome/wording";

// Every name in this file's output is part of the public contract.

const byKind = (shares: readonly number[] | null): object | null =>
  shares && Object.fromEntries(TEXT_KINDS.map((kind, at) => [kind, shares[at]]));

export const answersAsJson = (answers: readonly Answer[]): object[] =>
  answers.map(([answer, count, right]) => ({ answer, count, right }));

export function collapseAsJson(collapse: Collapse | null): object | null {
  return collapse && { outcome: collapse.outcome, signal: collapse.signal, answer: collapse.answer ?? null };
}

export function changesAsJson(changes: PhraseChanges): object {
  const { isPaired, prompts, responses, subjects, tested, found, rising, falling } = changes;
  const phraseAsJson = ({ phrase, shares: [before, after], variants, examples }: ChangedPhrase): object => ({
    ...{ phrase, before, after, variants },
    examples: examples.map((one) => ({ index: one.trace + 1, text: one.before + one.text + one.after })),
  });
  return {
    paired: isPaired,
    prompts: isPaired ? prompts[0] : prompts[0] + prompts[1],
    responses,
    shifted_subjects: subjects,
    tested,
    found,
    more_common: rising.map(phraseAsJson),
    less_common: falling.map(phraseAsJson),
  };
}

function payAsJson({ bonus, tokens, phrases, right }: RunPay): object {
  return {
    share_by_kind: byKind(bonus),
    tokens_by_kind: byKind(tokens),
    best_paid: phrases.map(({ text, gain, groups, trace, step, start, end }) => ({
      text,
      gain,
      groups,
      index: trace + 1,
      step,
      start,
      end,
    })),
    right_if_novel: right,
  };
}

function stepsAsJson({ steps }: Overview): object[] {
  return steps.map(({ step, groups: own, traces, values, bonusByKind }) => {
    const entries = Object.entries(values);
    const under = (prefix: string): object =>
      Object.fromEntries(
        entries.flatMap(([key, value]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [])),
      );
    return {
      ...{ step, groups: own.length, traces },
      ...Object.fromEntries(entries.filter(([key]) => !key.startsWith("pass@") && !key.startsWith(REWARD_PART))),
      pass_at_k: under("pass@"),
      reward_parts: under(REWARD_PART),
      bonus_by_kind: byKind(bonusByKind),
    };
  });
}

function sizesAsJson({ steps, groups, k }: Overview): object {
  return { traces: sum(steps.map(({ traces }) => traces)), groups: groups.length, group_size: k };
}

export function validationAsJson(overview: Overview): object {
  return { ...sizesAsJson(overview), right_from: rightRuleAsJson(overview.rightRule), steps: stepsAsJson(overview) };
}

export const eventAsJson = (event: RunEvent, overview: Overview): { sentence: string } => ({
  ...{ kind: event.kind, step: event.step, until: event.until, problem: event.isProblem },
  sentence: sentenceOf(event, overview),
});

export function overviewAsJson(overview: Overview): object {
  const { name, prompts, curves, collapse, isFiltered, pay } = overview;
  const reward = curves.find(({ key }) => key === "mean_reward")!;
  const events = eventsOf(overview).map((event) => eventAsJson(event, overview));
  return {
    name,
    ...sizesAsJson(overview),
    summary: known([
      verdictOf(overview),
      ...events.map(({ sentence }) => sentence),
      ...sentencesOf(overview, "terminal"),
    ]),
    events,
    right_from: rightRuleAsJson(overview.rightRule),
    collapsed_at: collapse?.step ?? null,
    collapse: collapse && { signal: collapse.signal, until: collapse.until },
    filtered: isFiltered,
    truncation_estimated: isCutOffJudged(overview),
    steps: stepsAsJson(overview),
    prompts: prompts.map(({ text, visits, collapse: own }) => ({
      prompt: text,
      groups: visits.length,
      first_step: visits[0]!.group.step,
      last_step: visits.at(-1)!.group.step,
      mean_reward: valueOver(visits, reward),
      collapsed_at: own?.step ?? null,
      collapse: collapseAsJson(own),
    })),
    bonus: pay && payAsJson(pay),
    warnings: warningsOf(overview),
  };
}

export function historyAsJson({
  text,
  collapsedAt,
  groups,
  steps,
  answers,
  approachSteps,
  approaches,
}: PromptHistory): object {
  const overSteps = (shares: Shares, at: readonly (number | null)[]): object[] =>
    at.map((step, place) => ({ step, share: shares[place]?.share ?? 0 }));
  return {
    prompt: text,
    collapsed_at: collapsedAt,
    groups: groups.map(({ name, step, right, labelled, overlap, bonus }) => ({
      group: name,
      step,
      right,
      labelled,
      ngram_overlap: overlap,
      mean_bonus: bonus,
    })),
    answers: answers.map((one) => ({ answer: one.text, right: one.isRight, steps: overSteps(one.shares, steps) })),
    approaches: approaches.map((one) => ({
      ...{ name: one.name, traces: one.traces, right_share: one.right, example: one.example.trace + 1 },
      ...{ appeared_at: one.appearedAt, vanished_at: one.vanishedAt, steps: overSteps(one.shares, approachSteps) },
    })),
  };
}
