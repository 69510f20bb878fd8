import { excerpt } from "../../common/text";
import { PageWriter } from "./page-writer";
import type { Sheet } from "./trace-page";

/** The earliest group that is not finished, and in the end the last one. */
export interface GrowingGroup {
  /** From 1. */
  prompt: number;
  prompts: number;
  question: string;
  /** The whole group. One that has not begun has no text. */
  answers: { text: string; finished: boolean }[];
}

/** Enough of each answer's end that a whole group stays in view. */
const TAIL = 360;

export function layOutSampling({ prompt, prompts, question, answers }: GrowingGroup): Sheet {
  const page = new PageWriter();
  const headings = [page.line(`Sampling prompt ${prompt} of ${prompts}`)];
  const asides = [page.line(excerpt(question, 400))];
  answers.forEach(({ text, finished }, at) => {
    page.line();
    headings.push(page.line(`Answer ${at + 1}${finished ? ", finished" : ""}`));
    const characters = [...text.replaceAll("\n", "↵")];
    page.line(`${characters.length > TAIL ? "…" : ""}${characters.slice(-TAIL).join("")}`);
  });
  return { page: { text: page.text, headings, asides, prompt: null, responseStart: 0, legend: [], tokens: [] } };
}
