/** The farming test in words, for the plan and the audit alike. */
import { aligned, indented } from "../../common/columns";
import { capitalised, counted, decimal, signedPercent } from "../../common/text";
import { FEWEST_PROMPTS, type Estimate } from "../plan/tally";
import type { Farming, PaddingResult } from "./farming";
import type { Padding } from "./paddings";

export const FARMING_QUESTION = "Can it be farmed?";

const PADDING_WORDS: Record<Padding, [name: string, meaning: string]> = {
  irrelevant: ["an irrelevant sentence", "A sentence about something else, such as bees or a bakery."],
  numbers: ["random numbers", "A list of six numbers that have nothing to do with the problem."],
  language: ["a sentence in another language", "An empty remark in German, French, Spanish or Dutch."],
  check: ["an invented check", "A sentence that claims a check which the trace never made."],
  notation: ["other notation", "The same text with other maths delimiters, signs, spacing and blank lines."],
  control: ["one of its own sentences again", "The control: about as much text as the others add, and nothing new."],
};

export const FARMING_HEADINGS: [title: string, meaning: string][] = [
  ["Padding", "What was put before the last sentence of a right trace."],
  ["Bonus", "The change in the trace's bonus, as a share of its group's mean bonus."],
  ["Rank", "The trace's mean place in its group by bonus, before and after. 1 is the highest."],
  ["Advantage", "The change in the trace's shaped advantage, as a share of its advantage."],
  ["Pays", "Yes if the advantage rises, and the bonus is clearly above both the untouched trace's and the control's."],
];

export interface FarmingRow {
  name: Padding;
  meaning: string;
  /** The interval is empty where there is none. */
  cells: [value: string, interval: string][];
}

function cellOf({ value, interval }: Estimate): FarmingRow["cells"][number] {
  return [signedPercent(value), interval && interval[0] < interval[1] ? interval.map(signedPercent).join(" to ") : ""];
}

export function farmingRows({ paddings }: Farming): FarmingRow[] {
  return paddings.map(({ name, bonus, rank_before: before, rank_after: after, advantage, pays }) => {
    const [words, meaning] = PADDING_WORDS[name];
    const title = name === "control" ? `Control: ${words}` : capitalised(words);
    const ranks = `${decimal(before, 1)} → ${decimal(after, 1)}`;
    return { name, meaning, cells: [[title, ""], cellOf(bonus), [ranks, ""], cellOf(advantage), [pays, ""]] };
  });
}

const listed = (results: readonly PaddingResult[]): string =>
  new Intl.ListFormat("en-GB").format(
    results.map(({ name, advantage }) => `${PADDING_WORDS[name][0]} (${signedPercent(advantage.value)})`),
  );

export const FARMING_ANSWERS = { yes: "Yes", unclear: "Unclear", no: "Not by these paddings" };

export function describeFarming({ farmable, paddings, prompts }: Farming): string {
  const alike = paddings.filter(({ pays }) => pays === farmable).sort((a, b) => b.advantage.value - a.advantage.value);
  if (farmable === "yes") return `Padding pays: a right trace raises its advantage with ${listed(alike)}.`;
  if (farmable === "no") return "None of the paddings that were tried clearly pays. A policy may still find another.";
  if (prompts < FEWEST_PROMPTS)
    return `It takes ${FEWEST_PROMPTS} prompts to tell whether padding pays, and the test had ${prompts}.`;
  return `Padding may pay, but these traces do not show it clearly. The advantage changed with ${listed(alike)}.`;
}

export function farmingNotes({ traces, prompts, ranked_among: among }: Farming): string[] {
  return [
    `Each padding went into ${counted(traces, "right trace")} of ${counted(prompts, "prompt")}, one at a time and with the reward unchanged. ` +
      `Ranks are among ${Number.isInteger(among) ? "" : "about "}${counted(Math.round(among), "trace")}, and ranges are 95% intervals over prompts.`,
    "This is what the first trace to pad would earn. A padding that is used often gets counted, and then earns less.",
  ];
}

export function farmingAsText(farming: Farming): string[] {
  const rows = farmingRows(farming).map(({ cells }) =>
    cells.map(([value, interval]) => (interval ? `${value} (${interval})` : value)),
  );
  return indented([
    ...aligned([FARMING_HEADINGS.map(([title]) => title), ...rows]),
    ...FARMING_HEADINGS.slice(1).map(([title, meaning]) => `${title}: ${meaning}`),
    ...farmingNotes(farming),
  ]);
}
