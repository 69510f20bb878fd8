import { capitalised, compact, counted, decimal, percent } from "../../common/text";
import type { Audit, CoinAudit, Generalising, Probe, ProbeName } from "./report";
import { PROBE_NAMES, signedPercent } from "./verdict-wording";

type Bar = { value: number; error?: number | null } | null;

/** One part of an audit in words, for the terminal and the panel alike. */
export interface AuditSection {
  id: "generalising" | "counting" | "coins" | "probes" | "explained";
  title: string;
  caption: string;
  rows: [name: string, figure: string][];
  /** For each row, its hover text. */
  meanings: string[];
  /** For each row, the share to draw. */
  bars?: Bar[];
}

type Row = [name: string, figure: string, meaning: string];

function withRows(...rows: Row[]): Pick<AuditSection, "rows" | "meanings"> {
  return { rows: rows.map(([name, figure]) => [name, figure]), meanings: rows.map(([, , meaning]) => meaning) };
}

const barsOf = (...shares: (number | null)[]): Bar[] => shares.map((value) => (value === null ? null : { value }));

const share = (value: number | null): string => (value === null ? "–" : percent(value));

function generalisingSection(measured: Generalising): AuditSection {
  const { phrases, move, reworded, paraphrase, pairs, path_by_u: byNovelty, path_by_bonus: byBonus } = measured;
  const figure = (value: number | null, show: (value: number) => string): string =>
    value === null ? "not tested" : show(value);
  const correlation = (value: number): string => decimal(value, 2);
  return {
    id: "generalising",
    title: "Does it generalise?",
    caption:
      "A phrase that the head has seen in many problems should look familiar in a new one: those figures are rank correlations, and chance gives 0. " +
      "A solution with new intermediate results should score above one with known results: those figures say how often it does, and chance gives 50%." +
      (byNovelty === null ? " That test needs more unseen answers to prompts that the head has seen." : ""),
    ...withRows(
      [
        `Phrases in a new problem (${counted(phrases, "phrase")})`,
        figure(move, correlation),
        "The rank correlation between a phrase's novelty in a new problem and how few problems the head has seen it in. Higher is better.",
      ],
      [
        `The same, reworded (${counted(reworded, "phrase")})`,
        figure(paraphrase, correlation),
        "The same correlation, after some of each phrase's words were replaced by synonyms.",
      ],
      [
        `New solutions, by novelty (${counted(pairs, "pair")})`,
        figure(byNovelty, percent),
        "Of two unseen solutions to a seen problem, how often the one with new intermediate results has the higher mean novelty.",
      ],
      [
        "New solutions, by bonus",
        figure(byBonus, percent),
        "Of the same two solutions, how often the one with new intermediate results has the higher bonus.",
      ],
    ),
    bars: barsOf(move, paraphrase, byNovelty, byBonus),
  };
}

function countingSection({ sample, changes, counting }: Audit): AuditSection {
  const traces = new Intl.ListFormat("en").format([
    counted(sample.seen_traces, "seen trace"),
    ...(sample.unseen_traces > 0 ? [counted(sample.unseen_traces, "unseen trace")] : []),
    ...(sample.stand_ins > 0 ? [`${counted(sample.stand_ins, "stand-in")} for unseen traces`] : []),
  ]);
  const some = sample.sampled_visits < sample.visits ? `${sample.sampled_visits.toLocaleString("en")} of the` : "all";
  return {
    id: "counting",
    title: "Does it count exact repeats?",
    caption: `The head's novelty for ${traces} is compared with a direct count over ${some} ${counted(sample.visits, "token")} that it was fitted on.`,
    ...withRows(
      [
        "Pairs of traces in the right order",
        `${share(counting.concordance)} of ${counting.pairs.toLocaleString("en")}`,
        "Of the pairs of traces that the direct count tells clearly apart, the share that the head puts in the same order. Chance gives 50%.",
      ],
      [
        "Rank correlation, by trace",
        decimal(counting.rank_correlation, 2),
        "Spearman's correlation between each trace's mean novelty under the head and under the direct count.",
      ],
      [
        "Rank correlation, by token",
        decimal(counting.token_rank_correlation, 2),
        "The same for single tokens. Luck can keep this low even for a good head.",
      ],
      [
        "Changed copy more novel than original",
        changes ? `${share(changes.higher)} of ${changes.pairs}` : "–",
        "How often a seen trace becomes more novel when its numbers, names or formatting are changed.",
      ],
      [
        "Scale error",
        `× ${compact(counting.scale_error)}`,
        "The typical factor between the head's novelty and the direct count's, where they differ most. 1 is perfect.",
      ],
      [
        "Median novelty, seen and unseen",
        `${compact(counting.seen_u)}, ${compact(counting.unseen_u)}`,
        "The median of the traces' mean novelty: first for those that the head was fitted on, then for the others.",
      ],
      [
        "Unseen more novel than seen (AUC)",
        decimal(counting.auc, 2),
        "The chance that an unseen trace has a higher mean novelty than a seen one. Guessing gives 0.5, and 1 is perfect.",
      ],
    ),
  };
}

