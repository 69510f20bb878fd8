import { hasOnlyIds, type Trace } from "../trace";

const ENDING = 300;
const STATES_ANSWER = /\\boxed\s*\{.*\}|####|<\/answer|\banswer\b|^A: |```\s*$/ims;
/** A result in bold, or in a formula of its own. */
const SET_APART = /\*\*[^*\n]*\d[^*\n]*\*\*$|=[^=\n]*\d[^=\n]*\s*(?:\\\]|\$\$)$/;
/** A last sentence such as "So the total is 42", which lacks only its full stop. */
const CONCLUDES = /(?:^|\n|\. )(?:So|Thus|Therefore|Hence)\b(?:[^.\n]|\.\d)*\b(?:is|are|has|have) \$?[\d.,]+\$?$/;

/** verl does not log why a response ended. One that was cut off stops short of both a sentence's end and an answer. */
function looksCutOff(response: string): boolean {
  const ending = response.slice(-ENDING).trimEnd();
  return (
    response.length > ENDING &&
    !/[.!?。>;]["”)*$\]]*$/.test(ending) &&
    !STATES_ANSWER.test(ending) &&
    !CONCLUDES.test(ending)
  );
}

/** Whether the response ran into the token limit. Null where the file has neither its text nor a finish reason. */
export function isCutOff(trace: Pick<Trace, "response"> & Partial<Trace>): boolean | null {
  const reason = trace["finish_reason"];
  if (typeof reason === "string") return reason === "length";
  return hasOnlyIds({ group: "", ...trace }) ? null : looksCutOff(trace.response);
}

/** Whether its last number is only where it was stopped. Where the file does not say, one that ends on a result is believed. */
export function stopsShort(trace: Pick<Trace, "response"> & Partial<Trace>): boolean {
  if (!isCutOff(trace)) return false;
  return typeof trace["finish_reason"] === "string" || !SET_APART.test(trace.response.slice(-ENDING).trimEnd());
}
