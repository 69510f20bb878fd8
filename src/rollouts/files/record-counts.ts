import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { counted } from "../../common/text";
import { adviceFor } from "../fields/advice";
import { FORMATS } from "../formats/known-formats";
import type { JsonObject } from "../containers/json";
import { MAX_OPENING_PROBLEMS } from "../containers/limits";
import { NEEDS_FIELDS } from "../formats/recognise";

const MAX_LISTED_PROBLEMS = 20;
export const RECORDS_TO_SUGGEST_FROM = 20;

/** What was read of a file and what was skipped, in memory that does not grow with either. */
export class RecordCounts {
  imported = 0;
  private skipped = 0;
  private reported = 0;
  private passedOver: string | undefined;
  private readonly listed: string[] = [];
  private readonly strangers: JsonObject[] = [];

  /** `isUnaided` is for a file that was given no format and no fields, so that our flags would stand alone. */
  constructor(
    private readonly path: string,
    private readonly isUnaided: boolean,
  ) {}

  /** `stranger` is a record in which no format found a response. */
  skip(place: string, problem: string, stranger?: JsonObject): void {
    if (++this.skipped <= MAX_LISTED_PROBLEMS) this.listed.push(`${place}: ${problem}`);
    if (stranger && this.strangers.length < RECORDS_TO_SUGGEST_FROM) this.strangers.push(stranger);
    if (this.hasGivenUp) throw this.refusal();
  }

  /** For a row that is left out on purpose, which needs telling only if all of them are. */
  passOver(reason: string): void {
    this.passedOver ??= reason;
  }

  get hasGivenUp(): boolean {
    return this.imported === 0 && this.skipped >= MAX_OPENING_PROBLEMS;
  }

  /** Why a file that gave no trace is refused. */
  refusal(): UserError {
    if (this.passedOver) return new UserError([`${this.path}, ${this.passedOver}. `, remedy("mendEvalFilter"), "."]);
    if (this.skipped === 0) return new UserError(`${this.path} is empty: it holds no traces.`);
    const cause = `${this.path} holds no usable trace; ${this.listed[0]}.`;
    if (this.strangers.length === 0) {
      return new UserError([
        `${cause} Correct the file or, if its whole text is one response, `,
        remedy("textFormat"),
        ".",
      ]);
    }
    const formats = FORMATS.map(({ name }) => name).join(", ");
    return new UserError(
      [`${cause} These formats are recognised by themselves: ${formats}. `, adviceFor(this.strangers, !this.isUnaided)],
      NEEDS_FIELDS,
    );
  }

  /** Tells of what was skipped since the last time. */
  report(warn: (message: string) => void): void {
    for (const problem of this.listed.splice(0)) warn(`${this.path}, ${problem}. Skipped.`);
    if (this.skipped > this.reported) {
      warn(`${this.path}: ${counted(this.skipped, "record")} skipped, ${counted(this.imported, "trace")} read.`);
    }
    this.reported = this.skipped;
  }
}
