/** The table with a row for each trace, which the export writes and an agent searches. Its columns' names are public. */
import type { BasicType } from "hyparquet-writer";
import { counted } from "../../common/text";
import type { Settings } from "../../method/settings";
import { analyseGroup } from "../../runs/analysis";
import type { GroupOutline, Run } from "../../runs/run";
import { traceFiguresIn } from "../../runs/trace-figures";
import { plainAnswerOf } from "../overview/answers";
import { signalsBy } from "../overview/events/measures";
import { groupSummaries } from "../overview/group-summary";
import { overviewOfRun, type Overview } from "../overview/overview";
import type { ServedRun } from "../served-run";
import { componentNamesIn, surveyOf, surveys, type TraceRow } from "../table/survey";
import { ADVANTAGE_MISMATCH, trainerDisagreement } from "../trace/wording/cautions";

const SIGNAL_COLUMNS = {
  looping: "looping",
  garbled: "garbled",
  other_script: "otherScript",
  empty: "empty",
  no_answer: "noAnswer",
  cut_off: "cutOff",
  off_format: "offFormat",
  reward_disagrees: "disagrees",
} as const;

export type Column<Row> = [name: string, type: BasicType, cell: (row: Row) => unknown];

export interface TableTrace {
  /** Its place in the run, from 0. */
  index: number;
  group: GroupOutline;
  row: TraceRow;
}

export interface TraceTable {
  run: Run;
  overview: Overview;
  traces: TableTrace[];
  columns: Column<TableTrace>[];
}

export const stepTypeOf = ({ steps }: Overview): BasicType =>
  steps.every(({ step }) => step === null || (step | 0) === step) ? "INT32" : "DOUBLE";

export const columnsNamingGroup = (overview: Overview): Column<{ group: GroupOutline }>[] => [
  ["step", stepTypeOf(overview), ({ group }) => group.step],
  ["group", "STRING", ({ group }) => group.name],
  ["prompt_id", "INT32", ({ group }) => group.prompt + 1],
];

/** A curve's key as the name of a column: pass@8 is pass_at_8. */
export const columnNameOf = (key: string): string => key.replace("@", "_at_");

export async function traceTableOf(settings: Settings, served: ServedRun): Promise<TraceTable> {
  await served.summarise({ summaries: surveys, settings });
  const run = await served.summarise({ summaries: groupSummaries, settings });
  const overview = overviewOfRun(run, settings);
  const traces = run.groups.flatMap((group) =>
    surveyOf(run, group, settings).traces.map((row, at) => ({ index: group.members[at]!, group, row })),
  );
  const column = (
    name: string,
    type: BasicType,
    of: (row: TraceRow, group: GroupOutline) => unknown,
  ): Column<TableTrace> => [name, type, ({ row, group }) => of(row, group)];
  const own = (name: string, type: BasicType, key: keyof TraceRow): Column<TableTrace> =>
    column(name, type, (row) => row[key]);
  const signals = signalsBy(overview.norms);
  const rowsOf = new Map(overview.groups.map(({ group, summary }) => [group, summary.rows]));
  const columns: Column<TableTrace>[] = [
    ["index", "INT32", ({ index }) => index + 1],
    ...columnsNamingGroup(overview),
    own("trace", "INT32", "number"),
    own("correct", "BOOLEAN", "right"),
    own("unrewarded", "BOOLEAN", "isUnrewarded"),
    own("answer", "STRING", "answer"),
    column("final_answer", "STRING", ({ finalAnswer }) => plainAnswerOf(finalAnswer, settings.preset)),
    own("written_answer", "STRING", "finalAnswer"),
    ...(["reward", "advantage", "bonus", "exploration", "shaped"] as const).map((key) => own(key, "DOUBLE", key)),
    own("clipped", "BOOLEAN", "clipped"),
    column("characters", "INT32", ({ number }, group) => rowsOf.get(group)!.characters[number - 1]),
    own("length", "INT32", "length"),
    own("kept", "INT32", "kept"),
    ...traceFiguresIn("table").map(({ key }) => column(key, "DOUBLE", ({ figures }) => figures[key])),
    ...componentNamesIn(run, settings).map((name) => column(name, "DOUBLE", ({ components }) => components[name])),
    ...Object.entries(SIGNAL_COLUMNS).map(([name, signal]) =>
      column(name, "BOOLEAN", ({ number }, group) => {
        const value = signals[signal](rowsOf.get(group)!, number - 1);
        return value === null ? null : value === 1;
      }),
    ),
  ];
  return { run, overview, traces, columns };
}

/** Why the table's shaped advantages may not be those that training used. */
export function warningsOfTraces(run: Run, settings: Settings): string[] {
  const groupsThat = (fact: "hasOddAdvantages" | "trainerDiffers"): GroupOutline[] =>
    run.groups.filter((group) => group.scored > 0 && surveys.of(run, group, settings).facts[fact]);
  const [odd, differing] = [groupsThat("hasOddAdvantages"), groupsThat("trainerDiffers")];
  const last = differing.at(-1);
  return [
    ...(odd.length > 0 ? [`${run.name}, ${counted(odd.length, "group")}: ${ADVANTAGE_MISMATCH}`] : []),
    ...(last
      ? [
          `${run.name} differs from the trainer's log in ${counted(differing.length, "group")}. In the last of them: ${trainerDisagreement(analyseGroup(run.load(last), settings))}`,
        ]
      : []),
  ];
}
