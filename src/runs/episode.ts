import type { TextSpan } from "../method/noise/tags";
import { findToolOutput } from "../method/noise/tool-output";
import type { Trace } from "../rollouts/trace";

/** A part of a response that the policy did not write. */
export interface OutsideTurn extends TextSpan {
  role: "tool" | "user";
}

/** From the roles where the file had them, and otherwise from the markers in the text. */
export function outsideTurns({ response, merci }: Trace): { turns: OutsideTurn[]; source: "roles" | "markers" } {
  let end = 0;
  const logged = (merci?.turns ?? []).map(({ role, length }) => ({ role, start: end, end: (end += length) }));
  // They no longer add up once the text has been edited.
  if (logged.length > 0 && end === response.length) {
    const turns = logged.flatMap(({ role, ...span }) => (role === "assistant" ? [] : { role, ...span }));
    return { turns, source: "roles" };
  }
  const turns = findToolOutput(response).map(({ start, end, tag }): OutsideTurn => ({
    start,
    end,
    role: tag === "user" ? "user" : "tool",
  }));
  return { turns, source: "markers" };
}

/** The response without what tools and users wrote in it. */
export function policyTextOf(trace: Trace): string {
  let [text, from] = ["", 0];
  for (const { start, end } of outsideTurns(trace).turns)
    [text, from] = [text + trace.response.slice(from, start), end];
  return text + trace.response.slice(from);
}
