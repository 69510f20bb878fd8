import { UserError } from "../../common/errors";
import { worded, type Message } from "../../common/remedies";

/** A failure that another try may mend. Its message goes on from the address. */
export class Setback extends Error {
  constructor(
    readonly parts: Message,
    /** The server's own words. */
    readonly complaint = "",
    readonly pauseSeconds = 0,
  ) {
    super(worded(parts, "terminal"));
  }
}

/** The server understood the request, and will not do it. */
export class Refusal extends UserError {}
