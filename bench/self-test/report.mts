import { appendFileSync, writeFileSync } from "node:fs";
import { messageOf } from "../../src/common/errors";

/** As a block of code in Markdown. */
export const indented = (text: string): string => text.replace(/^/gm, "    ");

/** Markdown, written as it comes, so that a run which is stopped still leaves what it found. */
export class Report {
  private readonly failures: string[] = [];

  constructor(private readonly path: string) {
    writeFileSync(path, "");
    this.write(`# Merci Lens self-test\n\nBuilt from commit ${process.env["MERCI_LENS_COMMIT"]}.`);
  }

  heading(title: string): void {
    this.write(`\n## ${title}`);
  }

  paragraph(text: string): void {
    this.write(`\n${text}`);
  }

  table(headings: string[]): void {
    this.write("");
    this.row(headings);
    this.row(headings.map(() => "---"));
  }

  row(cells: string[]): void {
    this.write(`| ${cells.map((cell) => cell.replaceAll("|", "\\|").replace(/\s+/g, " ")).join(" | ")} |`);
  }

  fail(title: string, detail: string): void {
    this.failures.push(`### ${title}\n\n${indented(detail.trim().split("\n").slice(-30).join("\n"))}`);
    console.error(`${title} failed. The report will end with the cause.`);
  }

  /** One part's failure does not stop the others. */
  attempt(title: string, part: () => void): void {
    console.error(`${title}…`);
    try {
      part();
    } catch (error) {
      this.fail(title, messageOf(error));
    }
  }

  finish(): void {
    this.heading("Failures");
    this.paragraph(this.failures.join("\n\n") || "None.");
    console.error(`The report is in ${this.path}`);
    process.exitCode = this.failures.length > 0 ? 1 : 0;
  }

  private write(text: string): void {
    appendFileSync(this.path, `${text}\n`);
    console.log(text);
  }
}
