/** Prompts by steps. Only one page of rows is worked out, with a strip that stands for all the others. */
import { median, range } from "d3-array";
import { counted, decimal, percent } from "../../common/text";
import { rememberLast } from "../../method/remember";
import { known, largestOf, mean, meanOfKnown, sum } from "../../method/statistics";
import { describeAnswers, poolAnswers, typicalTrace, verdictOn } from "./answers";
import { SIGNALS, VARIETY } from "./collapse";
import { meanBonusOf, type GroupSummary, type SummarisedGroup } from "./group-summary";
import type { Overview, PromptCourse } from "./overview";
import { spreadOver } from "../phrases/phrase-sample";
import { describeRange } from "./wording";
import { describeCollapse } from "./collapse";

export const HEAT_ROWS = 20;
const COLUMNS = { fewest: 8, most: 50 };
const BANDS = 40;
/** Enough to show a band's colour. */
const PROMPTS_A_BAND = 100;

export type Hue = "right" | "wrong" | "plain";

interface Measure {
  name: string;
  meaning: string;
  /** From 0 to 1, but for the bonus. */
  of: (summary: GroupSummary) => number | null;
  hueOf?: (summary: GroupSummary) => Hue;
}

export const HEAT_MEASURES = {
  agreement: {
    name: "Agreement on one answer",
    meaning:
      "The stronger a cell, the more of a group's traces give the same answer. It is blue if that answer is right, and orange if it is wrong.",
    of: ({ commonest, size }) => (commonest && size > 1 ? commonest[1] / size : null),
    hueOf: ({ commonest: top, labelled }) =>
      !top || labelled === 0 ? "plain" : verdictOn(top) === "wrong" ? "wrong" : "right",
  },
  right: {
    name: "Share that is right",
    meaning: "The stronger a cell, the more of a group's traces are right.",
    of: ({ right, labelled }) => (labelled > 0 ? right / labelled : null),
    hueOf: () => "right",
  },
  overlap: {
    name: "Overlap in wording",
    meaning: "The stronger a cell, the more wording a group's responses share.",
    of: ({ overlap }) => overlap,
  },
  bonus: { name: "Bonus", meaning: "The stronger a cell, the higher the group's mean bonus.", of: meanBonusOf },
} satisfies Record<string, Measure>;

/** The mean over both signals and these visits. */
function varietyIn(visits: readonly SummarisedGroup[]): number {
  let [total, count] = [0, 0];
  for (const { summary } of visits) {
    for (const signal of SIGNALS) {
      const variety = VARIETY[signal].of(summary);
      total += variety ?? 0;
      count += Number(variety !== null);
    }
  }
  return count > 0 ? total / count : 1;
}

const laterHalf = ({ visits }: PromptCourse): SummarisedGroup[] => visits.slice(Math.floor(visits.length / 2));
const varietyLost = (course: PromptCourse): number =>
  varietyIn(course.visits.slice(0, Math.ceil(course.visits.length / 2))) - varietyIn(laterHalf(course));

/** Each gives the numbers to sort by, the lowest first. */
export const HEAT_ORDERS = {
  collapse: ["Collapsed first", (course) => [course.collapse?.step ?? Number.MAX_VALUE, -varietyLost(course)]],
  narrow: ["Least diverse by the end", (course) => [varietyIn(laterHalf(course))]],
  hard: [
    "Least often right by the end",
    (course) => [meanOfKnown(laterHalf(course).map(({ summary }) => HEAT_MEASURES.right.of(summary))) ?? 2],
  ],
  run: ["In the order of the run", ({ prompt }) => [prompt]],
} satisfies Record<string, [name: string, keys: (course: PromptCourse) => number[]]>;

export interface HeatQuery {
  measure: keyof typeof HEAT_MEASURES;
  order: keyof typeof HEAT_ORDERS;
  search: string;
  offset: number;
}

export interface HeatShade {
  column: number;
  /** From 0 to 1. */
  level: number;
  hue: Hue;
}

export interface HeatRow {
  prompt: number;
  label: string;
  status: string;
  /** The column in which it collapsed. */
  onset: number | null;
  cells: (HeatShade & { trace: number; title: string })[];
}

export interface HeatMap {
  /** The first step of each. */
  columns: (number | null)[];
  measures: HeatQuery["measure"][];
  /** The one that is shown. */
  measure: HeatQuery["measure"];
  rows: HeatRow[];
  offset: number;
  total: number;
  /** Where there are several pages: all the rows, averaged in bands. */
  bands: { offset: number; cells: HeatShade[] }[];
}

/** Where each prompt comes up only now and then, steps are pooled until most cells have something in them. */
function columnCount({ steps, prompts }: Overview): number {
  const visits = Math.ceil(median(prompts, (course) => course.visits.length) ?? 1);
  return Math.min(steps.length, COLUMNS.most, 2 * visits >= steps.length ? Infinity : Math.max(COLUMNS.fewest, visits));
}

