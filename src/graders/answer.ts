import { finalAnswer } from "./final-answer";
import { finalQuery } from "./sql-answer";

/** What a response gives as its answer, as it wrote it. */
export function answerOf(response: string, preset: string, isCutOff = false): string | null {
  return preset === "sql" ? finalQuery(response) : finalAnswer(response, isCutOff);
}
