import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { COUNT } from "../common/limits";
import { counted } from "../common/text";
import { casesByGroup, casesIn } from "../features/findings/in-traces";
import { verdictOf } from "../features/luck/wording";
import { surveyOf, surveys, type ScannedSurvey } from "../features/table/survey";
import { csvParts, WHOLE_TABLE } from "../features/table/table";
import type { SettingOverrides, Settings } from "../method/settings";
import { analyseGroup } from "../runs/analysis";
import { ADVANTAGE_MISMATCH, marksOf } from "../features/trace/wording/cautions";
import { groupHolding, type GroupOutline, type Run } from "../runs/run";
import type { Selection } from "../runs/selection";
import { numberWhere } from "./arguments";
import { findingsAsJson, tokensAsJson, traceAsJson, whyAsJson } from "../features/trace/terminal/explain-json";
import { inRunOrder, JsonLines } from "../features/trace/terminal/explain-lines";
import {
  COLUMNS_EXPLAINED,
  findingsAsText,
  groupAsText,
  summaryAsText,
  whyAsText,
} from "../features/trace/terminal/explain-text";
import { withOpenRun, type OpenRun } from "./open-run";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, printSafe, type Terminal } from "./terminal";

interface ExplainFlags extends SettingOverrides, Selection {
  json?: boolean;
  csv?: boolean;
  findings?: boolean;
  verdict?: boolean;
  why?: boolean;
  trace?: number;
}

export function warnOfAdvantages({ name }: Run, surveyed: readonly ScannedSurvey[], terminal: Terminal): void {
  const mismatched = surveyed.filter(({ advantageMismatch }) => advantageMismatch).length;
  if (mismatched > 0) terminal.warn(`${name}, ${counted(mismatched, "group")}: ${ADVANTAGE_MISMATCH}`);
}

/** The text for each of a group's traces, or for only the one at this place in the run. */
function detailsOf(run: Run, outline: GroupOutline, settings: Settings, flags: ExplainFlags): string[] {
  const group = analyseGroup(run.load(outline), settings);
  const { traces: rows, facts } = surveyOf(run, outline, settings);
  return group.traces
    .filter(({ index }) => flags.trace === undefined || index === flags.trace - 1)
    .map((trace) => {
      if (!flags.json) return whyAsText(trace, group).join("\n");
      const figures = traceAsJson(
        rows[trace.number - 1]!,
        outline,
        marksOf(facts, run),
        trace.scored?.decisions ?? null,
        tokensAsJson(trace, group),
      );
      return JSON.stringify({ ...figures, ...((flags.why || flags.trace !== undefined) && whyAsJson(trace, group)) });
    });
}

function groupOfTrace({ run, stored }: OpenRun, trace: number): GroupOutline {
  const group = groupHolding(run, trace - 1);
  if (group) return group;
  const { name, size } = stored.run;
  throw new UserError(
    trace > size
      ? `${name} has ${counted(size, "trace")}, so there is no trace ${trace}.`
      : `Trace ${trace} is not in the chosen steps and groups.`,
  );
}

async function* explanation(
  open: OpenRun,
  settings: Settings,
  flags: ExplainFlags,
): AsyncGenerator<string, void, void> {
  const { run, summarise } = open;
  if (flags.csv) return yield* csvParts(run, { settings, saved: settings }, WHOLE_TABLE);
  if (flags.verdict) {
    const verdict = verdictOf(run, settings);
    return yield flags.json ? JSON.stringify(verdict) : verdict.sentences.join(" ");
  }
  if (flags.findings) await summarise({ summaries: casesByGroup, settings });
  if (flags.findings && flags.json) return yield* findingsAsJson(run, settings).map((one) => JSON.stringify(one));
  const only = flags.trace === undefined ? undefined : groupOfTrace(open, flags.trace);
  if (!flags.json) yield* summaryAsText(run, settings);
  if (only) return yield* detailsOf(run, only, settings, flags);
  if (flags.why || flags.json) return yield* inRunOrder(run, (group) => detailsOf(run, group, settings, flags));
  if (!flags.findings) yield* COLUMNS_EXPLAINED;
  for (const group of flags.findings ? [] : run.groups) {
    yield groupAsText(analyseGroup(run.load(group), settings), run).join("\n");
    // While the group is at hand.
    casesIn(run, group, settings);
  }
  yield* findingsAsText(run, settings);
}

function explain(paths: string[], flags: ExplainFlags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  const isPlainJson =
    flags.json && !(flags.why ?? flags.trace ?? flags.findings ?? flags.verdict) && settings.ablation !== "token-level";
  const lines = isPlainJson ? new JsonLines() : undefined;
  const wanted = { summaries: lines?.summaries ?? surveys, settings };
  return withOpenRun(paths, { selection: flags, wanted }, terminal, async (open) => {
    const { run, stored } = open;
    if (!stored.isRun) {
      throw new UserError(
        `${run.name} is not scored, so it has no bonuses to explain. Run "merci-lens score" on it first. "merci-lens overview" needs no scores.`,
      );
    }
    await open.summarise(wanted);
    warnOfAdvantages(
      run,
      run.groups.map((group) => lines?.summaries.of(run, group, settings).survey ?? surveyOf(run, group, settings)),
      terminal,
    );
    if (lines) for (const chunk of lines.chunks(run, settings)) await printSafe(chunk);
    else for await (const text of explanation(open, settings, flags)) await print(text);
  });
}

export function addExplainCommand(program: Command, terminal: Terminal): void {
  const command = program
    .command("explain")
    .description("print each trace's bonus and advantages, and the run's findings")
    .argument("<RUN...>", "a run file (.merci.jsonl), or its shards, or a folder of them")
    .option("--json", "print a JSON line per trace, in the order of the run")
    .option("--why", "explain each trace: how its bonus is calculated, its kept spans, and what each filter dropped")
    .option(
      "--trace <INDEX>",
      "explain one trace as --why does; INDEX is its place in the run, from 1",
      numberWhere(...COUNT),
    )
    .addOption(
      new Option("--findings", "print only the findings: patterns in the run that deserve a look").conflicts([
        "why",
        "trace",
      ]),
    )
    .addOption(
      new Option("--verdict", "print only whether the order of the bonuses is repeatable or luck").conflicts([
        "why",
        "trace",
        "findings",
        "csv",
      ]),
    )
    .addOption(new Option("--csv", "print the table of traces as CSV").conflicts(["json", "why", "trace", "findings"]));
  withSettings(selectingGroups(command)).action((paths: string[], flags: ExplainFlags) =>
    explain(paths, flags, terminal),
  );
}
