import { expectedFailure } from "../common/errors";
import type { Message } from "../common/remedies";
import type { Settings } from "../method/settings";
import { groupSummaries } from "../features/overview/group-summary";
import { overviewOfRun } from "../features/overview/overview";
import { StoredRun } from "../runs/stored-run";
import { InputChanged } from "../rollouts/import";
import type { ValidationCurves } from "../features/overview/overview-page";
import { validationCurves } from "../features/overview/validation-curves";
import type { RunSource } from "./protocol";

/** Follows the validation rollouts that lie among a run's files. Trouble with them never stops the run itself. */
export class LiveValidation {
  private stored: StoredRun | undefined;
  private hasFailed = false;

  constructor(
    private readonly source: RunSource,
    private readonly warn: (message: Message) => void,
  ) {}

  /** Says whether anything has changed. */
  async read(): Promise<boolean> {
    if (this.hasFailed) return false;
    const { paths, layout } = this.source;
    const before = this.stored?.run;
    // The bundles lie side by side.
    this.stored ??= new StoredRun(
      paths,
      { ...layout, set: "validation", following: true, bundles: __dirname },
      this.warn,
    );
    try {
      await this.stored.read();
      return this.stored.run !== before;
    } catch (error) {
      const cause = expectedFailure(error);
      if (cause === null) throw error;
      this.stored = undefined;
      this.hasFailed = !(error instanceof InputChanged);
      if (this.hasFailed) this.warn(["The validation rollouts are not shown. ", cause]);
      return true;
    }
  }

  async curves(settings: Settings): Promise<ValidationCurves | null> {
    const { stored } = this;
    if (!stored || stored.run.isBeingRead || stored.groupCount === 0) return null;
    await stored.summarise({ summaries: groupSummaries, settings });
    return validationCurves(overviewOfRun(stored.run, settings));
  }

  close(): void {
    this.stored?.close();
  }
}
