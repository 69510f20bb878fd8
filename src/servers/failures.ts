import { UserError } from "../common/errors";

/** A failure that another try may mend. Its message goes on from the address. */
export class Setback extends Error {
  constructor(
    message: string,
    /** The server's own words. */
    readonly complaint = "",
    readonly pauseSeconds = 0,
  ) {
    super(message);
  }
}

/** The server understood the request, and will not do it. */
export class Refusal extends UserError {}
