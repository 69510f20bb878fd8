import { counted, decimal, excerpt } from "../../common/text";
import { known } from "../../method/statistics";
import type { RunEvent } from "./events/run-event";
import { examplesOf, type Example, type TracesOf } from "./events/examples";
import { summedUp, valuesIn } from "./events/measures";
import { REWARD_PART } from "./group-figures";
import { eventsOf, firstToTell } from "./events/story";
import type { Overview } from "./overview";
import { partsOfSentence } from "./events/wording";

export interface DrawnEvent extends Pick<RunEvent, "step" | "until" | "isProblem"> {
  /** The two parts of its sentence. */
  opening: string;
  evidence: string;
  /** The figure that changed, at each numbered step. */
  values: (number | null)[];
  /** The top of its curve. A few runaway lengths may lie above it. */
  top: number;
}

export interface DrawnExample {
  trace: number;
  heading: string;
  facts: string;
  prompt: string;
  /** The response, or its start and its end. */
  parts: string[];
  /** What stands between the two. */
  gap: string;
}

/** A run's events, with a trace from either side of the chosen one. */
export interface StoryPage {
  events: DrawnEvent[];
  chosen: number;
  examples: DrawnExample[];
}

/** In characters. The end is where a format breaks or a loop sets in. */
const SHOWN = { start: 150, end: 150, slack: 40 };

export function chosenEvent(overview: Overview, place: number | null): RunEvent | undefined {
  const events = eventsOf(overview);
  return events[place ?? -1] ?? firstToTell(events);
}

function valuesOf({ name, measure, subject }: RunEvent, { steps }: Overview): (number | null)[] {
  const key = name === "reward-part" ? REWARD_PART + subject! : (subject ?? "mean_reward");
  const valueAt = ({ groups, values }: Overview["steps"][number]): number | null =>
    measure
      ? summedUp(
          groups.flatMap(({ summary }) => valuesIn(summary.rows, measure.of)),
          measure,
        )
      : (values[key] ?? null);
  return steps.filter(({ step }) => step !== null).map(valueAt);
}

export function drawnEvents(overview: Overview): DrawnEvent[] {
  return eventsOf(overview).map((event) => {
    const [opening, evidence] = partsOfSentence(event, overview);
    const { step, until, isProblem, measure, figures } = event;
    const values = valuesOf(event, overview);
    const highest = known(values).reduce((most, value) => Math.max(most, value));
    const top = measure?.isLength ? Math.min(highest, 2 * Math.max(...known(figures))) : highest;
    return { step, until, isProblem, opening, evidence, values, top };
  });
}

function partsOf(response: string): Pick<DrawnExample, "parts" | "gap"> {
  const characters = [...excerpt(response, Infinity)];
  const more = characters.length - SHOWN.start - SHOWN.end;
  if (more <= SHOWN.slack) return { parts: [characters.join("")], gap: "" };
  return {
    parts: [characters.slice(0, SHOWN.start).join(""), characters.slice(-SHOWN.end).join("")],
    gap: `[${counted(more, "more character")}]`,
  };
}

function drawnExample({ group, trace: { index, trace } }: Example, side: string, { prompts }: Overview): DrawnExample {
  const { response, reward, answer } = trace;
  const facts = [
    reward === undefined ? null : `reward ${decimal(reward, Number.isInteger(reward) ? 0 : 2)}`,
    answer ? `expected answer ${excerpt(answer, 24)}` : null,
  ];
  return {
    trace: index,
    heading: `${side}step ${group.step}`,
    facts: known(facts).join(", "),
    prompt: excerpt(prompts.find(({ prompt }) => prompt === group.prompt)!.label, 200),
    ...partsOf(response),
  };
}

export function drawnExamples(overview: Overview, event: RunEvent, tracesOf: TracesOf): DrawnExample[] {
  const sides = event.before ? ["Before, at ", "After, at "] : ["", "For example, at "];
  return examplesOf(overview, event, tracesOf).flatMap((one, side) =>
    one ? drawnExample(one, sides[side]!, overview) : [],
  );
}
