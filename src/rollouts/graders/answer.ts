import type { Trace } from "../trace";
import { finalAnswer, markedAnswer } from "./final-answer";
import { finalQuery } from "./sql-answer";

/** What a trace gives as its answer, as it wrote it. */
export function answerOf({ response, answer, merci }: Trace, preset: string, isCutOff: boolean): string | null {
  if (preset === "sql") return finalQuery(response);
  // An agent's task may have no answer at all, and its last number is then a price or a flight's.
  const isOpenEpisode = answer === undefined && (merci?.turns?.length ?? 0) > 1;
  return isOpenEpisode ? markedAnswer(response, isCutOff) : finalAnswer(response, isCutOff);
}
