import { counted } from "../common/text";
import type { BatchJobName, Jobs } from "./protocol";

/** What to tell the user when a job has ended, or was cancelled. */
export const SUMMARIES: { [Name in BatchJobName]: { done(result: Jobs[Name]["result"]): string; cancelled: string } } =
  {
    score: {
      done: ({ traces, unscored, tokens }) =>
        `Scored ${counted(traces - unscored, "trace")} (${counted(tokens, "token")})` +
        (unscored > 0 ? `, and left ${unscored} unscored` : ""),
      cancelled: "Cancelled. The finished traces are saved, and scoring to the same run again goes on from there.",
    },
    scoreTogether: {
      done: () => "Scored both sides with one head",
      cancelled: "Cancelled. What is finished is saved, and the same comparison in the same folder goes on from there.",
    },
    difference: { done: () => "Measured the trace in both ways", cancelled: "Cancelled." },
    audit: {
      done: ({ audit }) => `Audited ${audit.head}`,
      cancelled: "Cancelled.",
    },
    farm: { done: ({ traces }) => `Padded ${counted(traces, "right trace")}`, cancelled: "Cancelled." },
    fit: {
      done: ({ traces, visits }) => `Fitted a head on ${counted(traces, "trace")} (${counted(visits, "token")})`,
      cancelled: "Cancelled. No head was written.",
    },
    grade: {
      done: ({ graded, right }) => `Graded ${counted(graded, "trace")}, ${right.toLocaleString("en")} right`,
      cancelled: "Cancelled. Nothing was written.",
    },
    merge: {
      done: ({ heads, visits, shared }) =>
        `Merged ${counted(heads, "head")} (${counted(visits, "token")}${shared > 0 ? `, without ${counted(shared, "trace")} that an earlier head had too` : ""})`,
      cancelled: "Cancelled. No head was written.",
    },
    sample: {
      done: ({ traces, tokens, right }) =>
        `Sampled ${counted(traces, "answer")} (${counted(tokens, "token")})` +
        (right === null ? "" : `, ${right} right`),
      cancelled: "Cancelled. The finished groups are saved, and sampling to the same file again goes on from there.",
    },
  };
