/** The figures behind an audit's first two answers. */
import { capitalised, compact, counted, decimal, percent, signedPercent } from "../../common/text";
import type { Audit, Generalising } from "./report";
import type { ProbeName } from "./rewrites";

export interface Detail {
  id: string;
  /** The answer that it belongs to. */
  under: "counts" | "follows";
  title: string;
  caption: string;
  rows: [name: string, figure: string][];
}

export const PROBE_NAMES: Record<ProbeName, string> = {
  numbers: "other numbers",
  names: "other variable names",
  formatting: "other formatting",
  "unseen-solution": "an unseen solution",
  "seen-solution": "another seen solution",
};

const share = (value: number | null | undefined): string => (value == null ? "–" : percent(value));

function onRepeats({ sample, changes, counting }: Audit): Detail {
  const others = sample.stand_ins > 0 ? ` and ${counted(sample.stand_ins, "stand-in")}` : "";
  const some = sample.sampled_visits < sample.visits ? `${sample.sampled_visits.toLocaleString("en")} of the` : "all";
  return {
    ...{ id: "counting", under: "counts", title: "Exact repeats" },
    caption: `The novelty of ${sample.seen_traces} seen and ${sample.unseen_traces} unseen traces${others} is compared with a direct count over ${some} ${counted(sample.visits, "token")} that the head was fitted on.`,
    rows: [
      ["Pairs of traces in the right order (chance gives 50%)", `${share(counting.concordance)} of ${counting.pairs}`],
      ["Rank correlation, by trace", decimal(counting.rank_correlation, 2)],
      ["Rank correlation, by token", decimal(counting.token_rank_correlation, 2)],
      ["Factor by which novelty is off", compact(counting.scale_error)],
      [
        "A changed copy is more novel than its original",
        changes ? `${share(changes.higher)} of ${changes.pairs}` : "–",
      ],
      ["An unseen trace is more novel than a seen one", share(counting.auc)],
      ["Median novelty, seen and unseen", `${compact(counting.seen_u)}, ${compact(counting.unseen_u)}`],
    ],
  };
}

function onPhrases({ phrases, move, reworded, paraphrase, path_by_u, path_by_bonus }: Generalising): Detail {
  const paths: Detail["rows"] = [
    ["New results beat known ones, by novelty and by bonus", `${share(path_by_u)}, ${share(path_by_bonus)}`],
  ];
  return {
    ...{ id: "generalising", under: "counts", title: "Phrases in a new problem" },
    caption: "A phrase that the head has seen in more problems should be less novel. These are rank correlations.",
    rows: [
      [`In the same words (${counted(phrases, "phrase")})`, decimal(move, 2)],
      [`In other words (${counted(reworded, "phrase")})`, decimal(paraphrase, 2)],
      ...(path_by_u == null ? [] : paths),
    ],
  };
}

function onLuck({ coin_noise: { coins, u_spread, bonus_spread, group_spread } }: Audit): Detail {
  const again = coins > 0 ? `with ${counted(coins, "other random coin")}` : "from another sample of rollouts";
  return {
    ...{ id: "coins", under: "counts", title: "Luck" },
    caption: `Luck is what would change if the head were made again ${again}. Each figure is a standard deviation, as a share of the mean.`,
    rows: [
      ["Luck in a token's novelty", share(u_spread)],
      ["Luck in a trace's bonus", share(bonus_spread)],
      ["Spread of one prompt's bonuses, which should be well above that", share(group_spread)],
    ],
  };
}

function onChanges({ probes }: Audit): Detail {
  return {
    ...{ id: "probes", under: "follows", title: "Changes to a seen trace" },
    caption: "This is how the bonus moves, ± one standard error. Other numbers also make the arithmetic wrong.",
    rows: probes.map(({ change, traces, moved, error }) => [
      `${capitalised(PROBE_NAMES[change])} (${counted(traces, "trace")})`,
      `${signedPercent(moved)}${error === null ? "" : ` ± ${percent(error)}`}`,
    ]),
  };
}

function onVariance({ explained }: Audit): Detail {
  return {
    ...{ id: "explained", under: "follows", title: "What explains a token's novelty" },
    caption: `This is the share of the variance that each factor explains by itself, over ${counted(explained.tokens, `${explained.among} token`)}.`,
    rows: [
      ["Which token it is, whatever its context", share(explained.token_identity)],
      ["Its position", share(explained.position)],
      [`Its surprisal under ${explained.surprisal_of ?? "a policy"}`, share(explained.surprisal)],
      ["Luck", share(explained.coins)],
    ],
  };
}

/** An audit that the first release left in the editor has no `changes` or `generalising`. */
export function detailsOf(audit: Audit, answer: string): Detail[] {
  const phrases = audit.generalising ? [onPhrases(audit.generalising)] : [];
  return [onRepeats(audit), ...phrases, onLuck(audit), onChanges(audit), onVariance(audit)].filter(
    ({ under, rows }) => under === answer && rows.length > 0,
  );
}
