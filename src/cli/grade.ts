import type { Command } from "commander";
import { gradedTraces } from "../jobs/grade";
import type { SqlOptions } from "../jobs/sample-request";
import { SUMMARIES } from "../jobs/summaries";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { sqlFlags } from "./sample";
import { print, type Terminal } from "./terminal";

export function addGradeCommand(program: Command, terminal: Terminal): void {
  sqlFlags(readingTraces(program.command("grade")))
    .description(
      "grade the traces against their expected answers, and print them with reward, correct and final_answer",
    )
    .action(async (inputs: string[], flags: SqlOptions & LayoutFlags) => {
      const tally = { traces: 0, graded: 0, right: 0 };
      const reporter = { progress() {}, warn: terminal.warn };
      for await (const trace of gradedTraces({ ...flags, inputs, layout: layoutOf(flags) }, reporter, tally)) {
        await print(JSON.stringify(trace));
      }
      terminal.say(`${SUMMARIES.grade.done(tally)}.`);
    });
}
