import { compact, counted, decimal, percent } from "../common/text";
import type { Audit, Generalising, Probe } from "../inspect/audit/report";
import { PROBE_NAMES, signedPercent } from "./audit-verdict";

/** One part of an audit in words, for the terminal and the panel alike. */
export interface AuditSection {
  id: "generalising" | "counting" | "coins" | "probes" | "explained";
  title: string;
  caption: string;
  rows: [name: string, figure: string][];
  /** For each row, the share to draw. */
  bars?: ({ value: number; error?: number | null } | null)[];
}

const barsOf = (...shares: (number | null)[]): AuditSection["bars"] =>
  shares.map((value) => (value === null ? null : { value }));

const share = (value: number | null): string => (value === null ? "–" : percent(value));

function describeMove({ moved, error }: Probe): string {
  return `${signedPercent(moved)}${error === null ? "" : ` ± ${percent(error)}`}`;
}

function generalisingSection({
  phrases,
  move,
  reworded,
  paraphrase,
  pairs,
  path_by_u: byU,
  path_by_bonus: byBonus,
}: Generalising): AuditSection {
  const figure = (value: number | null, show: (value: number) => string): string =>
    value === null ? "not tested" : show(value);
  const correlation = (value: number): string => decimal(value, 2);
  return {
    id: "generalising",
    title: "Does it generalise?",
    caption:
      "For phrases: the rank correlation of their u with how few problems they were seen in, where chance gives 0. " +
      "For paths: how often a solution with new results is above one with known ones, where chance gives 50%." +
      (byU === null ? " Paths need more unseen answers to seen prompts." : ""),
    rows: [
      [`In another problem (${counted(phrases, "phrase")})`, figure(move, correlation)],
      [`In other words too (${counted(reworded, "phrase")})`, figure(paraphrase, correlation)],
      [`A new path, by u (${counted(pairs, "pair")})`, figure(byU, percent)],
      ["A new path, by bonus", figure(byBonus, percent)],
    ],
    bars: barsOf(move, paraphrase, byU, byBonus),
  };
}

/** An audit that the first release left in the editor has no `changes` or `generalising`. */
export function auditSections({
  sample,
  changes,
  generalising,
  counting,
  coin_noise: coins,
  probes,
  explained,
}: Audit): AuditSection[] {
  const others = [
    ...(sample.unseen_traces > 0 ? [`${sample.unseen_traces} unseen`] : []),
    ...(sample.stand_ins > 0 ? [counted(sample.stand_ins, "stand-in")] : []),
  ];
  const visits = sample.sampled_visits < sample.visits ? `${sample.sampled_visits.toLocaleString("en")} of the` : "all";
  const luck = coins.coins > 0 ? "the coins" : "which visits were counted";
  return [
    ...(generalising ? [generalisingSection(generalising)] : []),
    {
      id: "counting",
      title: "Does it count exact repeats?",
      caption: `${[counted(sample.seen_traces, "seen trace"), ...others].join(", ")}, against a direct count over ${visits} ${counted(sample.visits, "visit")}.`,
      rows: [
        [
          "Pairs of traces in the right order",
          `${share(counting.concordance)} of ${counting.pairs.toLocaleString("en")}`,
        ],
        ["Rank correlation, by trace", decimal(counting.rank_correlation, 2)],
        ["Rank correlation, by token", decimal(counting.token_rank_correlation, 2)],
        ["A changed copy above the seen trace", changes ? `${share(changes.higher)} of ${changes.pairs}` : "–"],
        ["Scale error", `× ${compact(counting.scale_error)}`],
        ["Median u, seen and unseen", `${compact(counting.seen_u)}, ${compact(counting.unseen_u)}`],
        ["Unseen above seen (AUC)", decimal(counting.auc, 2)],
      ],
    },
    {
      id: "coins",
      title: coins.coins > 0 ? "How much is coin noise?" : "How much is luck?",
      caption: `Standard deviations, as shares of the mean, ${coins.coins > 0 ? `with ${counted(coins.coins, "coin")}` : "from two halves of the head's visits"}.`,
      rows: [
        [`A token's u, from ${luck}`, percent(coins.u_spread)],
        [`A trace's B, from ${luck}`, share(coins.bonus_spread)],
        ["B among traces of one prompt", share(coins.group_spread)],
      ],
      bars: barsOf(coins.u_spread, coins.bonus_spread, coins.group_spread),
    },
    {
      id: "probes",
      title: "Is it reasoning or surface?",
      caption:
        probes.length > 0
          ? "How B moves when a seen trace is changed, ± one standard error. Other numbers leave the arithmetic wrong."
          : "No seen trace had a bonus to move.",
      rows: probes.map((probe) => [
        `${PROBE_NAMES[probe.change]} (${counted(probe.traces, "trace")})`,
        describeMove(probe),
      ]),
      bars: probes.map(({ moved, error }) => ({ value: moved, error })),
    },
    {
      id: "explained",
      title: "What explains u?",
      caption: `Shares of its variance over ${counted(explained.tokens, `${explained.among} token`)}, each taken alone.`,
      rows: [
        ["Which token it is", share(explained.token_identity)],
        ["Its position", share(explained.position)],
        [
          `Its surprisal${explained.surprisal_of ? ` under ${explained.surprisal_of}` : ", which needs a policy"}`,
          share(explained.surprisal),
        ],
        [coins.coins > 0 ? "The coins" : "Luck", share(explained.coins)],
      ],
      bars: barsOf(explained.token_identity, explained.position, explained.surprisal, explained.coins),
    },
  ];
}