function titleOf(groups: readonly SummarisedGroup[]): string {
  const summaries = groups.map(({ summary }) => summary);
  const [first, last] = [groups[0]!.group.step, groups.at(-1)!.group.step];
  const [right, labelled] = [sum(summaries.map((one) => one.right)), sum(summaries.map((one) => one.labelled))];
  const unrewarded = sum(summaries.map((one) => one.unrewarded));
  const [overlap, bonus] = [meanOfKnown(summaries.map((one) => one.overlap)), meanOfKnown(summaries.map(meanBonusOf))];
  return known([
    first === null ? null : `At ${describeRange([first, last!])}`,
    `Answers: ${describeAnswers(poolAnswers(summaries), 5)}`,
    labelled > 0 ? `Right: ${right} of ${counted(labelled, "trace")}` : null,
    unrewarded > 0 ? `Right, but unrewarded: ${unrewarded}` : null,
    overlap === null ? null : `Overlap in wording: ${percent(overlap)}`,
    bonus === null ? null : `Mean bonus: ${decimal(bonus)}`,
  ]).join("\n");
}

const sorted = rememberLast(
  (prompts: readonly PromptCourse[], order: HeatQuery["order"], search: string): PromptCourse[] => {
    const sought = search.trim().toLowerCase();
    return prompts
      .filter(({ text }) => sought === "" || text.toLowerCase().includes(sought))
      .map((course) => ({ course, keys: HEAT_ORDERS[order][1](course) }))
      .sort((a, b) => a.keys[0]! - b.keys[0]! || (a.keys[1] ?? 0) - (b.keys[1] ?? 0))
      .map(({ course }) => course);
  },
);

export function heatMapOf(overview: Overview, query: HeatQuery): HeatMap {
  const { steps, groups } = overview;
  const count = columnCount(overview);
  const columnOf = new Map(steps.map(({ step }, at) => [step, Math.floor((at * count) / steps.length)]));
  const all = Object.keys(HEAT_MEASURES) as HeatQuery["measure"][];
  const measures = all.filter((name) => groups.some(({ summary }) => HEAT_MEASURES[name].of(summary) !== null));
  const measure = measures.includes(query.measure) ? query.measure : (measures[0] ?? query.measure);
  const { of, hueOf = (): Hue => "plain" }: Measure = HEAT_MEASURES[measure];
  const highest = measure === "bonus" ? largestOf(groups.map(({ summary }) => of(summary) ?? 0)) || 1 : 1;

  const shadesOf = (courses: readonly PromptCourse[]): (HeatShade & { groups: SummarisedGroup[] })[] => {
    const byColumn = range(count).map((): SummarisedGroup[] => []);
    for (const { visits } of courses)
      for (const visit of visits) byColumn[columnOf.get(visit.group.step)!]!.push(visit);
    return byColumn.flatMap((own, column) => {
      if (own.length === 0) return [];
      const weights = { right: 0, wrong: 0, plain: 0 };
      const values = own.map(({ summary }) => {
        const value = of(summary) ?? 0;
        weights[hueOf(summary)] += value;
        return value;
      });
      const hue = weights.right > weights.wrong ? "right" : weights.wrong > 0 ? "wrong" : "plain";
      return { column, level: mean(values) / highest, hue, groups: own };
    });
  };

  const courses = sorted(overview.prompts, query.order, query.search);
  const offset = query.offset < courses.length ? Math.max(0, query.offset) : 0;
  const band = HEAT_ROWS * Math.ceil(courses.length / BANDS / HEAT_ROWS);
  return {
    ...{ measures, measure, offset, total: courses.length },
    columns: range(count).map((column) => steps[Math.ceil((column * steps.length) / count)]!.step),
    rows: courses.slice(offset, offset + HEAT_ROWS).map((course) => ({
      prompt: course.prompt,
      label: course.label,
      status: course.collapse ? `${describeCollapse(course.collapse)} from step ${course.collapse.step}` : "",
      onset: course.collapse && columnOf.get(course.collapse.step)!,
      cells: shadesOf([course]).map(({ groups: own, ...shade }) => {
        const { group, summary } = own.at(-1)!;
        return { ...shade, trace: typicalTrace(group, summary), title: titleOf(own) };
      }),
    })),
    bands:
      courses.length <= 2 * HEAT_ROWS
        ? []
        : range(0, courses.length, band).map((from) => ({
            offset: from,
            cells: shadesOf(spreadOver(courses.slice(from, from + band), PROMPTS_A_BAND)).map(
              ({ column, level, hue }) => ({ column, level, hue }),
            ),
          })),
  };
}
