import { basename } from "node:path";
import { prepareOutput, writeAtomically } from "../common/files";
import { writeReport } from "../engine/report";
import { tableAsCsv, type TableQuery } from "../inspect/table";
import type { Subject } from "../views/subject";
import type { Messages } from "./messages";
import { pickSavePath, stemOf } from "./pickers";

/** Reports, tables and charts, saved where the user says. They show the settings in use, a what-if included. */
export class Exporter {
  constructor(private readonly messages: Messages) {}

  report(subject: Subject): Promise<void> {
    return this.save(subject, ".html", (out) => writeReport(subject.run, subject.lens.settings, out));
  }

  table(subject: Subject, query: TableQuery): Promise<void> {
    // Without the byte-order mark, Excel misreads UTF-8.
    return this.save(subject, ".csv", (out) =>
      writeAtomically(out, `\uFEFF${tableAsCsv(subject.run, subject.lens, query)}\n`),
    );
  }

  chart(subject: Subject, name: string, svg: string): Promise<void> {
    return this.save(subject, `-${name}.svg`, (out) => writeAtomically(out, svg));
  }

  private async save({ run }: Subject, suffix: string, write: (out: string) => Promise<void>): Promise<void> {
    const out = await pickSavePath(stemOf(run.path) + suffix);
    prepareOutput(out, [run.path], true);
    await write(out);
    void this.messages.inform(`Saved ${basename(out)}.`);
  }
}
