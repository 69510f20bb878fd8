import { worded, type Message } from "./remedies";

/** An expected failure. Its message names the cause and the remedy, and is shown without a stack trace. */
export class UserError extends Error {
  /**
   * `message` is `parts` as the command line words them, so an error that quotes this one must quote `parts`. `kind` is for
   * the few failures that a caller can mend by asking the user, and `choices` is what to offer.
   */
  constructor(
    readonly parts: Message,
    readonly kind?: string,
    readonly choices?: string[],
  ) {
    super(worded(parts, "terminal"));
  }
}

const SYSTEM_CAUSES: Record<string, string> = {
  ENOENT: "does not exist. Check the path.",
  ENOTDIR: "goes through a file as if it were a folder. Check the path.",
  EISDIR: "is a folder, and a file is needed.",
  EACCES: "may not be accessed. Check its permissions.",
  EPERM: "may not be accessed. Check its permissions.",
  EROFS: "is on a read-only disk. Choose another place.",
  ENOSPC: "could not be written: the disk is full. Free some space and try again.",
  EDQUOT: "could not be written: your disk quota is used up. Free some space and try again.",
  EFBIG: "could not be written: it is larger than this disk or account allows. Choose another place.",
};

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** fetch says only "fetch failed", and keeps the reason in `cause`. Behind a proxy, that has a cause of its own. */
export function causeOf(error: unknown): string {
  const { cause } = error as { cause?: unknown };
  return cause ? causeOf(cause) : messageOf(error);
}

/** The sentence for a failure that the user can mend, or null for a fault of ours. */
export function expectedFailure(error: unknown): Message | null {
  if (error instanceof UserError) return error.parts;
  const { code, path } = (error ?? {}) as { code?: string; path?: string };
  const cause = code && SYSTEM_CAUSES[code];
  return cause ? `${path ?? "A file"} ${cause}` : null;
}

/** `expectedFailure` as the editor and reports word it. */
export function describeFailure(error: unknown): string | null {
  const message = expectedFailure(error);
  return message && worded(message, "editor");
}

/** The user, or a later request, ended the work. It is no failure, and is never shown. */
export class Cancelled extends Error {}

/** An error on its way from another process or thread. */
export type Failure = { message: Message; kind: string | undefined; choices: string[] | undefined } | { stack: string };

export function toFailure(error: unknown): Failure {
  const message = expectedFailure(error);
  const { kind, choices } = error instanceof UserError ? error : new UserError("");
  return message === null
    ? { stack: (error instanceof Error && error.stack) || String(error) }
    : { message, kind, choices };
}

export function fromFailure(failure: Failure): Error {
  return "stack" in failure ? new Error(failure.stack) : new UserError(failure.message, failure.kind, failure.choices);
}
