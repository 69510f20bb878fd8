import { questionOf } from "../../rollouts/chat/question";
import { promptTextOf } from "../../rollouts/trace";
import { typesetText } from "../trace/reading/page";
import type { Subject } from "../trace/subject";
import type { Pages } from "./protocol";

/** From the run's outline alone, so that it is there at once for a run of any size. */
export function promptPage({ run, group, trace: { trace } }: Subject): Pages["prompt"] {
  const [question, whole] = [questionOf(trace), promptTextOf(trace)];
  return {
    question: typesetText(question),
    whole: whole.trim() === question ? "" : whole,
    answer: trace.answer ?? null,
    groups: run.groups
      .filter(({ prompt }) => prompt === group.prompt)
      .map(({ index, step, members, rewards, scored }) => {
        const reward = rewards.count > 0 ? rewards.total / rewards.count : null;
        return { index, step, traces: members.length, reward, scored };
      }),
  };
}
