import type { TokenRange } from "../merci/filters";

/** A place in a trace: some tokens, or the first place where some text stands. */
export type Place = TokenRange | string;
