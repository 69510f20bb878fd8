/** The plan's table in words, for the page and the terminal alike. */
import { percent, percentOrUnder, signed } from "../../common/text";
import type { OtherMethod, Plan, PlanRow } from "./plan";
import { RARITY_WEIGHT } from "./rivals";
import { FIGURE_KEYS, type Estimate, type FigureKey } from "./tally";
import type { Variant } from "./variants";

const asCorrelation = (value: number): string => signed(value, 2);

const COLUMNS: Record<FigureKey, { title: string; meaning: string; isCorrelation?: true }> = {
  affected_share: { title: "Groups affected", meaning: "The groups in which the method changes any advantage." },
  added: {
    title: "Added",
    meaning: "All that the method adds to advantages, as a share of the sum of their absolute values.",
  },
  removed: { title: "Removed", meaning: "All that it takes from advantages, on the same scale. MERCI takes nothing." },
  wrong_share: {
    title: "To wrong answers",
    meaning: "The share of what is added that goes to wrong answers. Mostly this softens their penalty.",
  },
  clipped_share: {
    title: "Clipped",
    meaning: "The share of the winners, the traces that the bonus raises, that the clip limits.",
  },
  length_correlation: {
    title: "With length",
    meaning: "The correlation, within groups, between the change in a trace's advantage and its length.",
    isCorrelation: true,
  },
  merci_agreement: {
    title: "With MERCI",
    meaning: "The correlation, within groups, between this method's changes and those of MERCI as set.",
    isCorrelation: true,
  },
};

export const HEADINGS: [title: string, meaning: string][] = [
  ["Method", "A way to reward exploration, applied to the advantages of these rollouts."],
  ...FIGURE_KEYS.map((key): [string, string] => [COLUMNS[key].title, COLUMNS[key].meaning]),
];

export const METHOD_WORDS: Record<OtherMethod, [title: string, meaning: string]> = {
  ngram: [
    "Word trigrams (wording only)",
    "A baseline with no model. It pays for sequences of three words that are rare in the group, with MERCI's γ and α.",
  ],
  shuffled: ["Shuffled bonuses", "A baseline that knows nothing: MERCI's bonuses, handed round within each group."],
  "answer-rarity": [
    "Answer rarity",
    `It pays for a final answer that has seldom been given to the prompt, with a weight of ${RARITY_WEIGHT}.`,
  ],
  "pass-at-k": ["Pass@k training", "It replaces the advantage with one for the chance that any of k answers is right."],
  maxrl: ["MaxRL", "It divides by the group's accuracy instead of its standard deviation, so hard prompts weigh more."],
  unlikeliness: ["Unlikeliness", "It lowers the reward of the right answers that the policy found likeliest."],
  entropy: ["Entropy advantage", "It raises each token by the policy's entropy there, up to half of the advantage."],
};

export function describeVariant({ setting, value }: Variant): string {
  if (setting === "bonusFor") return value === "right" ? "right answers only" : "all answers";
  return { gamma: `γ = ${value}`, alpha: `α = ${value}`, top: `top ${percent(value)}` }[setting];
}

export interface TableRow extends Pick<PlanRow, "name" | "variant"> {
  title: string;
  meaning: string;
  /** The interval is empty where there is none. */
  cells: [value: string, interval: string][];
}

function wordsOf({ name, variant }: PlanRow, { k }: Plan): [title: string, meaning: string] {
  if (variant) return [`MERCI, ${describeVariant(variant)}`, "MERCI with this one setting changed."];
  if (name === "merci") return ["MERCI as set", "MERCI with the settings in use."];
  const [title, meaning] = METHOD_WORDS[name as OtherMethod];
  return [title.replace("@k", `@${k}`), meaning];
}

function cellOf(key: FigureKey, estimate: Estimate | null): TableRow["cells"][number] {
  if (!estimate) return ["–", ""];
  const { value, interval } = estimate;
  if (COLUMNS[key].isCorrelation) return [asCorrelation(value), interval?.map(asCorrelation).join(" to ") ?? ""];
  return [percentOrUnder(value), interval?.map(percent).join("–").replace("%", "") ?? ""];
}

export const outOf = (part: number, whole: number): string =>
  `${Math.round(part).toLocaleString("en")} of ${Math.round(whole).toLocaleString("en")}`;

export function tableOf(plan: Plan): TableRow[] {
  return plan.rows.map((row) => {
    const [title, meaning] = wordsOf(row, plan);
    const cells = FIGURE_KEYS.map((key): TableRow["cells"][number] =>
      key === "affected_share" ? [outOf(row.affected, row.groups), ""] : cellOf(key, row.figures[key]),
    );
    return { name: row.name, variant: row.variant, title, meaning, cells };
  });
}