function luckSection({
  coins,
  u_spread: ofNovelty,
  bonus_spread: ofBonus,
  group_spread: real,
}: CoinAudit): AuditSection {
  const again = `if the head were made again ${coins > 0 ? "with other random coins" : "from another sample of rollouts"}`;
  const basis =
    coins > 0
      ? `The head has ${counted(coins, "coin")}.`
      : "It is estimated from two halves of what the head has counted.";
  return {
    id: "coins",
    title: "How much is luck?",
    caption: `Luck is what would change ${again}. ${basis} Each figure is a standard deviation, as a share of the mean.`,
    ...withRows(
      ["Luck in a token's novelty", percent(ofNovelty), `How far one token's novelty would move ${again}.`],
      ["Luck in a trace's bonus", share(ofBonus), `How far one trace's bonus would move ${again}.`],
      [
        "Spread of one prompt's bonuses",
        share(real),
        "How much the bonuses of one prompt's traces differ. It should be well above the luck in a trace's bonus.",
      ],
    ),
    bars: barsOf(ofNovelty, ofBonus, real),
  };
}

const PROBE_MEANINGS: Record<ProbeName, string> = {
  numbers: "The digits of the prompt and the response are swapped for others, which also makes the arithmetic wrong.",
  names: "The variables of the prompt and the response are renamed.",
  formatting: "The response's maths delimiters, bold text, spacing and blank lines are changed.",
  "unseen-solution": "The response is replaced by an answer to the same prompt that the head has not seen.",
  "seen-solution": "The response is replaced by another answer to the same prompt that the head has seen.",
};

function probesSection(probes: readonly Probe[]): AuditSection {
  return {
    id: "probes",
    title: "Does it reward new reasoning, or surface changes?",
    caption:
      probes.length > 0
        ? "How the bonus moves when a seen trace is changed, ± one standard error. Changing the numbers also makes the arithmetic wrong."
        : "This could not be tested, because no seen trace had a bonus.",
    ...withRows(
      ...probes.map(({ change, traces, moved, error }): Row => [
        `${capitalised(PROBE_NAMES[change])} (${counted(traces, "trace")})`,
        `${signedPercent(moved)}${error === null ? "" : ` ± ${percent(error)}`}`,
        PROBE_MEANINGS[change],
      ]),
    ),
    bars: probes.map(({ moved, error }) => ({ value: moved, error })),
  };
}

function explainedSection({ explained, wording_only: wordingOnly }: Audit): AuditSection {
  const { token_identity: identity, position, surprisal, surprisal_of: policy, coins: luck } = explained;
  return {
    id: "explained",
    title: "What explains a token's novelty?",
    caption: `The share of the variance of novelty that each factor explains by itself, over ${counted(explained.tokens, `${explained.among} token`)}.`,
    ...withRows(
      [
        "Which token it is",
        share(identity),
        "A high share means that the head mostly measures how rare a word is, whatever its context.",
      ],
      [
        "Its position",
        share(position),
        "A high share means that novelty mostly depends on how far into the response a token is.",
      ],
      [
        `Its surprisal${policy ? ` under ${policy}` : `, which needs ${wordingOnly ? "a backbone" : "a policy"}`}`,
        share(surprisal),
        "Surprisal is −log p under the policy. A high share means that novelty adds little to it.",
      ],
      ["Luck", share(luck), "The share that would change if the head were made again."],
    ),
    bars: barsOf(identity, position, surprisal, luck),
  };
}

/** An audit that the first release left in the editor has no `changes` or `generalising`. */
export function auditSections(audit: Audit): AuditSection[] {
  return [
    ...(audit.generalising ? [generalisingSection(audit.generalising)] : []),
    countingSection(audit),
    luckSection(audit.coin_noise),
    probesSection(audit.probes),
    explainedSection(audit),
  ];
}
